package io.verbflux.contract.budget;

import static io.verbflux.contract.Messages.assertNumbers;
import static io.verbflux.contract.Messages.assertNumbersThenLoss;
import static io.verbflux.contract.Messages.numbers;
import static io.verbflux.contract.Messages.padded;
import static io.verbflux.contract.Regions.MIB;
import static io.verbflux.contract.Testbed.scaled;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.BoundServer;
import io.verbflux.Envelope;
import io.verbflux.RdmaConnection;
import io.verbflux.contract.Await;
import io.verbflux.contract.ChildJvm;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.Flood;
import io.verbflux.contract.Messages;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.TestbedTest;
import io.verbflux.contract.Variant;
import io.verbflux.core.Codec;
import io.verbflux.core.RdmaRuntime;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import reactor.test.subscriber.TestSubscriber;

/** A party that stalls, freezes or leaves delays no other's messages of up to 64 KiB, and no longer one for ever. */
class StalledPartyTest {
    /** With this timeout, a message that arrives at all has not waited for another party to be ended. */
    private static final Duration NEVER = Duration.ofHours(1);

    private static final Duration SOON = Duration.ofMillis(scaled(1000, 2500));

    /** Longer than the window, which is the narrowest in the guest. */
    private static final int LONG_BYTES = scaled(4 * MIB, MIB / 2);

    private static final int DEPTH = scaled(16, 1);
    private static final Codec<Long> LONG = padded(LONG_BYTES);
    private static final int FROZEN_CONNECTIONS = 12;
    private static final Codec<Long> FRAMES = padded(Messages.FRAME_BYTES);

    /** A peer has no more receive credits than this, so a window that stays this far ahead does not slow it. */
    private static final int MOST_FRAMES_IN_FLIGHT = 64;

    @ContractTest
    void stalledInboxesDelayNoShortMessageToAnotherServer(Testbed bed) {
        RdmaRuntime runtime = runtimeForSixteenLongMessages(bed);
        stallTwoInboxes(bed, runtime, NEVER);

        assertShortMessagesArrive(healthyPair(bed, runtime));
    }

    @ContractTest
    void stalledInboxesHoldUpNoLongMessageToAnotherServerForEver(Testbed bed) {
        RdmaRuntime runtime = runtimeForSixteenLongMessages(bed);
        stallTwoInboxes(bed, runtime, SOON);

        assertArrive(healthyPair(bed, runtime), LONG, 2);
    }

    @ContractTest
    void whatDepartedPeersLeftInStalledInboxesDelaysNoShortMessage(Testbed bed) {
        RdmaRuntime runtime = runtimeForSixteenLongMessages(bed);
        stallTwoInboxes(bed, runtime, NEVER).forEach(RdmaConnection::dispose);

        assertShortMessagesArrive(healthyPair(bed, runtime));
    }

    @ContractTest
    void whatDepartedPeersLeftInStalledInboxesHoldsUpNoLongMessageForEver(Testbed bed) {
        RdmaRuntime runtime = runtimeForSixteenLongMessages(bed);
        stallTwoInboxes(bed, runtime, SOON).forEach(RdmaConnection::dispose);

        assertArrive(healthyPair(bed, runtime), LONG, 2);
    }

    @ContractTest(Coverage.ONCE)
    void aProcessThatFreezesAmidLongMessagesDelaysNoShortMessage(Testbed bed) {
        RdmaRuntime runtime = runtimeForSixteenLongMessages(bed);
        freezeASender(bed, runtime, NEVER);

        assertShortMessagesArrive(healthyPair(bed, runtime));
    }

    /** In the guest, a JVM that has just started can miss a short timeout. */
    @TestbedTest(Coverage.ONCE)
    void aProcessThatFreezesAmidLongMessagesHoldsUpNoLongMessageForEver(Testbed bed) {
        RdmaRuntime runtime = runtimeForSixteenLongMessages(bed);
        freezeASender(bed, runtime, SOON.multipliedBy(2));

        assertArrive(healthyPair(bed, runtime), LONG, 2);
    }

    /** The stalled streams' full windows would take a third of the budget. */
    @ContractTest
    void aHealthyStreamGetsAWideWindowBesideStalledSubscribers(Testbed bed) {
        int stalled = scaled(40, 5);
        RdmaRuntime runtime = bed.runtime(options -> options.maxBufferedBytes(256L * MIB * stalled / 40));
        BoundServer unread = bed.accept(bed.server().runOn(runtime)).bound();
        Flood.awaitStall(bed.connect(unread, stalled).stream()
                .map(peer -> Flood.of(peer, FRAMES))
                .toList());

        // A sender whose loop is not run for 10 ms gives its window back, so it gets a few tries.
        long widest = 0;
        for (int tries = 0; tries < 5 && widest < MOST_FRAMES_IN_FLIGHT; tries++) {
            widest = Math.max(widest, framesAheadOfASubscriberThatStops(healthyPair(bed, runtime)));
        }

        assertThat(widest).isGreaterThanOrEqualTo(MOST_FRAMES_IN_FLIGHT);
    }

    private static long framesAheadOfASubscriberThatStops(Testbed.Pair pair) {
        int taken = scaled(5000, 1000);
        Flood flood = Flood.of(pair.client(), FRAMES);
        assertNumbers(pair.server().receive(FRAMES).take(taken), taken);
        flood.stalled();
        pair.client().dispose();
        return assertNumbersThenLoss(pair.server().receive(FRAMES).map(number -> number - taken));
    }

    private static RdmaRuntime runtimeForSixteenLongMessages(Testbed bed) {
        return bed.runtime(options -> options.maxBufferedBytes(16L * LONG_BYTES));
    }

    /** Each inbox asks for one message while all its peers offer theirs, and then for no more. Returns the peers. */
    private static List<RdmaConnection> stallTwoInboxes(Testbed bed, RdmaRuntime runtime, Duration peerTimeout) {
        List<RdmaConnection> peers = new ArrayList<>();
        for (int i = 0; i < 2; i++) {
            BoundServer server = bed.bind(bed.server()
                    .runOn(runtime)
                    .initiatorDepth(DEPTH)
                    .peerTimeout(peerTimeout)
                    .inbox("stalled"));
            List<RdmaConnection> own = bed.connect(server, 10);
            List<Flood> floods =
                    own.stream().map(peer -> Flood.of(peer, "stalled", LONG)).toList();
            Flood.awaitStall(floods);
            TestSubscriber<Envelope<Long>> subscriber =
                    TestSubscriber.builder().initialRequest(1).build();
            bed.own(subscriber::cancel);
            server.receive("stalled", LONG).subscribe(subscriber);
            Await.until(
                    "the inbox gets a message",
                    () -> !subscriber.getReceivedOnNext().isEmpty());
            Flood.awaitStall(floods);
            peers.addAll(own);
        }
        return peers;
    }

    private static void freezeASender(Testbed bed, RdmaRuntime runtime, Duration peerTimeout) {
        Testbed.Acceptor acceptor = bed.accept(bed.server().runOn(runtime).peerTimeout(peerTimeout));
        ChildJvm sender = bed.own(ChildJvm.start(
                List.of(),
                List.of(ChildJvm.ADD_OPENS, "-Xmx1g"),
                Sender.class,
                bed.variant().name(),
                Integer.toString(acceptor.bound().port())));
        sender.awaitLine("sending");
        List<AtomicLong> counts =
                Stream.generate(AtomicLong::new).limit(FROZEN_CONNECTIONS).toList();
        for (AtomicLong count : counts) {
            bed.own(acceptor.next().receive(LONG).subscribe(message -> count.incrementAndGet(), error -> {}));
        }
        Await.until("every connection delivers", () -> counts.stream().allMatch(count -> count.get() > 0));

        sender.freeze();
        Await.settled(() -> counts.stream().mapToLong(AtomicLong::get).sum());
    }

    private static Testbed.Pair healthyPair(Testbed bed, RdmaRuntime runtime) {
        return bed.pair(server -> server.runOn(runtime).peerTimeout(NEVER), client -> client.peerTimeout(NEVER));
    }

    private static void assertShortMessagesArrive(Testbed.Pair pair) {
        for (int lengthBytes : new int[] {64, 5000, 64 << 10}) {
            assertArrive(pair, padded(lengthBytes), scaled(50, 10));
        }
    }

    private static void assertArrive(Testbed.Pair pair, Codec<Long> codec, int count) {
        CompletableFuture<Void> sent = pair.client().send(numbers(count), codec).toFuture();
        assertNumbers(pair.server().receive(codec).take(count), count);
        Await.result(sent);
    }

    static final class Sender {
        public static void main(String[] arguments) throws IOException {
            Testbed bed = new Testbed(Variant.valueOf(arguments[0]));
            // A first handshake loads classes, which on a busy host takes longer than a short peerTimeout.
            bed.connect(bed.bind(bed.echoServer())).dispose();
            for (int i = 0; i < FROZEN_CONNECTIONS; i++) {
                bed.connect(bed.client(Integer.parseInt(arguments[1])).peerTimeout(NEVER))
                        .send(numbers(10_000), LONG)
                        .subscribe();
            }
            System.out.println("sending");
            ChildJvm.awaitEndOfParent();
        }
    }
}
