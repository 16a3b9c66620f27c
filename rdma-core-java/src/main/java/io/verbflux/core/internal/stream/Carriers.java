package io.verbflux.core.internal.stream;

import io.verbflux.core.internal.buffer.BufferBudget;
import io.verbflux.core.internal.buffer.SendBudget;
import io.verbflux.core.internal.protocol.NegotiatedParams;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A session's two streams for calls. They are made when either end first uses one, so that a connection without calls
 * neither holds nor pumps them. Only the loop calls.
 */
public final class Carriers {
    public static final int COUNT = NegotiatedParams.CARRIERS;

    /** What runs on the carriers. It opens streams of its own, and accepts the peer's. */
    public interface User {
        /** Whether a graceful end should wait for it, as for a send. */
        boolean isRunning();

        /** Its grace is over, or the connection has ended. */
        void cut(Throwable cause);

        /** Whether streams of this end's are open, or wait to be. The peer may not have heard of them yet. */
        boolean isCalling();

        /** The id of the last stream that it has accepted, or 0. */
        long lastAccepted();

        /** The peer accepts no stream after the one with that id. */
        void onLastAccepted(long id);
    }

    private final boolean arePossible;
    private final BufferBudget budget;
    private final Supplier<List<DuplexStream>> newStreams;

    private @Nullable List<DuplexStream> streams;
    private @Nullable User user;
    private @Nullable Runnable onPeerUse;
    private boolean namesLastAccepted;
    private boolean isAccepting = true;
    private boolean peerHasStopped;
    private boolean hasFloors;
    private boolean hasLeftBudget;

    Carriers(boolean arePossible, BufferBudget budget, Supplier<List<DuplexStream>> newStreams) {
        this.arePossible = arePossible;
        this.budget = budget;
        this.newStreams = newStreams;
    }

    /** Whether both ends know of carriers, and the connection has room for them. */
    public boolean arePossible() {
        return arePossible;
    }

    /**
     * Lets the peer be the first to use them.
     *
     * @param attach runs before the peer's first frame on them is taken, and must {@link #attach} a user
     * @param namesLast whether the peer is told which stream was the last to be accepted, when this end stops
     */
    public void allowPeer(Runnable attach, boolean namesLast) {
        onPeerUse = attach;
        namesLastAccepted = namesLast && arePossible;
    }

    /** The carrier for small messages, and then the one for large ones. They must be possible. */
    public List<DuplexStream> streams() {
        if (streams == null) {
            streams = newStreams.get();
        }
        return streams;
    }

    public void attach(User attached) {
        user = attached;
    }

    /** False once this end has begun to end. */
    public boolean isAccepting() {
        return isAccepting;
    }

    /** Whether the peer has said that it accepts no more streams, or has ended. */
    public boolean peerHasStopped() {
        return peerHasStopped;
    }

    /** Whether the budget covers their windows. Until it does, their user must take on no work. */
    public boolean tryReserveFloors() {
        if (!hasFloors && !hasLeftBudget) {
            hasFloors = budget.tryReserveStreams(COUNT);
        }
        return hasFloors;
    }

    public long maxBufferedBytes() {
        return budget.maxBytes();
    }

    /** The runtime's. Any thread may call. */
    public SendBudget sendBudget() {
        return budget.sending();
    }

    /** A frame names a stream that does not exist. Makes them, if it may be a carrier. */
    void onUnknownStream() {
        if (arePossible && streams == null && onPeerUse != null) {
            onPeerUse.run();
        }
    }

    boolean isRunning() {
        return user != null && user.isRunning();
    }

    /** Returns whether its user was running. */
    boolean cut(Supplier<RuntimeException> reason) {
        boolean wasRunning = isRunning();
        if (user != null) {
            user.cut(reason.get());
        }
        return wasRunning;
    }

    boolean isCalling() {
        return user != null && user.isCalling();
    }

    /** Returns whether the peer must now be told {@link #lastAccepted}. */
    boolean stopAccepting() {
        boolean isNews = isAccepting && namesLastAccepted;
        isAccepting = false;
        return isNews;
    }

    long lastAccepted() {
        return user == null ? 0 : user.lastAccepted();
    }

    void onLastAccepted(long id) {
        peerHasStopped = true;
        if (user != null) {
            user.onLastAccepted(id);
        }
    }

    /** No answer could come any more. */
    void onPeerEnd() {
        peerHasStopped = true;
    }

    void leaveBudget() {
        hasLeftBudget = true;
        if (hasFloors) {
            hasFloors = false;
            budget.releaseStreams(COUNT);
        }
    }
}
