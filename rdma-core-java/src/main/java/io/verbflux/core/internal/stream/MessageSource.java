package io.verbflux.core.internal.stream;

/** Messages for one subscriber at a time. Any thread may call. */
public interface MessageSource {
    /** Returns false if another sink is attached. */
    boolean attach(MessageSink sink);

    /** What it has not taken waits for the next. */
    void detach(MessageSink sink);

    /** The sink has become active, or has more demand. */
    void onDemand();
}
