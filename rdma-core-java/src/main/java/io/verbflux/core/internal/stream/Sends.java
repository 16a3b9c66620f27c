package io.verbflux.core.internal.stream;

import io.verbflux.core.ResourceLimitException;
import io.verbflux.core.internal.buffer.BufferBudget;
import io.verbflux.core.internal.buffer.SendBudget;
import java.util.LinkedHashSet;
import java.util.Objects;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A stream's running sends, and whether it takes more. It is open, then perhaps closing, and at last sealed. Any thread may
 * call, unless a method says otherwise.
 */
public final class Sends {
    private final SendHost host;
    private final OutboundBuffer outbound;
    private final SendBudget budget;

    /** Guarded by this. */
    private final Set<SendDemand> running = new LinkedHashSet<>();

    /** Guarded by this: what waits of sends that were cancelled or have failed, but for the first of them. */
    private final ExcessCount leftovers;

    /** Why the stream takes no more messages, once that is so. */
    private volatile @Nullable Supplier<RuntimeException> refusal;

    /** Why it takes no new send from any thread but the loop, once it is waiting to be sealed. */
    private volatile @Nullable Supplier<RuntimeException> closing;

    /** Whether a send has failed, or was cancelled halfway, and the sender has not gone on since. */
    private volatile boolean unfinished;

    /** Guarded by this. */
    private boolean hadSend;

    private volatile boolean isShared;

    Sends(SendHost host, OutboundBuffer outbound, SendBudget budget, ExcessCount leftovers) {
        this.host = host;
        this.outbound = outbound;
        this.budget = budget;
        this.leftovers = leftovers;
    }

    /** Returns why the stream does not take the send, or null if it does. */
    synchronized @Nullable Supplier<RuntimeException> add(SendDemand send) {
        running.add(send);
        if (hadSend) {
            markShared();
        }
        hadSend = true;
        if (refusal != null && host.inLoop()) {
            unfinished = true; // it may have followed one that was running
        }
        Supplier<RuntimeException> reason = refusal != null || host.inLoop() ? refusal : closing;
        send.refused = reason != null;
        if (reason == null && (reason = refusalForLeftovers()) != null) {
            unfinished = true;
        } else {
            goOn();
        }
        return reason;
    }

    /** Returns false if the send was not there. */
    boolean remove(SendDemand send, boolean halfway) {
        boolean removed;
        synchronized (this) {
            removed = running.remove(send);
            if (removed && halfway && !send.refused) {
                unfinished = true;
            }
        }
        wakeIfClosing();
        return removed;
    }

    /** Something has ended that a graceful end may be waiting for. */
    public void wakeIfClosing() {
        if (closing != null) {
            host.wake();
        }
    }

    /** Whether any send that was taken has yet to end. */
    synchronized boolean anyRuns() {
        return running.stream().anyMatch(send -> !send.refused);
    }

    /** A copy, so that no send is told anything under the lock. */
    synchronized Set<SendDemand> toSet() {
        return new LinkedHashSet<>(running);
    }

    /** Whether more than one send has used the stream, or anything else. */
    boolean isShared() {
        return isShared;
    }

    void markShared() {
        if (!isShared) {
            isShared = true;
        }
    }

    /** That much still waits of a send that has ended early. */
    synchronized void addLeftovers(long bytes) {
        if (bytes > 0) {
            leftovers.add(leftovers.restartIfLeft() ? 0 : bytes);
        }
    }

    /** Each send may add a value to a full stream, so a caller that times out and tries again would fill the heap. */
    private @Nullable Supplier<RuntimeException> refusalForLeftovers() {
        long bytes = leftovers.bytes();
        long limitBytes = Math.max(BufferBudget.SMALL_MESSAGE_BYTES, budget.overshootBytes());
        return bytes <= limitBytes
                ? null
                : () -> new ResourceLimitException("the peer has yet to take " + bytes
                        + " bytes of sends that were cancelled or have failed, and the limit is " + limitBytes
                        + ". Send again later, dispose the connection, or raise maxBufferedBytes.");
    }

    /** Whether the stream lacks values that the sender meant to send. */
    boolean isUnfinished() {
        return unfinished;
    }

    /** A sender that sends again has dealt with what became of its earlier sends. */
    void goOn() {
        if (unfinished && closing == null && refusal == null) {
            markFinished();
        }
    }

    /** The sender has said that it is done, whatever became of its sends so far. */
    void markFinished() {
        unfinished = false;
    }

    /**
     * Takes new sends only from the loop, where one that follows a running send starts: as in {@code
     * send(a).then(send(b))}. The first reason stands.
     */
    synchronized void beginClosing(Supplier<RuntimeException> reason) {
        if (closing == null) {
            closing = reason;
        }
    }

    /** Whether it is closing, and this is not the loop. */
    boolean isClosedToThisThread() {
        return closing != null && !host.inLoop();
    }

    /** Takes no more messages, for the reason that it is closing. */
    void seal() {
        seal(Objects.requireNonNull(closing));
    }

    /** Takes no more messages. The first reason stands. */
    public synchronized void seal(Supplier<RuntimeException> reason) {
        if (refusal == null) {
            refusal = reason;
            outbound.seal();
        }
    }

    public boolean isSealed() {
        return refusal != null;
    }

    Supplier<RuntimeException> whySealed() {
        return Objects.requireNonNull(refusal);
    }

    /** Closes and seals it, as far as the other is. */
    void followEndOf(Sends other) {
        Supplier<RuntimeException> whyClosing = other.closing;
        Supplier<RuntimeException> whyRefusing = other.refusal;
        if (whyClosing != null) {
            beginClosing(whyClosing);
        }
        if (whyRefusing != null) {
            seal(whyRefusing);
        }
    }

    /** Fails the sends whose publishers are still going, and returns whether there was one. The loop calls, once it is sealed. */
    public boolean cutPublishers() {
        Supplier<RuntimeException> reason = whySealed();
        boolean cut = false;
        for (SendDemand send : toSet()) {
            cut |= !send.isPublisherDone() && send.end(reason.get());
        }
        return cut;
    }
}
