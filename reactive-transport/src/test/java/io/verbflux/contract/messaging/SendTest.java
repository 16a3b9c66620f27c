package io.verbflux.contract.messaging;

import static io.verbflux.contract.Failures.assertFails;
import static io.verbflux.contract.Messages.assertCarriesMessages;
import static io.verbflux.contract.Messages.assertNumbers;
import static io.verbflux.contract.Messages.numbers;
import static io.verbflux.contract.Testbed.scaled;
import static io.verbflux.core.Codecs.bytes;
import static io.verbflux.core.Codecs.int64;
import static io.verbflux.core.Codecs.utf8;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.contract.Await;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.Encoders;
import io.verbflux.contract.Messages;
import io.verbflux.contract.Testbed;
import io.verbflux.core.ConnectionLostException;
import io.verbflux.core.ResourceLimitException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import reactor.core.Disposable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;
import reactor.test.StepVerifier;
import reactor.test.publisher.TestPublisher;

class SendTest {
    @ContractTest(Coverage.DEVICES)
    void messagesFlowInOrderInBothDirectionsAtOnce(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        int count = scaled(100_000, 5000);
        CompletableFuture<Void> sent = Mono.when(
                        pair.client()
                                .send(numbers(count), int64())
                                .then(pair.client().completeSending()),
                        pair.server()
                                .send(numbers(count), int64())
                                .then(pair.server().completeSending()))
                .toFuture();

        StepVerifier.create(Flux.merge(
                        Messages.inOrder(pair.server().receive(int64())).count(),
                        Messages.inOrder(pair.client().receive(int64())).count()))
                .expectNext((long) count, (long) count)
                .verifyComplete();
        Await.result(sent);
    }

    @ContractTest(Coverage.DEVICES)
    void aSendCompletesOnceThePeerHoldsItsMessagesThoughNobodyReadsThem(Testbed bed) {
        Testbed.Pair pair = bed.pair();

        Await.completion(pair.client().send(numbers(3), int64()));

        assertNumbers(pair.server().receive(int64()).take(3), 3);
    }

    @ContractTest
    void anEmptyPublisherSendsNothing(Testbed bed) {
        Testbed.Pair pair = bed.pair();

        Await.completion(pair.client().send(Flux.<String>empty(), utf8()));

        assertCarriesMessages(pair.client(), pair.server());
    }

    @ContractTest
    void eachSubscriptionSendsAgain(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        Mono<Void> send = pair.client().send(numbers(2), int64());

        Await.completion(send.then(send).then(pair.client().completeSending()));

        StepVerifier.create(pair.server().receive(int64()))
                .expectNext(0L, 1L, 0L, 1L)
                .verifyComplete();
    }

    @ContractTest
    void aLoneMessageLeavesWhileItsPublisherStaysOpen(Testbed bed) {
        Testbed.Pair pair = bed.pair();

        bed.own(pair.client().send(numbers(1).concatWith(Mono.never()), int64()).subscribe(null, error -> {}));

        assertNumbers(pair.server().receive(int64()).take(1), 1);
    }

    @ContractTest
    void encodeRunsOnceInsideOnNextOnTheEmittingThread(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        List<Thread> encodedOn = new CopyOnWriteArrayList<>();
        TestPublisher<Long> source = TestPublisher.create();
        CompletableFuture<Void> sent = pair.client()
                .send(source, Encoders.observed(int64(), value -> encodedOn.add(Thread.currentThread())))
                .toFuture();

        for (int emitted = 0; emitted < 20; emitted++) {
            Await.untilAsserted(() -> source.assertMinRequested(1));
            source.next((long) emitted);
            assertThat(encodedOn).hasSize(emitted + 1);
        }
        source.complete();

        Await.result(sent);
        assertNumbers(pair.server().receive(int64()).take(20), 20);
        assertThat(encodedOn).hasSize(20).containsOnly(Thread.currentThread());
    }

    @ContractTest
    void aValueMayBeAFlyweightThatIsReusedWhileThePeerStalls(Testbed bed) {
        Testbed.Pair pair = bed.narrowPair();
        byte[] flyweight = new byte[Messages.FRAME_BYTES];
        AtomicLong emitted = new AtomicLong();
        Flux<byte[]> source = numbers(600).map(number -> {
            ByteBuffer.wrap(flyweight).putLong(number);
            emitted.incrementAndGet();
            return flyweight;
        });
        CompletableFuture<Void> sent = pair.client().send(source, bytes()).toFuture();
        Await.settled(emitted::get);

        assertNumbers(
                pair.server()
                        .receive(bytes())
                        .map(message -> ByteBuffer.wrap(message).getLong())
                        .take(600),
                600);
        Await.result(sent);
    }

    @ContractTest
    void anErrorOfThePublisherFailsThatSendAlone(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        RuntimeException failure = new ArithmeticException("from the publisher");
        Sinks.Many<Long> other = Sinks.many().unicast().onBackpressureBuffer();
        CompletableFuture<Void> otherSent =
                pair.client().send(other.asFlux(), int64()).toFuture();

        StepVerifier.create(pair.client().send(numbers(3).concatWith(Mono.error(failure)), int64()))
                .verifyErrorMatches(failure::equals);
        other.tryEmitNext(3L).orThrow();
        other.tryEmitComplete().orThrow();

        Await.result(otherSent);
        assertNumbers(pair.server().receive(int64()).take(4), 4);
    }

    @ContractTest
    void cancellingASendCancelsItsPublisherAndKeepsTheConnection(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        TestPublisher<String> source = TestPublisher.create();
        Disposable send = pair.client().send(source, utf8()).subscribe();
        Await.untilAsserted(() -> source.assertMinRequested(1));

        send.dispose();

        Await.untilAsserted(source::assertCancelled);
        assertCarriesMessages(pair.client(), pair.server());
    }

    @ContractTest
    void thePublisherSeesTheSubscribersContext(Testbed bed) {
        Testbed.Pair pair = bed.pair();

        Await.completion(pair.client()
                .send(Mono.deferContextual(context -> Mono.just(context.<String>get("trace"))), utf8())
                .contextWrite(context -> context.put("trace", "t-17")));

        StepVerifier.create(pair.server().receive(utf8()).take(1))
                .expectNext("t-17")
                .verifyComplete();
    }

    @ContractTest
    void anOversizeValueAndThoseBehindItGoToTheDiscardHook(Testbed bed) {
        Testbed.Pair pair = bed.pair(server -> server, client -> client.maxMessageBytes(1000));
        String oversize = "x".repeat(1001);
        List<String> discarded = new CopyOnWriteArrayList<>();

        assertFails(
                pair.client()
                        .send(Flux.fromIterable(List.of("sent", oversize, "behind")), utf8())
                        .doOnDiscard(String.class, discarded::add),
                ResourceLimitException.class);

        Await.untilAsserted(
                () -> assertThat(discarded).contains(oversize, "behind").doesNotContain("sent"));
    }

    @ContractTest
    void aValueEmittedAfterTheEndGoesToTheDiscardHook(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        TestPublisher<Long> source = TestPublisher.createNoncompliant(TestPublisher.Violation.DEFER_CANCELLATION);
        List<Long> encoded = new CopyOnWriteArrayList<>();
        List<Long> discarded = new CopyOnWriteArrayList<>();
        CompletableFuture<Void> sent = pair.client()
                .send(source, Encoders.observed(int64(), encoded::add))
                .doOnDiscard(Long.class, discarded::add)
                .toFuture();
        Await.untilAsserted(() -> source.assertMinRequested(1));

        pair.client().dispose();
        assertThat(Await.failure(sent)).isInstanceOf(ConnectionLostException.class);
        source.next(7L);

        assertThat(encoded).isEmpty();
        assertThat(discarded).containsExactly(7L);
    }
}
