package io.verbflux.contract.ending;

import static io.verbflux.contract.Failures.assertFails;
import static io.verbflux.contract.Messages.assertNumbers;
import static io.verbflux.contract.Messages.assertNumbersThenLoss;
import static io.verbflux.contract.Messages.numbers;
import static io.verbflux.contract.Testbed.scaled;
import static io.verbflux.core.Codecs.int64;
import static io.verbflux.core.Codecs.utf8;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.BoundServer;
import io.verbflux.RdmaConnection;
import io.verbflux.contract.Await;
import io.verbflux.contract.Clocks;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.ExpectedWarnings;
import io.verbflux.contract.LogCapture;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.TestbedTest;
import io.verbflux.core.ConnectionLostException;
import io.verbflux.core.RdmaException;
import io.verbflux.core.internal.runtime.Engine;
import java.util.Locale;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.test.StepVerifier;
import reactor.util.retry.Retry;

@ExpectedWarnings("the handler for")
class HandlerTest {
    @ContractTest(Coverage.DEVICES)
    void aHandlerAnswersEachMessage(Testbed bed) {
        BoundServer server = bed.own(bed.server()
                .handle(peer -> peer.send(peer.receive(utf8()).map(text -> text.toUpperCase(Locale.ROOT)), utf8()))
                .bindNow());
        RdmaConnection connection = bed.own(bed.client(server).connectNow());

        Await.completion(connection.send(Flux.just("a", "b"), utf8()));

        StepVerifier.create(connection.receive(utf8()).take(2))
                .expectNext("A", "B")
                .verifyComplete();
        assertThat(connection.negotiated().provider()).isEqualTo(Testbed.provider());
        assertThat(connection.negotiated().transport()).isEqualTo(bed.variant().transport());
        assertThat(connection.device().provider()).isEqualTo(Testbed.provider());
    }

    @ContractTest(Coverage.DEVICES)
    void aHandlerThatCompletesEndsItsConnectionGracefully(Testbed bed) {
        BoundServer server = bed.bind(bed.server().handle(peer -> peer.send(numbers(1000), int64())));
        RdmaConnection connection = bed.connect(server);

        assertNumbers(connection.receive(int64()), 1000);
        Await.completion(connection.onDispose());
    }

    @ContractTest
    void aHandlerThatCompletesAtOnceStillLetsTheClientConnect(Testbed bed) {
        BoundServer server = bed.bind(bed.server().handle(peer -> Mono.empty()));

        for (int round = 0; round < scaled(20, 3); round++) {
            StepVerifier.create(bed.connect(server).receive(int64())).verifyComplete();
        }
    }

    @ContractTest
    void aHandlerThatWaitsForTheEndLosesNoMessageThatArrived(Testbed bed) {
        CompletableFuture<RdmaConnection> accepted = new CompletableFuture<>();
        BoundServer server = bed.bind(bed.server().peerTimeout(Await.LIMIT).handle(peer -> {
            accepted.complete(peer);
            return peer.onDispose();
        }));
        RdmaConnection client = bed.connect(server);
        Await.completion(client.send(numbers(100), int64()).then(client.disposeGracefully()));
        Await.completion(Await.result(accepted).onDispose());

        assertNumbers(Await.result(accepted).receive(int64()), 100);
    }

    @TestbedTest(Coverage.ONCE)
    void messagesThatNobodyTakesAfterTheHandlerFreeTheirPlace(Testbed bed) {
        BoundServer server = bed.bind(bed.server().peerTimeout(Clocks.TIMEOUT).handle(RdmaConnection::onDispose));
        RdmaConnection client = bed.connect(server);
        Await.completion(client.send(numbers(100), int64()));
        assertThat(Engine.of(bed.serverRuntime()).bufferedBytes()).isPositive();

        Await.completion(client.disposeGracefully());

        Clocks.advanceUntil(
                bed.serverRuntime(),
                "the budget is free",
                () -> Engine.of(bed.serverRuntime()).bufferedBytes() == 0);
    }

    @ContractTest
    void aHandlerThatFailsIsLoggedAndThePeerGetsAnError(Testbed bed) {
        RuntimeException failure = new IllegalStateException("this handler fails on purpose");
        BoundServer server = bed.bind(
                bed.server().handle(peer -> peer.send(numbers(3), int64()).then(Mono.error(failure))));

        try (LogCapture log = new LogCapture()) {
            assertThat(assertNumbersThenLoss(bed.connect(server).receive(int64())))
                    .isEqualTo(3);
            Await.until("the failure is logged", () -> log.hasWarningWith(failure));
        }
    }

    @ContractTest
    void aHandlerThatThrowsCostsOnlyItsOwnConnection(Testbed bed) {
        AtomicInteger calls = new AtomicInteger();
        BoundServer server = bed.bind(bed.server().handle(peer -> {
            if (calls.incrementAndGet() == 1) {
                throw new IllegalStateException("this handler throws on purpose");
            }
            return peer.send(numbers(3), int64());
        }));

        assertFails(
                bed.client(server).connect().flatMapMany(first -> bed.own(first).receive(int64())),
                RdmaException.class);
        assertNumbers(bed.connect(server).receive(int64()), 3);
        assertThat(calls).hasValue(2);
    }

    @ContractTest
    void aClientReconnectsWithUsingWhenAndRetry(Testbed bed) {
        AtomicInteger attempts = new AtomicInteger();
        BoundServer server = bed.bind(bed.server()
                .handle(peer -> attempts.incrementAndGet() < 3
                        ? peer.send(numbers(1), int64()).doOnTerminate(peer::dispose)
                        : peer.send(numbers(3), int64())));

        StepVerifier.create(Flux.usingWhen(
                                bed.client(server).connect(),
                                connection -> connection.receive(int64()),
                                RdmaConnection::disposeGracefully)
                        .retryWhen(Retry.max(2).filter(ConnectionLostException.class::isInstance)))
                .expectNext(0L, 0L, 0L, 1L, 2L)
                .verifyComplete();
    }
}
