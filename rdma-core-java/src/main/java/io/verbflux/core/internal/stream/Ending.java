package io.verbflux.core.internal.stream;

import io.verbflux.core.ConnectionLostException;
import io.verbflux.core.internal.protocol.ConnectionState;
import io.verbflux.core.internal.protocol.ControlFrame;
import io.verbflux.core.internal.protocol.Lifecycle;
import io.verbflux.core.internal.protocol.PeerText;
import io.verbflux.core.internal.protocol.ProtocolViolation;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/**
 * How a session ends: by halves, gracefully, or by losing its connection. Only the loop calls, unless a method says
 * otherwise.
 *
 * <pre>
 *   the end that closes                          its peer
 *   SHUTDOWN ----------------------------------> finishes its sends
 *   END, once its own sends have finished -----> receive completes, or fails if a send was cut
 *   receive completes or fails <---------------- END
 *   CLOSE, once its transfers have finished --->
 *   disconnects <------------------------------- CLOSE, once its transfers have finished
 * </pre>
 *
 * The end that closes keeps the time, and repeats SHUTDOWN to say that the grace is over and to ask for progress. After
 * a failure, it sends what it has taken and says CLOSE at once. Its peer then drops what it has not sent.
 */
public final class Ending implements CloseProtocol {
    private static final byte[] UNFINISHED =
            PeerText.encode("a send or its handler was cut short, or failed, as it ended", PeerText.MAX_BYTES);

    private final Host host;
    private final Lifecycle lifecycle;
    private final ShutdownExchange shutdown;
    private final ReceiveStreams input;
    private final SendStreams output;
    private final Carriers carriers;
    private final ControlFrames controlFrames;
    private final DirectDispatcher ownDispatcher;
    private final CompletableFuture<@Nullable Void> sendingCompleted = new CompletableFuture<>();

    private volatile boolean halfClosed;
    private boolean endWanted;
    private boolean sealed;
    private boolean endQueued;
    private boolean closeQueued;
    private volatile boolean stopped;

    /** Set once this end closes: what its later sends and its dropped input fail with. */
    private volatile @Nullable Supplier<RuntimeException> closing;

    private boolean closedByChoice;
    private boolean closesAtOnce;
    private byte[] closeBody = ControlFrames.NO_BODY;

    private boolean peerEnded;
    private boolean peerClosed;
    private @Nullable String peerFailure;

    /** Why work in progress was cut short, if it was. */
    private @Nullable Supplier<RuntimeException> cut;

    /** Why messages that were taken did not reach the peer's subscriber, and whether a send was failed with it. */
    private @Nullable Supplier<RuntimeException> loss;

    private boolean sendWasTold;
    private @Nullable Supplier<RuntimeException> interruption;

    Ending(
            Host host,
            Lifecycle lifecycle,
            ReceiveStreams input,
            SendStreams output,
            Carriers carriers,
            ControlFrames controlFrames,
            DirectDispatcher ownDispatcher) {
        this.host = host;
        this.lifecycle = lifecycle;
        this.shutdown = new ShutdownExchange(host, input, output, controlFrames);
        this.input = input;
        this.output = output;
        this.carriers = carriers;
        this.controlFrames = controlFrames;
        this.ownDispatcher = ownDispatcher;
    }

    void addCarrier(ReceiveStream in, SendStream out) {
        input.addCarrier(in);
        output.add(out);
    }

    /** The mistake of sending after {@link #completeSending}. */
    public static IllegalStateException sendAfterEnd() {
        return new IllegalStateException("cannot send after completeSending(). Start every send before calling it.");
    }

    @Override
    public boolean isHalfClosed() {
        return halfClosed;
    }

    @Override
    public CompletableFuture<@Nullable Void> completeSending() {
        halfClosed = true;
        output.markFinished();
        output.beginClosing(Ending::sendAfterEnd);
        host.execute(() -> {
            endWanted = true;
            host.wake();
        });
        return sendingCompleted;
    }

    @Override
    public void stop(Supplier<RuntimeException> reason) {
        stopped = true;
        output.seal(reason);
        input.mute();
    }

    @Override
    public void prepareClose(Supplier<RuntimeException> reason) {
        if (!host.isHandlerWorking() && !input.hasInboxes()) {
            output.beginClosing(reason);
        }
    }

    @Override
    public void close(Supplier<RuntimeException> reason, @Nullable String failure) {
        if (closing == null) {
            closing = reason;
            closedByChoice = !lifecycle.isClosingOrDrained();
            lifecycle.reach(ConnectionState.CLOSING);
            shutdown.setDue(failure == null);
        }
        if (failure != null) {
            closeBody = PeerText.encode(failure, PeerText.MAX_BYTES);
        }
        if (failure != null || !lifecycle.hasReached(ConnectionState.OPEN)) {
            closesAtOnce = true;
            discardInput(reason);
            cutWork(reason);
        }
        host.wake();
    }

    /** Whether it goes straight to CLOSE, which fails the stream of a peer that has had no END. */
    private boolean skipsEnd() {
        return closesAtOnce || peerClosed;
    }

    @Override
    public void endGrace(Supplier<RuntimeException> reason) {
        cutWork(reason);
        host.wake();
    }

    @Override
    public void endPeersGrace() {
        tellPeer(ControlFrame.FLAG_GRACE_OVER);
    }

    @Override
    public void askForProgress() {
        shutdown.setDue(closing != null);
        host.wake();
    }

    private void tellPeer(int flag) {
        if (shutdown.addFlag(flag)) {
            askForProgress();
        }
    }

    @Override
    public void onHandlerDone(boolean finishedSending) {
        if (finishedSending) {
            output.markFinished();
        } else if (cut == null && !endQueued) {
            cut = this::peerIsClosing;
        }
    }

    private void cutWork(Supplier<RuntimeException> reason) {
        host.refuseTransfers(reason);
        cutSends(reason);
    }

    private void cutSends(Supplier<RuntimeException> reason) {
        if (!sealed) {
            sealed = true;
            boolean handlerIsCut = !endWanted && (host.isHandlerWorking() || input.isInboxDraining());
            output.beginClosing(reason);
            output.seal(reason);
            if (output.cutPublishers() || handlerIsCut) {
                cut = reason;
            }
        }
    }

    @Override
    public void discardInput(Supplier<RuntimeException> reason) {
        input.discard(reason);
        host.wake();
    }

    /** An end that closes keeps its input only for a subscriber, or for a handler that may yet subscribe. */
    void dropUnwantedInput() {
        Supplier<RuntimeException> reason = closing;
        if (reason == null || host.isHandlerWorking()) {
            return;
        }
        if (input.discardUnwanted(reason)) {
            host.wake();
        }
        if (!skipsEnd() && !peerEnded && !input.hasSubscriber() && !carriers.isRunning()) {
            tellPeer(ControlFrame.FLAG_NOT_READING);
        }
    }

    void onPeerShutdown(int flags) {
        lifecycle.reach(ConnectionState.CLOSING);
        shutdown.onPeerShutdown(flags);
    }

    void onPeerProgress(int flags) {
        shutdown.onPeerProgress(flags);
    }

    void onPeerEnd(byte[] body) {
        if (peerEnded || (body.length == 0 && input.isMidMessage())) {
            throw new ProtocolViolation("an END after another, or in the middle of a message");
        }
        peerEnded = true;
        carriers.onPeerEnd();
        input.end(body.length == 0 ? null : () -> fromPeer("did not finish sending: " + PeerText.decode(body) + "."));
    }

    void onPeerClose(byte[] body) {
        if (peerClosed) {
            throw new ProtocolViolation("a second CLOSE");
        }
        peerEnded = true;
        peerClosed = true;
        lifecycle.reach(ConnectionState.CLOSING);
        if (body.length > 0) {
            peerFailure = PeerText.decode(body);
            loss = this::closedByPeer;
        }
        input.end(this::closedByPeer);
        host.onPeerClose(peerFailure);
    }

    private RuntimeException fromPeer(String what) {
        return new ConnectionLostException(host.peerName() + " " + what);
    }

    private RuntimeException closedByPeer() {
        return fromPeer("closed the connection" + (peerFailure == null ? "" : ": " + peerFailure));
    }

    private RuntimeException peerIsClosing() {
        return fromPeer("is closing the connection, and takes nothing more. Connect again to go on.");
    }

    /** Takes the steps of the end that have become possible, and sends their control frames. */
    void advance() {
        if (!endWanted && !lifecycle.isClosingOrDrained()) {
            return;
        }
        if (controlFrames.isEmpty() && lifecycle.hasReached(ConnectionState.OPEN) && !(peerClosed && closeQueued)) {
            // A SHUTDOWN would overtake the calls that this end has begun, and the peer would refuse them.
            shutdown.queueWhatIsDue(!carriers.isCalling());
        }
        if (carriers.stopAccepting() && !peerClosed) {
            byte[] id = new byte[Long.BYTES];
            new UnsafeBuffer(id).putLong(0, carriers.lastAccepted());
            controlFrames.add(ControlFrame.LAST_CALL, id);
        }
        if (peerClosed) {
            host.refuseTransfers(this::closedByPeer);
            abandon(this::closedByPeer, false);
        } else if (shutdown.peerHasSet(ControlFrame.FLAG_NOT_READING) && !sealed && !mayBeAnswering()) {
            cutUnwanted();
        } else if (shutdown.peerHasSet(ControlFrame.FLAG_GRACE_OVER)) {
            cutWork(this::peerIsClosing);
        }
        if (!sealed) {
            sealWhenIdle();
        }
        if (sealed && !endQueued && isEndDue()) {
            endQueued = true;
            controlFrames.add(
                    ControlFrame.END, cut != null || output.isUnfinished() ? UNFINISHED : ControlFrames.NO_BODY);
        }
        if (!closeQueued && isCloseDue()) {
            closeQueued = true;
            host.refuseTransfers(reasonToRefuse());
            controlFrames.add(ControlFrame.CLOSE, closeBody);
        }
        controlFrames.send();
        if (endQueued && cut == null && controlFrames.isDelivered()) {
            sendingCompleted.complete(null);
        }
    }

    /**
     * Whether the sends may be what processes the peer's messages, as in {@code send(receive().concatMap(store))}.
     * Cutting them would lose those messages, though the peer does not read the answers.
     */
    private boolean mayBeAnswering() {
        ReceiveStream stream = input.own();
        boolean reads = stream.hasSubscriber() || host.isHandlerWorking();
        boolean handlerHasAll = host.isHandlerWorking() && ownDispatcher.toldOfEnd() && stream.deliveredMessages() > 0;
        return (reads && !(peerEnded && stream.isEmpty()))
                || handlerHasAll
                || output.own().sentMessages() < stream.deliveredMessages();
    }

    /**
     * The peer reads no more, so the sends are failed. If this end chose to close too, what it has already taken is
     * still sent, or its graceful end would fail depending on timing.
     */
    private void cutUnwanted() {
        if (!closedByChoice && output.hasUnsentMessages()) {
            cut = this::peerIsClosing;
            abandon(this::peerIsClosing, false);
        } else {
            cutSends(this::peerIsClosing);
        }
    }

    private Supplier<RuntimeException> reasonToRefuse() {
        Supplier<RuntimeException> own = closing;
        return own != null ? own : this::peerIsClosing;
    }

    /** A send may follow a transfer, so those count as running too. */
    private void sealWhenIdle() {
        if (!endWanted && (host.isHandlerWorking() || input.mayInboxAnswer(peerEnded))) {
            return;
        }
        output.beginClosing(reasonToRefuse());
        if ((endWanted || !host.hasTransfers()) && output.trySeal()) {
            sealed = true;
        }
    }

    private boolean isEndDue() {
        return !stopped
                && !skipsEnd()
                && !output.hasSends()
                && !output.hasBacklog()
                && (endWanted || !host.hasTransfers());
    }

    /** Once the peer has the CLOSE it may disconnect, and an acknowledgement that is still due would never come. */
    private boolean isCloseDue() {
        boolean streamsEnded = skipsEnd() || (endQueued && peerEnded);
        return isClosing() && streamsEnded && output.isDelivered() && !host.hasTransfers();
    }

    private void abandon(Supplier<RuntimeException> reason, boolean postedToo) {
        sealed = true;
        output.seal(reason);
        if (loss == null && (postedToo ? !output.areMessagesDelivered() : output.hasUnsentMessages())) {
            loss = reason;
        }
        sendWasTold |= output.abandon(reason, postedToo);
    }

    @Override
    public void finish(Supplier<RuntimeException> cause) {
        Supplier<RuntimeException> reason = peerClosed ? this::closedByPeer : cause;
        boolean working = (!sealed && output.hasSends()) || host.hasTransfers();
        interruption = closing != null && working ? reason : null;
        lifecycle.reach(ConnectionState.DISCONNECTING);
        lifecycle.reach(ConnectionState.DRAINED);
        input.end(reason);
        abandon(reason, true);
        if (loss == null && cut == null && (peerClosed || (endQueued && controlFrames.isDelivered()))) {
            sendingCompleted.complete(null);
        } else {
            sendingCompleted.completeExceptionally(reason.get());
        }
    }

    @Override
    public @Nullable RuntimeException closeFailure() {
        return loss != null && isLossNews() ? loss.get() : null;
    }

    private boolean isLossNews() {
        return closedByChoice || !(sendWasTold || ownDispatcher.toldOfFailure());
    }

    @Override
    public boolean isClosing() {
        return closing != null || peerClosed;
    }

    @Override
    public @Nullable RuntimeException interruptedWork() {
        return interruption != null ? interruption.get() : null;
    }

    @Override
    public boolean isSealed() {
        return sealed;
    }

    @Override
    public boolean awaitsPublishers() {
        return !skipsEnd() && (!sealed || !peerEnded);
    }

    @Override
    public boolean isDraining() {
        return input.isDraining();
    }

    @Override
    public long takenMessages() {
        return input.deliveredMessages();
    }

    @Override
    public long peerAnswers() {
        return shutdown.peerAnswers();
    }

    @Override
    public long closeProgress() {
        return output.progress()
                + input.arrivalProgress()
                + shutdown.ownProgress()
                + shutdown.peerReports()
                + (endQueued ? 1 : 0)
                + (peerEnded ? 1 : 0);
    }

    @Override
    public String describeStall() {
        if (isDraining()) {
            return "This end's subscriber is not taking messages. Have it request them, a few at a time as with publishOn(scheduler, 1), or cancel it";
        } else if (host.hasTransfers()) {
            return "A transfer stands still. Request the rest of each readChunks, or cancel it";
        }
        return output.hasBacklog()
                ? CloseProtocol.super.describeStall()
                : "The peer has not finished its own work, or its loop is blocked. See its log";
    }

    @Override
    public boolean isAgreed() {
        return peerClosed && closeQueued && controlFrames.isDelivered();
    }

    @Override
    public boolean isCutUnnoticed() {
        return !peerClosed && isLossNews();
    }

    boolean peerHasEnded() {
        return peerEnded;
    }

    boolean hasSaidClose() {
        return closeQueued;
    }
}
