package io.verbflux.core.internal.simulation;

import io.verbflux.core.internal.buffer.BufferBudget;
import io.verbflux.core.internal.buffer.Quota;
import io.verbflux.core.internal.protocol.FrameDescriptor;
import io.verbflux.core.internal.protocol.InboxTable;
import io.verbflux.core.internal.protocol.NegotiatedParams;
import io.verbflux.core.internal.stream.Inbox;
import io.verbflux.core.internal.stream.MessageSource;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.function.ObjIntConsumer;

/**
 * Clients and one server, with real sessions, inboxes and budgets, on one thread. The seed decides everything. Users
 * first act at random; then some stall for good while the others must finish; then all must; then everything closes.
 */
final class Simulation {
    private static final long PLENTY = 1L << 40;
    private static final int MAX_IDLE_CHECKS = 20;
    private static final int MAX_SENDS = 25;

    final Random random;
    final Scenario scenario;
    final Scheduler scheduler;
    final InboxTable inboxTable;
    private final Node server;
    private final List<Node> nodes = new ArrayList<>();
    private final List<End> ends = new ArrayList<>();
    private final List<Sender> senders = new ArrayList<>();

    /** Those of the inboxes, and then those of each end's own streams. */
    private final List<Receiver> receivers = new ArrayList<>();

    final Set<Path> reached = EnumSet.noneOf(Path.class);
    private boolean restless;
    private int keys;

    Simulation(long seed) {
        random = new Random(new Random(seed).nextLong());
        scenario = Scenario.draw(random);
        scheduler = new Scheduler(random, () -> nodes.forEach(Node::checkMemory));
        server = addNode();
        ArrayDeque<Runnable> inboxTasks = new ArrayDeque<>();
        scheduler.add(() -> !inboxTasks.isEmpty(), () -> inboxTasks.remove().run());
        List<InboxTable.Entry> entries = new ArrayList<>();
        for (int stream = 1; stream <= scenario.inboxes(); stream++) {
            String name = Integer.toString(stream).repeat(100);
            Inbox inbox = new Inbox(name, inboxTasks::add);
            server.inboxes.add(inbox);
            receivers.add(new Receiver(this, inbox, stream, null));
            entries.add(new InboxTable.Entry(name, stream));
        }
        inboxTable = new InboxTable(entries);
        for (int i = 0; i < scenario.clients(); i++) {
            connect(addNode());
        }
    }

    static void check(boolean holds, String otherwise) {
        if (!holds) {
            throw new AssertionError(otherwise);
        }
    }

    void reach(Path path) {
        reached.add(path);
    }

    void reachIf(boolean condition, Path path) {
        if (condition) {
            reach(path);
        }
    }

    int nextKey() {
        return ++keys;
    }

    private Node addNode() {
        nodes.add(new Node(this));
        return nodes.get(nodes.size() - 1);
    }

    private void connect(Node client) {
        NegotiatedParams clientParams = scenario.negotiate(random);
        NegotiatedParams serverParams =
                new NegotiatedParams(false, clientParams.peer().depths(), clientParams.peer(), clientParams.own());
        Wire up = new Wire(serverParams, server.poolsFor(serverParams), this);
        Wire down = new Wire(clientParams, client.poolsFor(clientParams), this);
        End near = new End(this, client, clientParams, up, down);
        End far = new End(this, server, serverParams, down, up);
        near.peer = far;
        far.peer = near;
        for (End end : List.of(near, far)) {
            ends.add(end);
            addReceiver(end, end.session.messages());
            end.receivers.addAll(receivers.subList(0, end.params.ownInboxes()));
            end.session.transportStreams().forEach(stream -> addReceiver(end, stream.input()));
        }
    }

    private void addReceiver(End end, MessageSource source) {
        Receiver receiver = new Receiver(this, source, end.receivers.size(), end);
        end.receivers.add(receiver);
        receivers.add(receiver);
    }

    /** Returns how many messages were delivered. */
    long run() {
        actAtRandom();
        finishBesideStalledOnes();
        finishAll();
        closeAll();
        return countDelivered();
    }

    /** Whether users still act at random. */
    boolean isRestless() {
        return restless;
    }

    private void actAtRandom() {
        restless = true;
        for (int step = 0; step < scenario.steps(); step++) {
            if (!scheduler.step() || random.nextInt(10) == 0) {
                act(pick(ends));
            }
            if (scenario.disposal() && random.nextInt(scenario.steps()) < scenario.clients()) {
                endSomehow(pick(ends));
            }
        }
        restless = false;
        ends.forEach(end -> end.frozen = false);
    }

    private void act(End end) {
        end.frozen = false;
        int stream = random.nextInt(end.params.sendStreams());
        int dice = random.nextInt(100);
        if (dice < 8 && end.admitted && senders.size() < MAX_SENDS) {
            senders.add(new Sender(this, end, stream));
        } else if (dice < 35) {
            if (random.nextBoolean()) {
                Sender.trySend(this, end, stream);
            } else {
                end.runOnLoop(() -> Sender.trySend(this, end, stream));
            }
        } else if (dice < 65) {
            pick(receivers).request(Scenario.oneOf(random, 0, 1, 1, 3, 20, 500));
        } else if (dice < 70) {
            pick(receivers).cancel();
        } else if (dice == 70 && !senders.isEmpty()) {
            pick(senders).abort();
        } else if (dice == 71) {
            end.trim();
        } else if (dice == 72) {
            end.checkGracefulEnd(random.nextInt(4) == 0);
        } else if (dice < 80) {
            end.checkPeer(false);
        } else {
            end.checkIdle();
        }
    }

    /** Few steps fall in the middle of a READ, so those get endings and pauses of their own. */
    void maybeDisturb(End end) {
        int dice = restless ? random.nextInt(30) : -1;
        if (dice == 0 && scenario.disposal()) {
            endSomehow(end);
        } else if (dice == 1) {
            end.frozen = true;
        }
    }

    private void endSomehow(End end) {
        switch (random.nextInt(8)) {
            case 0 -> end.lose();
            case 1 -> end.dispose();
            case 2 -> end.close("a failure that takes more than one frame to tell. ".repeat(10));
            case 3 -> end.close(null);
            case 4 -> List.of(end, end.peer).forEach(each -> each.close(null));
            default -> {
                if (end.admitted) {
                    end.completeSending();
                }
            }
        }
    }

    private void finishBesideStalledOnes() {
        List<Receiver> stalled = List.of(pick(receivers), pick(receivers), pick(receivers));
        End frozen = pick(ends);
        frozen.frozen = frozen.params.client();
        for (Receiver receiver : receivers) {
            // One more message is asked for, so that a subscriber also stalls with memory reserved for it.
            receiver.request(stalled.contains(receiver) ? random.nextInt(2) : PLENTY);
        }
        scheduler.runToRest();
        forHealthyStreams(stalled, this::checkSmallMessagesMove);
        rest();
        forHealthyStreams(stalled, this::checkFinished);
        senders.stream().filter(sender -> sender.end.isUndisturbed()).forEach(Sender::checkLittleWaits);
        frozen.frozen = false;
    }

    private void forHealthyStreams(List<Receiver> stalled, ObjIntConsumer<End> check) {
        for (End end : ends) {
            for (int stream = 0; stream < end.params.sendStreams(); stream++) {
                if (!stalled.contains(end.peer.receivers.get(stream))
                        && !end.frozen
                        && !end.peer.frozen
                        && end.isUndisturbed()) {
                    check.accept(end, stream);
                }
            }
        }
    }

    /** Before any timer fires. A small message waits only while the others have filled the reserve too. */
    private void checkSmallMessagesMove(End end, int stream) {
        Ledger ledger = end.out.ledgers[stream];
        if (ledger.delivered == ledger.taken()) {
            senders.stream().filter(s -> s.end == end && s.stream == stream).forEach(Sender::checkEndedUnlessLarge);
            return;
        }
        int length = ledger.lengthAt(ledger.delivered);
        Quota reserve = end.peer.node.budget.reserve();
        boolean isLong = length > end.params.payloadBytes() - FrameDescriptor.LENGTH_PREFIX_BYTES;
        boolean reserveIsFull = reserve.usedBytes() > 0
                && reserve.hasWaiters()
                && reserve.usedBytes() + BufferBudget.SMALL_MESSAGE_BYTES > reserve.capacityBytes();
        check(length > BufferBudget.SMALL_MESSAGE_BYTES || (isLong && reserveIsFull), "a small message is delayed");
    }

    private void checkFinished(End end, int stream) {
        Ledger ledger = end.out.ledgers[stream];
        check(ledger.delivered == ledger.taken(), "a stream is stuck although its subscriber has demand");
        check(!ledger.awaitsWritable || !end.takesMessages(), "a refused writer never hears of room");
        senders.stream().filter(s -> s.end == end && s.stream == stream).forEach(Sender::checkEnded);
    }

    private void finishAll() {
        receivers.forEach(receiver -> receiver.request(PLENTY));
        rest();
        for (End end : ends) {
            end.checkAtRest();
            for (int stream = 0; stream < end.params.sendStreams() && end.isUndisturbed(); stream++) {
                checkFinished(end, stream);
            }
            boolean over = !end.isUndisturbed() || end.peer.isHalfClosed();
            for (int stream = 0; stream < end.receivers.size(); stream++) {
                boolean isInbox = stream > 0 && stream <= end.params.ownInboxes();
                check(isInbox || end.receivers.get(stream).isEnded() == over, "a stream's end is missing or early");
            }
        }
        senders.forEach(Sender::checkEnded);
        nodes.forEach(Node::checkNothingIsLent);
    }

    private void closeAll() {
        server.inboxes.forEach(Inbox::close);
        for (End end : ends) {
            if (end.isUndisturbed()) {
                (random.nextBoolean() ? end : end.peer).close(null);
            }
        }
        rest();
        ends.forEach(End::checkAtRest);
        check(receivers.stream().allMatch(Receiver::isEnded), "a subscriber never hears of the end");
        nodes.forEach(Node::checkNothingIsLent);
        nodes.forEach(Node::checkNothingIsLeft);
    }

    /** Progress must not depend on the idle timer, so that fires only after every delivery. */
    private void rest() {
        scheduler.runToRest();
        ends.forEach(end -> end.checkGracefulEnd(false));
        scheduler.runToRest();
        for (int quiet = 0; quiet < 2 * End.CHECKS_TO_TIMEOUT; quiet++) {
            long before = countDelivered() - countUndisturbed();
            for (End end : ends) {
                end.checkPeer(true);
                scheduler.runToRest();
            }
            quiet = before == countDelivered() - countUndisturbed() ? quiet : 0;
        }
        long delivered = countDelivered();
        for (int round = 0; ends.stream().filter(End::checkIdle).count() > 0; round++) {
            check(round < MAX_IDLE_CHECKS, "the idle timer never stops");
            scheduler.runToRest();
        }
        check(delivered == countDelivered(), "progress needed the idle timer");
    }

    private long countUndisturbed() {
        return ends.stream().filter(End::isUndisturbed).count();
    }

    private long countDelivered() {
        return ends.stream()
                .flatMap(end -> Arrays.stream(end.out.ledgers))
                .mapToLong(ledger -> ledger.delivered)
                .sum();
    }

    private <T> T pick(List<T> list) {
        return list.get(random.nextInt(list.size()));
    }
}
