package io.verbflux.rsocket;

import static io.verbflux.contract.Await.LIMIT;
import static io.verbflux.contract.Coverage.ONCE;
import static org.assertj.core.api.Assertions.assertThat;

import io.rsocket.Payload;
import io.rsocket.RSocket;
import io.rsocket.SocketAcceptor;
import io.rsocket.core.RSocketConnector;
import io.rsocket.util.DefaultPayload;
import io.verbflux.contract.Await;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.TestbedTest;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.extension.RegisterExtension;
import reactor.core.CoreSubscriber;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;
import reactor.test.StepVerifier;

/** Pacing and the three streams change nothing that a publisher or a responder depends on. */
class DemandTest {
    @RegisterExtension
    final Rig rig = new Rig();

    private RSocket streaming(Testbed bed, Flux<?> values) {
        return rig.connect(
                bed, rig.serve(bed, SocketAcceptor.forRequestStream(request -> values.map(value -> Rig.payload(8)))));
    }

    @TestbedTest(ONCE)
    void aPublisherIsAskedForExactlyWhatThePeerAsksFor(Testbed bed) {
        AtomicLong asked = new AtomicLong();
        RSocket client = streaming(bed, Flux.range(0, 1000).hide().doOnRequest(asked::addAndGet));

        StepVerifier.create(client.requestStream(Rig.payload(1)), 3)
                .expectNextCount(3)
                .thenRequest(100)
                .expectNextCount(100)
                .expectNoEvent(Await.QUIET)
                .thenCancel()
                .verify(LIMIT);

        assertThat(asked).hasValue(103);
    }

    @TestbedTest(ONCE)
    void aBurstIntoASinkThatDropsWithoutDemandArrivesWhole(Testbed bed) {
        Sinks.Many<Integer> sink = Sinks.many().multicast().directBestEffort();
        CompletableFuture<Long> count = streaming(bed, sink.asFlux())
                .requestStream(Rig.payload(1))
                .count()
                .toFuture();
        Await.until("the sink has its subscriber", () -> sink.currentSubscriberCount() == 1);
        Await.pause(Await.QUIET);

        for (int value = 0; value < 5000; value++) {
            sink.tryEmitNext(value).orThrow();
        }
        sink.tryEmitComplete().orThrow();

        assertThat(Await.result(count)).isEqualTo(5000);
    }

    @TestbedTest(ONCE)
    void aFastIntervalBehindASnapshotDoesNotOverflow(Testbed bed) {
        Flux<Long> ticks = Flux.interval(Duration.ofNanos(100_000)).startWith(-2L, -1L);

        Flux<Payload> values = streaming(bed, ticks.take(2000, false)).requestStream(Rig.payload(1));

        assertThat(values.count().block(LIMIT)).isEqualTo(2000);
    }

    /** With demand for its snapshot alone, it would pass for lazy, and be left without any behind a full stream. */
    @TestbedTest(ONCE)
    void aHotPublisherBehindASnapshotGetsAllDemandWhileMemoryIsShort(Testbed bed) {
        QueueBudget budget = new QueueBudget(1 << 20);
        budget.newAccount(cause -> {}).hold(1 << 19);
        AtomicLong asked = new AtomicLong();
        AtomicLong askedAtFirst = new AtomicLong();
        Flux<Payload> values = Flux.just(Rig.payload(8))
                .concatWith(Flux.never())
                .doOnRequest(count -> {
                    askedAtFirst.compareAndSet(0, count);
                    asked.addAndGet(count);
                });
        CloseableServer server = rig.serve(bed, (setup, client) -> {
            client.requestStream(Rig.payload(1)).take(1000).subscribe(null, error -> {});
            return Mono.just(new RSocket() {});
        });

        Rig.connect(
                bed,
                RSocketConnector.create().acceptor(SocketAcceptor.forRequestStream(request -> values)),
                rig.transport(bed.client(server.port())).budget(budget));

        Await.until("it has all demand", () -> asked.get() == 1000);
        assertThat(askedAtFirst).hasValue(2);
    }

    @TestbedTest(ONCE)
    void aBurstThatStartsWhileTheLoopIsStillInTheRequestArrivesWhole(Testbed bed) {
        Sinks.Many<Integer> sink = Sinks.many().multicast().directBestEffort();
        Mono<Integer> startBurst = Mono.fromRunnable(() -> {
            CompletableFuture<Void> unused = Await.onThread(() -> {
                for (int value = 0; value < 100; value++) {
                    sink.tryEmitNext(value);
                }
                sink.tryEmitComplete();
            });
            for (long endNs = System.nanoTime() + 30_000_000; System.nanoTime() - endNs < 0; ) {
                Thread.onSpinWait();
            }
        });
        Flux<Integer> values = new Flux<>() {
            @Override
            public void subscribe(CoreSubscriber<? super Integer> actual) {
                sink.asFlux().subscribe(actual);
                startBurst.subscribe();
            }
        };

        assertThat(streaming(bed, values).requestStream(Rig.payload(1)).count().block(LIMIT))
                .isEqualTo(100);
    }

    @TestbedTest(ONCE)
    void aPublisherMayCallOnSubscribeLater(Testbed bed) {
        Flux<Integer> late = new Flux<>() {
            @Override
            public void subscribe(CoreSubscriber<? super Integer> actual) {
                Mono.delay(Await.QUIET).subscribe(tick -> Flux.range(0, 100).subscribe(actual));
            }
        };

        assertThat(streaming(bed, late).requestStream(Rig.payload(1)).count().block(LIMIT))
                .isEqualTo(100);
    }

    @TestbedTest(ONCE)
    void aRequestOvertakesNeitherALongSetupNorPushedMetadata(Testbed bed) {
        List<String> seen = new CopyOnWriteArrayList<>();
        CloseableServer server = rig.serve(bed, SocketAcceptor.with(new RSocket() {
            @Override
            public Mono<Void> metadataPush(Payload metadata) {
                return Mono.fromRunnable(() -> seen.add("metadata"));
            }

            @Override
            public Mono<Payload> requestResponse(Payload request) {
                seen.add("request");
                return Mono.just(request);
            }
        }));
        RSocket client = Rig.connect(
                bed,
                RSocketConnector.create().setupPayload(Rig.payload(1 << 20)),
                rig.transport(bed.client(server.port())));

        client.metadataPush(DefaultPayload.create(new byte[0], new byte[1 << 20]))
                .then(client.requestResponse(Rig.payload(1)))
                .block(LIMIT);

        assertThat(seen).containsExactly("metadata", "request");
    }
}
