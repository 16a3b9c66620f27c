package io.verbflux.internal;

import reactor.util.context.Context;

/**
 * A subscriber that sends its values on, and so requests fewer at a time than are wanted, to bound its memory. If they come
 * from a call, that call finds it in the {@link Context} under this class, and tells its own peer of the rest. Any thread may
 * call, but one that is not inside the relay's request may get an answer that is out of date.
 */
public interface Relay {
    /** The count of the request that it is making, or 0 if it is making none or that has brought a value. */
    long runningRequest();

    /** How many more values it has demand for. Only a call that gets its requests asks. */
    long withheld();
}
