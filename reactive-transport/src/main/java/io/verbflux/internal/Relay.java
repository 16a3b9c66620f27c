package io.verbflux.internal;

import reactor.util.context.Context;

/**
 * A subscriber that sends its values on, and so requests fewer at a time than are wanted, to bound its memory. If they come
 * from a call, that call finds it in the {@link Context} under this class, and tells its own peer of the rest.
 */
public interface Relay {
    /**
     * How many more values it has demand for, if a request for that many is its own latest one. Otherwise 0, as an operator
     * in between has demand of its own. Any thread may call, and may then get an answer that is out of date.
     */
    long withheldBehind(long count);
}
