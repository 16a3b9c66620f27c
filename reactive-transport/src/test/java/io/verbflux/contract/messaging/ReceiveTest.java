package io.verbflux.contract.messaging;

import static io.verbflux.contract.Failures.assertFails;
import static io.verbflux.contract.Messages.assertNumbers;
import static io.verbflux.contract.Messages.assertNumbersThenLoss;
import static io.verbflux.contract.Messages.numbers;
import static io.verbflux.contract.Messages.padded;
import static io.verbflux.contract.Testbed.scaled;
import static io.verbflux.core.Codecs.int64;
import static io.verbflux.core.Codecs.utf8;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.contract.Await;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.Flood;
import io.verbflux.contract.Messages;
import io.verbflux.contract.Testbed;
import io.verbflux.core.Codec;
import io.verbflux.core.ConnectionLostException;
import io.verbflux.core.Decoder;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.agrona.DirectBuffer;
import org.agrona.concurrent.UnsafeBuffer;
import reactor.core.Disposable;
import reactor.core.publisher.Flux;
import reactor.test.StepVerifier;

class ReceiveTest {
    @ContractTest
    void decodeRunsOnlyOnDemand(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        AtomicInteger decoded = new AtomicInteger();
        Decoder<Long> counting = (in, offset, length) -> {
            decoded.incrementAndGet();
            return int64().decode(in, offset, length);
        };

        StepVerifier.create(pair.server().receive(counting), 0)
                .then(() -> Await.completion(pair.client()
                        .send(numbers(10), int64())
                        .then(pair.client().completeSending())))
                .then(() -> Await.stays("nothing is decoded", () -> decoded.get() == 0))
                .thenRequest(3)
                .expectNext(0L, 1L, 2L)
                .then(() -> Await.stays("three are decoded", () -> decoded.get() == 3))
                .thenRequest(7)
                .expectNextCount(7)
                .verifyComplete();
        assertThat(decoded).hasValue(10);
    }

    @ContractTest(Coverage.DEVICES)
    void theInputStaysValidForAFlyweightUntilOnNextReturns(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        UnsafeBuffer flyweight = new UnsafeBuffer();
        Decoder<DirectBuffer> wrapping = (in, offset, length) -> {
            flyweight.wrap(in, offset, length);
            return flyweight;
        };

        for (int lengthBytes : new int[] {64, Messages.FRAME_BYTES, 20_000}) {
            Codec<Long> codec = padded(lengthBytes);
            int count = scaled(300, 40);
            CompletableFuture<Void> sent =
                    pair.client().send(numbers(count), codec).toFuture();
            Flux<Long> received = pair.server().receive(wrapping).take(count).map(view -> {
                // Gives the sender and the device time to overwrite a buffer that was reposted too early.
                LockSupport.parkNanos(20_000);
                return codec.decode(view, 0, view.capacity());
            });
            assertNumbers(received, count);
            Await.result(sent);
        }
    }

    @ContractTest
    void aSecondSubscriberFailsAndTheFirstCarriesOn(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        CompletableFuture<List<Long>> first =
                pair.server().receive(int64()).collectList().toFuture();

        assertFails(pair.server().receive(int64()), IllegalStateException.class);
        assertFails(pair.server().receive(utf8()), IllegalStateException.class);

        Await.completion(
                pair.client().send(numbers(3), int64()).then(pair.client().completeSending()));
        assertThat(Await.result(first)).containsExactly(0L, 1L, 2L);
    }

    @ContractTest(Coverage.DEVICES)
    void cancellingLeavesTheOtherMessagesToTheNextSubscriber(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        int rounds = scaled(300, 40);
        CompletableFuture<Void> sent =
                pair.client().send(numbers(rounds * 7L), int64()).toFuture();

        // Unbounded demand, so that only the cancellation stops each subscriber.
        assertNumbers(pair.server().receive(int64()).take(7, false).repeat(rounds - 1), rounds * 7L);
        Await.result(sent);
    }

    @ContractTest
    void aNewSubscriberMayFollowACancellationFromAnotherThreadAtOnce(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        int count = scaled(20_000, 2000);
        Queue<Long> seen = new ConcurrentLinkedQueue<>();
        List<Throwable> errors = new CopyOnWriteArrayList<>();
        Flux<Long> recorded = pair.server().receive(int64()).doOnNext(seen::add);
        CompletableFuture<Void> sent = pair.client()
                .send(numbers(count), int64())
                .then(pair.client().completeSending())
                .toFuture();

        for (int round = 0; round < scaled(200, 30); round++) {
            Disposable subscription = recorded.subscribe(null, errors::add);
            LockSupport.parkNanos(round * 500L);
            subscription.dispose();
        }
        Await.completion(recorded.then());

        Await.result(sent);
        assertThat(errors).isEmpty();
        assertNumbers(Flux.fromIterable(seen), count);
    }

    @ContractTest
    void theEndWaitsBehindUnreadMessagesButNeedsNoDemand(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        Await.completion(
                pair.client().send(numbers(2), int64()).then(pair.client().completeSending()));

        StepVerifier.create(pair.server().receive(int64()), 1)
                .expectNext(0L)
                .expectNoEvent(Await.QUIET)
                .thenRequest(1)
                .expectNext(1L)
                .verifyComplete();
        StepVerifier.create(pair.server().receive(int64()), 0).verifyComplete();
    }

    @ContractTest(Coverage.DEVICES)
    void anAbruptEndIsAnErrorAfterTheMessagesThatArrived(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        Await.completion(pair.client().send(numbers(20), int64()));

        pair.client().dispose();
        Await.completion(pair.server().onDispose());

        assertThat(assertNumbersThenLoss(pair.server().receive(int64()))).isEqualTo(20);
        assertFails(pair.server().receive(int64()), ConnectionLostException.class);
    }

    @ContractTest(Coverage.DEVICES)
    void afterAFailureThePeerHasAPrefixOfWholeMessages(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        Codec<Long> codec = padded(10_000);
        Flood flood = Flood.of(pair.client(), codec);

        long received = assertNumbersThenLoss(pair.server().receive(codec).doOnNext(number -> {
            if (number == 50) {
                pair.client().dispose();
            }
        }));

        flood.assertCutShort();
        assertThat(received).isBetween(51L, flood.emitted());
    }
}
