package io.verbflux.core.internal.simulation;

import static io.verbflux.core.internal.simulation.Simulation.check;

import io.verbflux.core.ConnectionLostException;
import io.verbflux.core.internal.buffer.ArenaPool;
import io.verbflux.core.internal.buffer.Buffer;
import io.verbflux.core.internal.eventloop.SendAllowance;
import io.verbflux.core.internal.protocol.ConnectionState;
import io.verbflux.core.internal.protocol.CreditPool;
import io.verbflux.core.internal.protocol.InboxTable;
import io.verbflux.core.internal.protocol.Lifecycle;
import io.verbflux.core.internal.protocol.NegotiatedParams;
import io.verbflux.core.internal.stream.Host;
import io.verbflux.core.internal.stream.Puller;
import io.verbflux.core.internal.stream.Session;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import org.agrona.concurrent.UnsafeBuffer;

/** One end of a connection: it drives a session as a real connection does, and pumps only when it is woken. */
final class End implements Host {
    static final int CHECKS_TO_TIMEOUT = 4;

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
    final Node node;
    final Arenas arenas;

    /** For each stream that it receives. */
    final List<Receiver> receivers = new ArrayList<>();

    private final ArenaPool arenaPool;
    private final Reads reads;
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
        boolean arenasComeInTime = random.nextInt(10) != 0;
        arenas = new Arenas(simulation, node, () -> arenasComeInTime || in.isCut());
        arenaPool = params.peerPulls() ? ArenaPool.forSending(arenas, node.budget) : null;
        reads = new Reads(simulation, node, this);
        session = new Session(
                this,
                lifecycle,
                params,
                node.poolsFor(params).stream().map(pool -> pool.creditPool).toArray(CreditPool[]::new),
                node.budget,
                node.buffers,
                node.inboxes.stream()
                        .map(inbox -> inbox.newDispatcher(this::wake))
                        .toList());
        node.ends.add(this);
        for (int i = 0; i < params.sendStreams(); i++) {
            int stream = i;
            session.sendStream(stream).onWritable(() -> onWritable(stream));
        }
        onLoop(reads::canComplete, reads::complete);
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
        simulation.scheduler.add(() -> !frozen && possible.getAsBoolean(), () -> runOnLoop(body));
    }

    void runOnLoop(Runnable body) {
        onLoop = true;
        body.run();
        onLoop = false;
    }

    private void onWritable(int stream) {
        check(onLoop, "the writable event comes off the loop");
        out.ledgers[stream].awaitsWritable = false;
        simulation.reach(Path.WRITABLE_AGAIN);
        if (simulation.isRestless() && random.nextBoolean()) {
            simulation.reachIf(session.sendStream(stream).heldBytes() > 64 << 10, Path.TURN_ON_A_FULL_STREAM);
            check(Sender.trySend(simulation, this, stream) || !takesMessages(), "a writable stream refuses");
        }
    }

    boolean takesMessages() {
        return admitted && isUndisturbed() && !isHalfClosed();
    }

    /** An inbox's messages outlive the connection, and all others may be dropped from now on. */
    private void discardIf(IntPredicate discards) {
        for (int stream = 0; stream < in.ledgers.length; stream++) {
            in.ledgers[stream].discarded |= discards.test(stream) && (stream == 0 || stream > params.ownInboxes());
        }
    }

    private void reachMidMessage(Path path) {
        simulation.reachIf(Arrays.stream(out.ledgers).anyMatch(Ledger::isMidMessage), path);
    }

    private void pump() {
        woken = false;
        session.pump();
        discardIf(stream -> closing && !receivers.get(stream).isSubscribed());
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
            reads.dispose();
            session.closeReceiveQueues();
            stage = Stage.DISPOSED;
            wake();
        }
    }

    /** The idle timer fires, if it would be running. Returns whether it did. */
    boolean checkIdle() {
        boolean running = !frozen && stage == Stage.OPEN && session.isBorrowing();
        if (running) {
            runOnLoop(session::checkIdle);
            wake();
        }
        return running;
    }

    /** The periodic check. Only while nothing else moves does it count towards a peer timeout. */
    void checkPeer(boolean atRest) {
        if (frozen || stage != Stage.OPEN) {
            return;
        }
        runOnLoop(() -> {
            if (session.checkMidMessage() >= CHECKS_TO_TIMEOUT && atRest) {
                check(peer.frozen, "a live peer is blamed for half a message");
                simulation.reach(Path.HALF_A_MESSAGE_TIMED_OUT);
                lose();
            } else if (session.checkHeldOutput() >= CHECKS_TO_TIMEOUT && atRest) {
                check(peer.frozen || peer.hasStalledStream(), "a peer with demand is blamed for held output");
                simulation.reach(Path.HELD_OUTPUT_TIMED_OUT);
                lose();
            }
        });
    }

    private boolean hasStalledStream() {
        return IntStream.range(0, in.ledgers.length)
                .anyMatch(i -> in.ledgers[i].arrived() < in.ledgers[i].taken()
                        && !receivers.get(i).hasDemand());
    }

    /** Lets go of idle memory, and writes over some that is free, as the next message would. */
    void trim() {
        int before = arenas.count();
        runOnLoop(session::trimIfUnused);
        node.trim();
        simulation.reachIf(arenas.count() < before, Path.ARENA_TRIMMED);
        Buffer free = arenaPool != null && random.nextBoolean() ? arenaPool.tryTake(params.payloadBytes()) : null;
        if (free != null) {
            free.memory.setMemory(0, free.capacityBytes(), (byte) -1);
            node.buffers.give(free);
        }
    }

    /** Returns what the stream holds of the share for sending. All that it holds has a bound in bytes. */
    long checkSendingBytes(int stream) {
        long bytes = session.sendStream(stream).heldBytes();
        check(bytes <= node.budget.sending().shareBytes() * 5 / 8 + overshootBytes(stream), "a stream holds too much");
        check(!isUndisturbed() || bytes >= out.ledgers[stream].unreleasedBytes, "a long message is not counted");
        long shareBytes = session.sendStream(stream).heldShareBytes();
        simulation.reachIf(bytes > shareBytes, Path.FULL_FRAME_IN_A_RING);
        check(
                bytes - shareBytes
                        <= node.budget.reservedBytes()
                                - node.budget.sending().heldBytes()
                                - node.budget.receivingBytes(),
                "a ring is not counted");
        return shareBytes;
    }

    /** A frame, a batch for each send, and for trySend one message and its turn. Buffers have a quarter to spare. */
    long overshootBytes(int stream) {
        long batch = Math.max(
                1, Math.min(Sender.MAX_BATCH, node.budget.sending().maxOvershootBytes() / params.maxMessageBytes()));
        long valueBytes = Math.max(params.payloadBytes(), params.maxMessageBytes() * 5L / 4);
        Ledger ledger = out.ledgers[stream];
        return params.payloadBytes() + Math.min(ledger.taken(), ledger.sends * batch + 2) * valueBytes;
    }

    void completeSending() {
        reachMidMessage(Path.HALF_CLOSED_MID_MESSAGE);
        halfClose = session.ending().completeSending();
        halfClose = halfClose.thenRun(() ->
                check(out.hasLandedEverythingTaken(), "completeSending succeeds although a message has not arrived"));
    }

    void close(String failure) {
        closedByUser = true;
        reachMidMessage(failure == null ? Path.CLOSED_MID_MESSAGE : Path.FAILED_MID_MESSAGE);
        if (failure == null) {
            session.ending().prepareClose(End::reason);
        } else {
            session.ending().stop(End::reason);
        }
        execute(() -> {
            closing = true;
            discardIf(stream -> failure != null);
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
        reachMidMessage(Path.DISPOSED_MID_MESSAGE);
        broken = true;
        peer.broken = true;
        session.ending().stop(End::reason);
        execute(() -> {
            discardIf(stream -> true);
            session.ending().discardInput(End::reason);
            disconnect();
        });
    }

    /** The network fails. Each end finds out in its own time. */
    void lose() {
        reachMidMessage(Path.LOST_MID_MESSAGE);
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
            check(ledger.discarded || ledger.delivered >= ledger.arrived(), "a message that arrived is not delivered");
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
        check(onLoop && hasRoom(), "a send buffer is claimed out of turn");
        claimed = claimed != null ? claimed : new UnsafeBuffer(new byte[params.bufferBytes()]);
        return claimed;
    }

    @Override
    public UnsafeBuffer claimWiped() {
        simulation.reach(Path.ENCODED_IN_PLACE);
        return claim();
    }

    @Override
    public SendAllowance newAllowance() {
        Bursts bursts = new Bursts(this, simulation, random);
        onLoop(bursts::isWaiting, bursts::begin);
        return bursts;
    }

    @Override
    public ArenaPool sendArenas() {
        return arenaPool;
    }

    @Override
    public Puller puller() {
        return params.pulls() ? reads : null;
    }

    @Override
    public long transferProgress() {
        return reads.completedBytes;
    }

    @Override
    public void post(int queue, int lengthBytes) {
        out.post(new UnsafeBuffer(claimed, 0, lengthBytes), queue, in);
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
