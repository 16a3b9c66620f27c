package io.verbflux.core.internal.stream;

import io.verbflux.core.Encoder;

/** One send, as its publisher sees it. */
public interface ValueSink {
    /** Starts the send. Returns false if it takes nothing, which the source will be told. */
    boolean open();

    /**
     * Asks the {@link ValueSource} for one value, on this thread. It asks for more only once that value has come and
     * this request has returned: a synchronous publisher would else serve the new demand here too, perhaps for ever.
     */
    void requestFirst();

    /** The thread that called {@link #open} has returned from subscribing to the publisher. */
    default void onSubscribed() {}

    /** Returns false if it takes no more, which the source will be told. Throws what the encoder throws. */
    <T> boolean offer(T value, Encoder<? super T> encoder);

    /** Every value has been offered and taken. */
    void complete();

    /** Ends the send from any thread. What it has offered still goes out. */
    void fail(Throwable failure);

    /** Forgets the send, from any thread. What it has offered still goes out. */
    void cancel();
}
