package io.verbflux.core.internal.simulation;

import static io.verbflux.core.internal.simulation.Simulation.check;

import io.verbflux.core.ConnectionLostException;
import io.verbflux.core.internal.protocol.ConnectionState;
import io.verbflux.core.internal.protocol.CreditPool;
import io.verbflux.core.internal.protocol.InboxTable;
import io.verbflux.core.internal.protocol.Lifecycle;
import io.verbflux.core.internal.protocol.NegotiatedParams;
import io.verbflux.core.internal.stream.Host;
import io.verbflux.core.internal.stream.Session;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import org.agrona.concurrent.UnsafeBuffer;

/** One end of a connection: it drives a session as a real connection does, and pumps only when it is woken. */
final class End implements Host {
    private static final int CHECKS_TO_TIMEOUT = 2;

    private enum Stage {
        OPEN,
        STOPPED,
        FINISHED,
        DISPOSED,
        RELEASED
    }

    final NegotiatedParams params;
    final Session session;
    private final Lifecycle lifecycle = new Lifecycle(ConnectionState.HANDSHAKING);
    final Wire out;
    final Wire in;
    private final Simulation simulation;
    private final Random random;
    private final Node node;
    private final int sendBuffers;
    private final byte[] admissionToken;
    private final ArrayDeque<Runnable> tasks = new ArrayDeque<>();

    End peer;
    boolean admitted;

    /** Its loop stands still, while its device goes on. */
    boolean frozen;

    boolean closedByUser;

    /** Whether a send that was running has failed, and whether one failed or was cancelled of its own accord. */
    boolean sendWasCut;

    boolean sendWasAborted;

    private boolean closing;
    private boolean cutsSends;
    private boolean broken;
    private CompletableFuture<Void> halfClose;
    private Stage stage = Stage.OPEN;
    private boolean onLoop;
    private boolean woken;
    private boolean awaitsCompletion;
    private long completed;
    private UnsafeBuffer claimed;

    End(Simulation simulation, Node node, NegotiatedParams params, Wire out, Wire in) {
        this.simulation = simulation;
        this.random = simulation.random;
        this.node = node;
        this.params = params;
        this.out = out;
        this.in = in;
        sendBuffers = Scenario.oneOf(random, 1, 2, 5, 100);
        admissionToken = new byte[Scenario.oneOf(random, 0, 5, 1000)];
        random.nextBytes(admissionToken);
        check(node.budget.tryReserveStreams(params.receiveStreams()), "the scenario's budget lacks the floors");
        session = new Session(
                this,
                lifecycle,
                params,
                node.poolsFor(params).stream().map(pool -> pool.creditPool).toArray(CreditPool[]::new),
                node.budget,
                node.chunks,
                node.inboxes.stream()
                        .map(inbox -> inbox.newDispatcher(this::wake))
                        .toList());
        node.ends.add(this);
        simulation.scheduler.add(out::canLand, out::land);
        onLoop(() -> woken, this::pump);
        onLoop(() -> !tasks.isEmpty(), () -> tasks.remove().run());
        onLoop(in::canPoll, this::poll);
        onLoop(() -> stage == Stage.OPEN && completed < out.landed, this::complete);
        onLoop(() -> in.isCut() && stage.compareTo(Stage.DISPOSED) < 0 && !in.canPoll(), this::windDown);
        if (params.client()) {
            execute(() -> session.hello(admissionToken));
        }
    }

    private static RuntimeException reason() {
        return new ConnectionLostException("simulated");
    }

    private void onLoop(BooleanSupplier possible, Runnable body) {
        simulation.scheduler.add(() -> !frozen && possible.getAsBoolean(), () -> {
            onLoop = true;
            body.run();
            onLoop = false;
        });
    }

    private void pump() {
        woken = false;
        session.pump();
        in.ledgers[0].discarded |= closing && !session.messages().hasSubscriber();
        if (stage == Stage.OPEN && session.ending().isAgreed()) {
            disconnect();
        } else if (stage == Stage.DISPOSED && !session.holdsMessages()) {
            stage = Stage.RELEASED;
            session.leaveBudget();
            node.budget.releaseStreams(params.receiveStreams());
        }
    }

    private void poll() {
        wake();
        in.poll(frame -> {
            session.onFrame(frame.bytes(), 0, frame.bytes().capacity(), frame.queue());
            if (random.nextBoolean()) {
                session.sendShortAnswer();
            }
        });
    }

    private void complete() {
        completed += 1 + random.nextInt((int) (out.landed - completed));
        if (awaitsCompletion) {
            awaitsCompletion = false;
            wake();
        }
    }

    private void disconnect() {
        out.cut();
        in.cut();
        stage = stage == Stage.OPEN ? Stage.STOPPED : stage;
    }

    private void windDown() {
        if (stage == Stage.OPEN) {
            disconnect();
        } else if (stage == Stage.STOPPED) {
            completed = broken && random.nextBoolean() ? completed : out.landed;
            pump();
            session.ending().finish(End::reason);
            stage = Stage.FINISHED;
            wake();
        } else {
            session.closeReceiveQueues();
            stage = Stage.DISPOSED;
            wake();
        }
    }

    /** The idle timer fires, if it would be running. Returns whether it did. */
    boolean checkIdle() {
        boolean running = !frozen && stage == Stage.OPEN && session.isBorrowing();
        if (running) {
            session.checkIdle();
            wake();
        }
        return running;
    }

    /** A peer timeout passes while nothing moves. */
    void timeOutMidMessage() {
        for (int i = 0; i <= CHECKS_TO_TIMEOUT && !frozen && stage == Stage.OPEN; i++) {
            if (session.checkMidMessage() >= CHECKS_TO_TIMEOUT) {
                check(peer.frozen, "a live peer is blamed for half a message");
                lose();
            }
        }
    }

    void completeSending() {
        halfClose = session.ending().completeSending();
        halfClose = halfClose.thenRun(() ->
                check(out.hasLandedEverythingTaken(), "completeSending succeeds although a message has not arrived"));
    }

    void close(String failure) {
        closedByUser = true;
        if (failure == null) {
            session.ending().prepareClose(End::reason);
        } else {
            session.ending().stop(End::reason);
        }
        execute(() -> {
            closing = true;
            in.ledgers[0].discarded |= failure != null;
            session.ending().close(End::reason, failure);
        });
    }

    /** A timer of the graceful end fires, if there is one. */
    void checkGracefulEnd(boolean graceOver) {
        if (closing) {
            cutsSends |= graceOver;
            execute(session.ending()::askForProgress);
            if (graceOver) {
                execute(session.ending()::endPeersGrace);
                execute(() -> session.ending().endGrace(End::reason));
            }
        }
    }

    /**
     * Whether its sends must run to their end: the connection holds, and any graceful end has a subscriber and grace.
     */
    boolean isPatient() {
        return !broken && !cutsSends && !peer.cutsSends && !peer.in.ledgers[0].discarded && !in.ledgers[0].discarded;
    }

    void dispose() {
        broken = true;
        peer.broken = true;
        session.ending().stop(End::reason);
        execute(() -> {
            in.ledgers[0].discarded = true;
            session.ending().discardInput(End::reason);
            disconnect();
        });
    }

    /** The network fails. Each end finds out in its own time. */
    void lose() {
        broken = true;
        peer.broken = true;
        out.cut();
        in.cut();
    }

    /** Whether nobody has closed or broken the connection. */
    boolean isUndisturbed() {
        return !broken && !closedByUser && !peer.closedByUser;
    }

    boolean isHalfClosed() {
        return halfClose != null;
    }

    long heldBytes() {
        long bytes = 0;
        for (Ledger ledger : in.ledgers) {
            bytes += ledger.heldBytes(lifecycle.isClosingOrDrained());
        }
        return bytes;
    }

    /** What must hold once nothing is stalled and everything has come to rest. */
    void checkAtRest() {
        check(isUndisturbed() ? admitted && stage == Stage.OPEN : stage == Stage.RELEASED, "stuck at " + stage);
        if (halfClose != null) {
            check(halfClose.isDone(), "completeSending never ends");
            Throwable failure = halfClose.handle((ignored, t) -> t).join();
            if (failure != null && (isUndisturbed() || failure.getCause() instanceof AssertionError)) {
                throw new AssertionError("completeSending went wrong", failure);
            }
        }
        for (Ledger ledger : in.ledgers) {
            check(ledger.discarded || ledger.delivered == ledger.landed, "a message that arrived is not delivered");
        }
        if (closedByUser && !broken && !peer.closedByUser) {
            check(out.hasLandedEverythingTaken(), "a graceful end loses messages");
            check(session.ending().closeFailure() == null, "a graceful end fails for no reason");
        }
    }

    @Override
    public boolean inLoop() {
        return onLoop;
    }

    @Override
    public void wake() {
        woken = true;
    }

    @Override
    public void execute(Runnable task) {
        tasks.add(task);
    }

    @Override
    public boolean hasRoom() {
        boolean hasRoom = stage == Stage.OPEN && out.posted - completed < sendBuffers;
        awaitsCompletion |= !hasRoom;
        return hasRoom;
    }

    @Override
    public UnsafeBuffer claim() {
        check(onLoop && hasRoom() && claimed == null, "a send buffer is claimed out of turn");
        claimed = new UnsafeBuffer(new byte[params.bufferBytes()]);
        return claimed;
    }

    @Override
    public void post(int queue, int lengthBytes) {
        out.post(new UnsafeBuffer(claimed, 0, lengthBytes), queue);
        claimed = null;
    }

    @Override
    public long posted() {
        return out.posted;
    }

    @Override
    public long completed() {
        awaitsCompletion = true;
        return completed;
    }

    @Override
    public void onHello(byte[] token) {
        check(Arrays.equals(token, peer.admissionToken), "the token is corrupt");
        execute(() -> admitted = stage == Stage.OPEN && session.welcome(simulation.inboxTable));
    }

    @Override
    public void onWelcome(InboxTable inboxTable) {
        check(inboxTable.equals(simulation.inboxTable), "the list of inboxes is corrupt");
        admitted = true;
    }

    @Override
    public void onPeerClose(String failure) {
        check(closedByUser || peer.closedByUser, "a CLOSE that nobody asked for");
    }

    @Override
    public void onUndecodable(Throwable cause) {
        close("undecodable");
    }

    @Override
    public Object origin() {
        return this;
    }

    @Override
    public String peerName() {
        return "the peer";
    }
}
