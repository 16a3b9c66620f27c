package io.verbflux.core.internal.simulation;

import io.verbflux.core.internal.protocol.InboxTable;
import io.verbflux.core.internal.protocol.NegotiatedParams;
import io.verbflux.core.internal.stream.Inbox;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;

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

    /** Those of the inboxes, and then one for each of {@link #ends}. */
    private final List<Receiver> receivers = new ArrayList<>();

    private boolean restless;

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

    private Node addNode() {
        nodes.add(new Node(scenario));
        return nodes.get(nodes.size() - 1);
    }

    private void connect(Node client) {
        NegotiatedParams clientParams = scenario.negotiate(random);
        NegotiatedParams serverParams =
                new NegotiatedParams(false, clientParams.peer().depths(), clientParams.peer(), clientParams.own());
        Wire up = new Wire(serverParams, server.poolsFor(serverParams), random);
        Wire down = new Wire(clientParams, client.poolsFor(clientParams), random);
        End near = new End(this, client, clientParams, up, down);
        End far = new End(this, server, serverParams, down, up);
        near.peer = far;
        far.peer = near;
        for (End end : List.of(near, far)) {
            ends.add(end);
            receivers.add(new Receiver(this, end.session.messages(), 0, end));
        }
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
    }

    private void act(End end) {
        int stream = random.nextInt(end.params.sendStreams());
        int dice = random.nextInt(100);
        if (dice < 8 && end.admitted && senders.size() < MAX_SENDS) {
            senders.add(new Sender(this, end, stream));
        } else if (dice < 35) {
            Sender.trySend(random, end, stream);
        } else if (dice < 65) {
            pick(receivers).request(Scenario.oneOf(random, 0, 1, 1, 3, 20, 500));
        } else if (dice < 70) {
            pick(receivers).cancel();
        } else if (dice == 70 && !senders.isEmpty()) {
            pick(senders).abort();
        } else if (dice == 71) {
            end.session.trimIfUnused();
        } else if (dice == 72) {
            end.checkGracefulEnd(random.nextInt(4) == 0);
        } else {
            end.checkIdle();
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
        int stalledInbox = random.nextInt(1 + scenario.inboxes());
        End stalledEnd = pick(ends);
        End frozen = pick(ends);
        frozen.frozen = frozen.params.client();
        for (int i = 0; i < receivers.size(); i++) {
            // A subscriber that cancelled amid a long message leaves it reserved, so a stalled one takes one more.
            boolean own = i == scenario.inboxes() + ends.indexOf(stalledEnd);
            if (i != stalledInbox - 1) {
                receivers.get(i).request(own ? 1 : PLENTY);
            }
        }
        rest();
        for (End end : ends) {
            for (int stream = 0; stream < end.params.sendStreams(); stream++) {
                boolean stalled = stream == 0 ? end.peer == stalledEnd : stream == stalledInbox;
                if (!stalled && !end.frozen && !end.peer.frozen && end.isUndisturbed()) {
                    checkFinished(end, stream);
                }
            }
        }
        senders.stream()
                .filter(sender -> sender.end.isUndisturbed() && !sender.end.frozen && !sender.end.peer.frozen)
                .forEach(Sender::checkAskedForOneBatchAtMost);
        frozen.frozen = false;
    }

    private void checkFinished(End end, int stream) {
        Ledger ledger = end.out.ledgers[stream];
        check(ledger.delivered == ledger.taken(), "a stream is stuck although its subscriber has demand");
        senders.stream().filter(s -> s.end == end && s.stream == stream).forEach(Sender::checkEnded);
    }

    private void finishAll() {
        receivers.forEach(receiver -> receiver.request(PLENTY));
        rest();
        for (int i = 0; i < ends.size(); i++) {
            End end = ends.get(i);
            end.checkAtRest();
            for (int stream = 0; stream < end.params.sendStreams() && end.isUndisturbed(); stream++) {
                checkFinished(end, stream);
            }
            boolean over = !end.isUndisturbed() || end.peer.isHalfClosed();
            check(receivers.get(scenario.inboxes() + i).isEnded() == over, "a stream's end is missing or early");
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
        check(nodes.stream().allMatch(node -> node.budget.reservedBytes() == 0), "some of the budget stays reserved");
    }

    /** Progress must not depend on the idle timer, so that fires only after every delivery. */
    private void rest() {
        scheduler.runToRest();
        ends.forEach(end -> end.checkGracefulEnd(false));
        for (int round = 0; round < 2; round++) {
            scheduler.runToRest();
            ends.forEach(End::timeOutMidMessage);
        }
        scheduler.runToRest();
        long delivered = countDelivered();
        for (int round = 0; ends.stream().filter(End::checkIdle).count() > 0; round++) {
            check(round < MAX_IDLE_CHECKS, "the idle timer never stops");
            scheduler.runToRest();
        }
        check(delivered == countDelivered(), "progress needed the idle timer");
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
