package io.verbflux.core.internal.rma;

import io.verbflux.core.RemoteAccessException;
import io.verbflux.core.internal.buffer.BufferPool;
import io.verbflux.core.internal.counters.Counter;
import io.verbflux.core.internal.counters.Sample;
import io.verbflux.core.internal.counters.Stall;
import io.verbflux.core.internal.eventloop.Actor;
import io.verbflux.core.internal.eventloop.Loop;
import io.verbflux.core.internal.eventloop.Tasks;
import io.verbflux.core.internal.protocol.ControlFrame;
import io.verbflux.core.internal.protocol.FrameDescriptor;
import io.verbflux.core.internal.stream.Puller;
import io.verbflux.core.internal.verbs.Pd;
import io.verbflux.core.internal.verbs.queue.ConnectionResources;
import io.verbflux.core.internal.verbs.queue.SendQueue;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Runs one connection's transfers, in turns with its pulls. The loop calls, unless a method says otherwise. */
public final class Transfers {
    /** Transfers that end without a request could otherwise follow one another for ever. */
    private static final int MAX_STEPS_PER_TURN = 512;

    /** The least that a request costs when transfers and pulls take turns, and when transfers do among themselves. */
    private static final int MIN_TURN_BYTES = 64 << 10;

    private static final int MIN_REQUEST_BYTES = 16 << 10;

    private final ConnectionResources connectionResources;
    private final Loop loop;
    private final String peerName;
    private final SendQueue sendQueue;
    private final OutstandingRequests outstanding;
    private final TransferResources transferResources;
    private final Actor actor = new Actor(this::pump);
    private final TransferQueue queue = new TransferQueue();
    private final RunningTransfers running = new RunningTransfers();
    private final BiConsumer<ControlFrame, byte[]> controlSender;
    private @Nullable RevokedGrants revokedGrants;
    private @Nullable Supplier<RuntimeException> lost;
    private @Nullable Supplier<RuntimeException> refusal;
    private @Nullable Runnable onIdle;
    private @Nullable Pulls pulls;
    private @Nullable AssemblyMemory assemblyMemory;

    /** By how much the user's transfers are ahead of the pulls, while both wait. */
    private long leadBytes;

    private long retiredRequests;

    public Transfers(
            ConnectionResources connectionResources,
            SendQueue sendQueue,
            int depth,
            String peerName,
            BiConsumer<ControlFrame, byte[]> controlSender) {
        this.controlSender = controlSender;
        this.connectionResources = connectionResources;
        this.loop = connectionResources.loopResources().loop();
        this.peerName = peerName;
        this.sendQueue = sendQueue;
        outstanding = new OutstandingRequests(sendQueue, loop.requests(), depth, pd().device());
        transferResources = new TransferResources(connectionResources, outstanding, this::wake);
    }

    /** Any thread may call. */
    Pd pd() {
        return connectionResources.loopResources().pd();
    }

    BufferPool buffers() {
        return connectionResources.loopResources().buffers();
    }

    TransferResources transferResources() {
        return transferResources;
    }

    AssemblyMemory assemblyMemory() {
        if (assemblyMemory == null) {
            assemblyMemory = new AssemblyMemory(
                    connectionResources.loopResources().context().buffered(), this::wake);
        }
        return assemblyMemory;
    }

    /** What pulls long messages, in turns with the transfers. {@code onLanded} runs when one is whole. */
    public Puller puller(Runnable onLanded) {
        if (pulls == null) {
            pulls = new Pulls(this, connectionResources.loopResources(), outstanding, onLanded);
        }
        return pulls;
    }

    /** A frame was sent or has arrived, so transfers must leave the wire to messages now and then. */
    public void onFrame(int lengthBytes) {
        if (lengthBytes > FrameDescriptor.BUFFER_BYTES / 2) {
            outstanding.onFullFrame();
        }
    }

    /** Posts a new pull at once, unless it has to take turns. */
    void postPulls() {
        if (queue.isEmpty()) {
            while (stepPulls()) {
                leadBytes = 0;
            }
        } else {
            wake();
        }
    }

    /** Queues a transfer that is new or has changed. Any thread may call. No listener runs inside this call. */
    void submit(Transfer transfer) {
        if (loop.inLoop()) {
            enqueue(transfer);
        } else {
            loop.execute(() -> enqueue(transfer));
        }
    }

    private void enqueue(Transfer transfer) {
        if (transfer.ended) {
            return;
        }
        if (transfer.cancelled) {
            // Wherever it is in the queue, its memory is wanted back.
            loop.execute(() -> endIfDone(transfer));
        } else if (!transfer.queued && !transfer.allPosted) {
            if (!transfer.admitted) {
                admit(transfer);
            }
            transfer.queued = true;
            queue.add(transfer);
        }
        wake();
    }

    private void admit(Transfer transfer) {
        RuntimeException why = refusal != null ? refusal.get() : revocationOf(transfer);
        if (why != null) {
            transfer.fail(why);
        } else if (lost == null) {
            transfer.admitted = true;
            running.add(transfer);
            if (revokedGrants != null) {
                revokedGrants.onStarted(transfer);
            }
            transfer.prepare();
        }
    }

    private @Nullable RemoteAccessException revocationOf(Transfer transfer) {
        RemoteRange range = revokedGrants == null ? null : revokedGrants.findIn(transfer);
        return range == null
                ? null
                : new RemoteAccessException(
                        peerName + " has revoked its grant of " + range
                                + ". The connection stays: ask for a new grant.",
                        true);
    }

    /** The peer is about to revoke the grants in that body of a REVOKE. */
    public void onRevoke(byte[] grantIds) {
        if (revokedGrants == null) {
            revokedGrants =
                    new RevokedGrants(new GrantNotices(ControlFrame.REVOKED, controlSender, loop), running.toList());
        }
        if (revokedGrants.onNotice(GrantNotices.idsOf(grantIds))) {
            running.toList().stream().filter(this::failIfItHoldsUpRevocation).forEach(this::enqueue);
        }
    }

    /** The peer must not wait for a subscriber's demand, or for memory that other connections hold. */
    private boolean failIfItHoldsUpRevocation(Transfer transfer) {
        boolean mayWaitLong = revokedGrants != null
                && transfer.inFlight == 0
                && (transfer.isPaused() || (assemblyMemory != null && assemblyMemory.isAwaitedBy(transfer)));
        RemoteAccessException revocation = mayWaitLong ? revocationOf(transfer) : null;
        if (revocation != null) {
            transfer.fail(revocation);
        }
        return revocation != null;
    }

    private void wake() {
        loop.schedule(actor);
    }

    /** The send queue has opened, or requests in it have completed. */
    public void onProgress() {
        if (!outstanding.isEmpty()
                || !queue.isEmpty()
                || (pulls != null && pulls.hasUnposted())
                || sendQueue.holdsFrames()) {
            wake();
        }
    }

    /** Fails the transfers that start from now on. The first reason stands. */
    public void refuseNew(Supplier<RuntimeException> reason) {
        assert loop.inLoop();
        if (refusal == null) {
            refusal = reason;
        }
    }

    /** Whether any has started and not ended. If so, {@code whenIdle} runs once none has. */
    public boolean isBusy(Runnable whenIdle) {
        onIdle = running.isEmpty() ? null : whenIdle;
        return !running.isEmpty();
    }

    public boolean waitsForMemory() {
        return assemblyMemory != null && assemblyMemory.isAwaited();
    }

    /** Grows with each request that succeeds. */
    public long progress() {
        return retiredRequests;
    }

    public void sample(Sample sample) {
        sample.add(Counter.READS_IN_FLIGHT, outstanding.depthInUse());
        if (!queue.isEmpty() && outstanding.depthInUse() > 0 && outstanding.isFull(true)) {
            sample.stalledBy(Stall.READ_DEPTH);
        }
    }

    private void pump() {
        while (outstanding.oldestHasSucceeded()) {
            retiredRequests++;
            endIfDone(outstanding.retireOldest());
        }
        while (lost != null && outstanding.oldestIsFinished()) {
            retireOldest(lost);
        }
        sendQueue.releaseFrames();
        queue.retryWaiting();
        int steps = 0;
        while (takeTurn()) {
            if (++steps == MAX_STEPS_PER_TURN) {
                wake();
                break;
            }
        }
        outstanding.endChain();
    }

    /** Posts for whichever of the pulls and the user's transfers is behind. Returns false if both have to wait. */
    private boolean takeTurn() {
        boolean pullsWait = pulls != null && pulls.hasUnposted() && lost == null;
        if (!pullsWait || queue.isEmpty()) {
            return pullsWait ? stepPulls() : !queue.isEmpty() && step();
        }
        long postedBefore = outstanding.postedBytes();
        long requestsBefore = outstanding.postedRequests();
        boolean isUsers = leadBytes <= 0 && step();
        if (!isUsers && !stepPulls()) {
            return false;
        }
        long bytes = costSince(requestsBefore, postedBefore, MIN_TURN_BYTES);
        leadBytes = isUsers ? leadBytes + bytes : Math.max(-MIN_TURN_BYTES, leadBytes - bytes);
        return true;
    }

    /** What a step has posted, in bytes. A short request counts as more, since it takes as much of the depth. */
    private long costSince(long requestsBefore, long bytesBefore, int minRequestBytes) {
        long requests = Math.max(1, outstanding.postedRequests() - requestsBefore);
        return Math.max(requests * minRequestBytes, outstanding.postedBytes() - bytesBefore);
    }

    private boolean stepPulls() {
        return pulls != null && pulls.hasUnposted() && pulls.postNext(outstanding) == Transfer.Step.POSTED;
    }

    /** Returns false if the queue has to wait. */
    private boolean step() {
        Transfer transfer = queue.next();
        if (transfer == null) {
            return false;
        }
        long postedBefore = outstanding.postedBytes();
        long requestsBefore = outstanding.postedRequests();
        Transfer.Step step = tryPost(transfer);
        if (step == Transfer.Step.BLOCKED || step == Transfer.Step.WAITING) {
            return step == Transfer.Step.WAITING && (failIfItHoldsUpRevocation(transfer) || queue.setAside());
        }
        queue.charge(costSince(requestsBefore, postedBefore, MIN_REQUEST_BYTES));
        if (step == Transfer.Step.POSTED) {
            queue.goOn();
            return true;
        }
        queue.remove();
        if (step == Transfer.Step.YIELDED) {
            queue.add(transfer);
        } else {
            transfer.queued = false;
            transfer.allPosted = step == Transfer.Step.FINISHED;
            endIfDone(transfer);
        }
        return true;
    }

    private Transfer.Step tryPost(Transfer transfer) {
        if (lost != null) {
            transfer.fail(lost.get());
        } else if (!transfer.isStopped()) {
            try {
                return transfer.postNext(outstanding);
            } catch (RuntimeException e) {
                transfer.fail(e);
            }
        }
        return Transfer.Step.FINISHED;
    }

    private void endIfDone(Transfer transfer) {
        if (transfer == pulls || transfer.ended || transfer.inFlight > 0) {
            return;
        }
        if (!transfer.allPosted && !transfer.isStopped() && !failIfItHoldsUpRevocation(transfer)) {
            return;
        }
        transfer.ended = true;
        outstanding.endChain();
        if (transfer.admitted) {
            running.remove(transfer);
            if (revokedGrants != null) {
                revokedGrants.onEnded(transfer);
            }
        }
        transfer.release();
        if (transfer.admitted && running.isEmpty() && onIdle != null) {
            onIdle.run();
        }
        if (!transfer.isStopped()) {
            try {
                transfer.onSuccess();
            } catch (Throwable t) {
                transfer.fail(t);
            }
        }
        if (!transfer.cancelled) {
            try {
                transfer.listener.onEnd(transfer.failure);
            } catch (Throwable t) {
                Tasks.report(t);
            }
        }
    }

    /**
     * The connection has ended. Each transfer fails as soon as the device has flushed its requests, since destroying
     * the queue pair can take long.
     */
    public void fail(Supplier<RuntimeException> reason) {
        assert loop.inLoop();
        lost = reason;
        running.toList().forEach(this::enqueue);
        wake();
    }

    /** The queue pair is gone and its completions are drained, so the device touches no memory any more. */
    public void dispose(Supplier<RuntimeException> reason) {
        assert loop.inLoop();
        fail(reason);
        while (!outstanding.isEmpty()) {
            retireOldest(reason);
        }
    }

    /** Gives the arenas back what was still being pulled. Only once the queue pair is gone is that safe to reuse. */
    public void releasePulls() {
        if (pulls != null) {
            pulls.dispose();
        }
    }

    private void retireOldest(Supplier<RuntimeException> reason) {
        boolean succeeded = outstanding.oldestHasSucceeded();
        boolean refused = outstanding.oldestWasRefused();
        Transfer transfer = outstanding.retireOldest();
        if (!succeeded) {
            transfer.fail(refused ? refusal(transfer) : reason.get());
        }
        endIfDone(transfer);
    }

    private RemoteAccessException refusal(Transfer transfer) {
        return new RemoteAccessException(peerName + " refused " + transfer.describe()
                + ": the grant has ended, is for another connection, or does not cover that; or its file was truncated."
                + " The connection has ended too. Connect again, and ask for a new grant.");
    }
}
