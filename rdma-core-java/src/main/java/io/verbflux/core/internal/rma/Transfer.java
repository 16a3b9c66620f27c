package io.verbflux.core.internal.rma;

import org.agrona.DirectBuffer;
import org.jspecify.annotations.Nullable;

/**
 * One operation, which takes any number of requests. It ends only when none of them is in flight. The loop calls,
 * unless a method says otherwise.
 */
public abstract class Transfer {
    /** Is told of the end once, on the loop, unless the transfer was cancelled. */
    @FunctionalInterface
    public interface Listener {
        void onEnd(@Nullable Throwable failure);
    }

    /** What came of trying to post the next request. */
    enum Step {
        /** Ask again. */
        POSTED,
        /** It waits for room, and those behind it wait too. */
        BLOCKED,
        /** It waits for memory or a registration, and READs behind it need not. */
        WAITING,
        /** It has more, and lets those behind it go first. */
        YIELDED,
        /** It waits for its subscriber, outside the queue. */
        PAUSED,
        /** Every request is posted. */
        FINISHED
    }

    final Transfers owner;
    final Listener listener;
    volatile boolean cancelled;

    boolean admitted;
    boolean queued;
    boolean allPosted;
    boolean ended;
    int inFlight;

    /** What it has posted in its present turn. */
    long turnBytes;

    /** Its neighbours among the {@link RunningTransfers}. */
    @Nullable
    Transfer previous;

    @Nullable
    Transfer next;

    @Nullable
    Throwable failure;

    Transfer(Transfers owner, Listener listener) {
        this.owner = owner;
        this.listener = listener;
    }

    /** Any thread may call. A second call only has a paused transfer look again. */
    public final void start() {
        owner.submit(this);
    }

    /** Posts no more requests. Any thread may call. */
    public final void cancel() {
        cancelled = true;
        owner.submit(this);
    }

    final boolean isStopped() {
        return cancelled || failure != null;
    }

    final void fail(Throwable why) {
        if (failure == null) {
            failure = why;
        }
    }

    final boolean isPaused() {
        return admitted && !queued && !allPosted;
    }

    /** READs take turns with one another. Anything else keeps its place. */
    abstract boolean isRead();

    /** How many remote ranges it has, for {@link #range}. */
    int ranges() {
        return 1;
    }

    /** A remote range that it uses all or part of. */
    abstract RemoteRange range(int index);

    /** Asks for what it needs from the control thread, so that this overlaps its wait in the queue. */
    abstract void prepare();

    /** Must run no user code. An exception fails this transfer alone. */
    abstract Step postNext(OutstandingRequests outstanding);

    /** A request has filled a bounce buffer. It is valid during the call. */
    void onLanded(DirectBuffer bytes) {}

    /** One request of that length has succeeded. */
    void onRequestSucceeded(int length) {}

    /** Every request has succeeded. */
    void onSuccess() {}

    /** Lets go of the caller's memory. */
    void release() {}

    /** Names the operation in a failure, as in "a READ of 8 remote bytes". */
    abstract String describe();
}
