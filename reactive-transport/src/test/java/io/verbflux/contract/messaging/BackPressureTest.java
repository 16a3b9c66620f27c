package io.verbflux.contract.messaging;

import static io.verbflux.contract.Messages.assertNumbers;
import static io.verbflux.contract.Messages.numbers;
import static io.verbflux.contract.Messages.padded;
import static io.verbflux.contract.Testbed.scaled;
import static io.verbflux.core.Codecs.int64;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.RdmaConnection;
import io.verbflux.contract.Await;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.Flood;
import io.verbflux.contract.Messages;
import io.verbflux.contract.Testbed;
import io.verbflux.core.Codec;
import io.verbflux.core.Negotiated;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import reactor.core.publisher.Mono;
import reactor.test.StepVerifier;
import reactor.test.subscriber.TestSubscriber;

class BackPressureTest {
    private static final int BATCH_VALUES = 256;

    /** A batch is about 1 MiB, and doubles on its way there. */
    private static final int BATCH_BYTES = 2 << 20;

    @ContractTest(Coverage.DEVICES)
    void aPublisherOfFullFramesStopsWithinWindowAndBatchAndResumes(Testbed bed) {
        assertStopsAndResumes(bed.narrowPair(), Messages.FRAME_BYTES);
    }

    @ContractTest
    void aPublisherOfSmallMessagesStopsWithinWindowAndBatchAndResumes(Testbed bed) {
        assertStopsAndResumes(bed.narrowPair(), 64);
    }

    @ContractTest
    void aPublisherOfLargeMessagesStopsWithinWindowAndBatchAndResumes(Testbed bed) {
        assertStopsAndResumes(bed.narrowPair(), 100_000);
    }

    @ContractTest
    void theDefaultWindowHoldsAPublisherBackToo(Testbed bed) {
        assertStopsAndResumes(bed.pair(), Messages.FRAME_BYTES);
    }

    @ContractTest
    void aSendFirstAsksForOneValueAndNeverForMoreThanABatch(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        List<Long> requests = new CopyOnWriteArrayList<>();
        CompletableFuture<Void> sent = pair.client()
                .send(numbers(5000).doOnRequest(requests::add), int64())
                .toFuture();

        assertNumbers(pair.server().receive(int64()).take(5000), 5000);

        Await.result(sent);
        assertThat(requests).startsWith(1L).allMatch(request -> request <= BATCH_VALUES);
    }

    @ContractTest
    void thePublisherFollowsASubscriberThatAsksNowAndThen(Testbed bed) {
        Testbed.Pair pair = bed.narrowPair();
        Codec<Long> codec = padded(Messages.FRAME_BYTES);
        long allowed = maxAhead(pair.client().negotiated(), Messages.FRAME_BYTES);
        Flood flood = Flood.of(pair.client(), codec);
        TestSubscriber<Long> subscriber =
                TestSubscriber.builder().initialRequest(0).build();
        Messages.inOrder(pair.server().receive(codec)).subscribe(subscriber);

        long asked = 0;
        for (int step : new int[] {1, 30, 400}) {
            subscriber.request(step);
            asked += step;
            long expected = asked;
            Await.until(
                    "the demand is met", () -> subscriber.getReceivedOnNext().size() >= expected);
            assertThat(flood.stalled().requested()).isLessThanOrEqualTo(asked + allowed);
            assertThat(subscriber.getReceivedOnNext()).hasSize((int) asked);
        }
    }

    @ContractTest(Coverage.DEVICES)
    void stalledConnectionsHoldUpNeitherOthersNorTheOtherDirection(Testbed bed) {
        Testbed.Acceptor acceptor = bed.accept(bed.server());
        Codec<Long> codec = padded(Messages.FRAME_BYTES);
        RdmaConnection stalled = bed.connect(bed.client(acceptor.bound()).initiatorDepth(1));
        RdmaConnection stalledAtServer = acceptor.next();
        Flood.of(stalled, codec).stalled();
        RdmaConnection other = bed.connect(acceptor.bound());
        int count = scaled(2000, 200);

        CompletableFuture<Void> sent = Mono.when(
                        other.send(numbers(count), codec), stalledAtServer.send(numbers(count), codec))
                .toFuture();

        assertNumbers(acceptor.next().receive(codec).take(count), count);
        assertNumbers(stalled.receive(codec).take(count), count);
        Await.result(sent);
    }

    @ContractTest
    void aSubscriberMayStallForLongerThanPeerTimeoutInMidMessage(Testbed bed) {
        Duration timeout = Duration.ofMillis(scaled(1000, 2500));
        Testbed.Pair pair = bed.pair(
                server -> server.peerTimeout(timeout),
                client -> client.peerTimeout(timeout).initiatorDepth(1));
        Codec<Long> codec = padded(600_000);
        CompletableFuture<Void> sent = pair.client().send(numbers(2), codec).toFuture();

        StepVerifier.create(pair.server().receive(codec).take(2), 0)
                .expectSubscription()
                .expectNoEvent(timeout.multipliedBy(3).dividedBy(2))
                .thenRequest(2)
                .expectNext(0L, 1L)
                .verifyComplete();
        Await.result(sent);
    }

    private static void assertStopsAndResumes(Testbed.Pair pair, int lengthBytes) {
        Codec<Long> codec = padded(lengthBytes);
        long allowed = maxAhead(pair.client().negotiated(), lengthBytes);

        Flood flood = Flood.of(pair.client(), codec).stalled();

        assertThat(flood.requested()).isLessThanOrEqualTo(allowed);
        assertThat(flood.outcome()).isNotDone();
        assertNumbers(pair.server().receive(codec).take(allowed + 10), allowed + 10);
    }

    /** The most messages that a full window and one batch can hold. */
    private static long maxAhead(Negotiated negotiated, int lengthBytes) {
        long perFrame = negotiated.bufferBytes() / lengthBytes;
        long inWindow = perFrame > 0
                ? negotiated.sendWindow() * perFrame
                : (long) negotiated.sendWindow() * negotiated.bufferBytes() / lengthBytes + 1;
        return inWindow + Math.min(BATCH_VALUES, BATCH_BYTES / lengthBytes);
    }
}
