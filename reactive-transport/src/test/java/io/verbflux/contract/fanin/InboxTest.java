package io.verbflux.contract.fanin;

import static io.verbflux.contract.Await.LIMIT;
import static io.verbflux.contract.Failures.assertConnectFails;
import static io.verbflux.contract.Failures.assertFails;
import static io.verbflux.contract.Messages.assertCarriesMessages;
import static io.verbflux.contract.Messages.assertNumbers;
import static io.verbflux.contract.Messages.numbers;
import static io.verbflux.contract.Messages.padded;
import static io.verbflux.core.Codecs.int64;
import static io.verbflux.core.Codecs.utf8;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.BoundServer;
import io.verbflux.Envelope;
import io.verbflux.RdmaConnection;
import io.verbflux.RdmaServer;
import io.verbflux.contract.Await;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.ExpectedWarnings;
import io.verbflux.contract.Flood;
import io.verbflux.contract.Resources;
import io.verbflux.contract.Testbed;
import io.verbflux.core.Codec;
import io.verbflux.core.ConnectFailedException.Reason;
import io.verbflux.core.ConnectionLostException;
import io.verbflux.core.Resource;
import io.verbflux.core.internal.runtime.Engine;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import reactor.core.Disposable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.test.StepVerifier;

@ExpectedWarnings({"at its maxConnections", "a decoder failed"})
class InboxTest {
    @ContractTest(Coverage.DEVICES)
    void eachInboxAndTheHandlerGetTheirOwnMessages(Testbed bed) {
        Testbed.Pair pair = bed.pair(server -> server.inbox("orders").inbox("audit"), client -> client);

        Await.completion(Mono.when(
                pair.client().sendTo("orders", Flux.just("o1", "o2"), utf8()),
                pair.client().sendTo("audit", Flux.just("a1"), utf8()),
                pair.client().send(Flux.just("direct"), utf8())));

        StepVerifier.create(pair.bound().receive("audit", utf8()).take(1))
                .assertNext(envelope -> {
                    assertThat(envelope.value()).isEqualTo("a1");
                    assertThat(envelope.connection()).isEqualTo(pair.server());
                })
                .verifyComplete();
        StepVerifier.create(pair.bound()
                        .receive("orders", utf8())
                        .map(Envelope::value)
                        .take(2))
                .expectNext("o1", "o2")
                .verifyComplete();
        StepVerifier.create(pair.server().receive(utf8()).take(1))
                .expectNext("direct")
                .verifyComplete();
    }

    @ContractTest
    void aServerWithoutAHandlerKeepsEachConnectionForReplies(Testbed bed) {
        BoundServer server = bed.bind(bed.server().inbox("requests"));
        bed.own(server.receive("requests", int64())
                .flatMap(request -> request.connection().send(Mono.just(request.value() + 100), int64()))
                .subscribe(null, error -> {}));
        List<RdmaConnection> clients = bed.connect(server, 3);

        for (long peer = 0; peer < clients.size(); peer++) {
            RdmaConnection client = clients.get((int) peer);
            StepVerifier.create(client.sendTo("requests", Mono.just(peer), int64())
                            .thenMany(client.receive(int64()).take(1)))
                    .expectNext(peer + 100)
                    .verifyComplete();
        }
        Await.stays("the connections stay open", () -> clients.stream().noneMatch(RdmaConnection::isDisposed));
    }

    @ContractTest
    void anUnknownInboxFailsThatSendAndListsTheInboxes(Testbed bed) {
        BoundServer server = bed.bind(bed.server().inbox("orders").inbox("audit"));
        RdmaConnection client = bed.connect(server);

        assertFails(
                client.sendTo("oders", numbers(1), int64()),
                IllegalArgumentException.class,
                "oders",
                "orders",
                "audit");
        assertFails(
                Flux.defer(() -> server.receive("adit", int64())),
                IllegalArgumentException.class,
                "adit",
                "orders",
                "audit");

        Await.completion(client.sendTo("orders", numbers(1), int64()));
        assertNumbers(values(server, "orders").take(1), 1);
    }

    @ContractTest
    void aPeerWithoutInboxesHasNoneToSendTo(Testbed bed) {
        Testbed.Pair pair = bed.pair();

        assertFails(pair.client().sendTo("orders", numbers(1), int64()), IllegalArgumentException.class, "orders");
        assertFails(pair.server().sendTo("orders", numbers(1), int64()), IllegalArgumentException.class, "orders");
        assertCarriesMessages(pair.client(), pair.server());
    }

    @ContractTest
    void namesThatDoNotFitThePrivateDataAreStillKnownToClients(Testbed bed) {
        List<String> names = IntStream.range(0, 8)
                .mapToObj(index -> "telemetry.r\u00e9gion.europe.rack-" + index)
                .toList();
        RdmaServer builder = bed.server();
        for (String name : names) {
            builder = builder.inbox(name);
        }
        BoundServer server = bed.bind(builder);
        RdmaConnection client = bed.connect(server);

        names.forEach(name -> Await.completion(client.sendTo(name, Mono.just(name), utf8())));

        names.forEach(name -> StepVerifier.create(
                        server.receive(name, utf8()).map(Envelope::value).take(1))
                .expectNext(name)
                .verifyComplete());
    }

    @ContractTest(Coverage.DEVICES)
    void messagesOutliveTheirConnectionHoweverItEnds(Testbed bed) {
        BoundServer server = bed.bind(bed.server().inbox("orders"));
        Await.completion(Mono.usingWhen(
                bed.client(server).connect(),
                client -> client.sendTo("orders", numbers(10), int64()),
                RdmaConnection::disposeGracefully));
        RdmaConnection abrupt = bed.connect(server);
        Await.completion(abrupt.sendTo("orders", numbers(10), int64()));
        abrupt.dispose();
        Await.until(
                "both connections are gone",
                () -> Resources.of(bed.serverRuntime(), Resource.Kind.QUEUE_PAIR)
                        .isEmpty());

        List<Envelope<Long>> received =
                server.receive("orders", int64()).take(20).collectList().block(LIMIT);

        assertThat(received.stream().collect(Collectors.groupingBy(Envelope::connection)))
                .hasSize(2)
                .allSatisfy((peer, envelopes) ->
                        assertNumbers(Flux.fromIterable(envelopes).map(Envelope::value), 10));
    }

    @ContractTest
    void aClosedConnectionKeepsItsPlaceUntilItsMessagesAreTaken(Testbed bed) {
        BoundServer server = bed.bind(bed.server().inbox("orders").maxConnections(1));
        RdmaConnection first = bed.connect(server);
        Await.completion(first.sendTo("orders", numbers(3), int64()).then(first.disposeGracefully()));
        Await.until(
                "the connection is gone",
                () -> Resources.of(bed.serverRuntime(), Resource.Kind.QUEUE_PAIR)
                        .isEmpty());

        assertConnectFails(bed.client(server), Reason.OVERLOADED);
        assertNumbers(values(server, "orders").take(3), 3);

        Await.untilAsserted(() -> bed.connect(server));
    }

    @ContractTest
    void anInboxHasOneSubscriberAtATimeAndCancellingOnlyDetaches(Testbed bed) {
        BoundServer server = bed.bind(bed.server().inbox("orders"));
        Disposable first = server.receive("orders", int64()).subscribe();
        assertFails(server.receive("orders", int64()), IllegalStateException.class);
        first.dispose();

        CompletableFuture<Void> sent =
                bed.connect(server).sendTo("orders", numbers(140), int64()).toFuture();

        assertNumbers(values(server, "orders").take(7, false).repeat(19), 140);
        Await.result(sent);
    }

    @ContractTest
    void anInboxDecodesOnlyOnDemand(Testbed bed) {
        BoundServer server = bed.bind(bed.server().inbox("orders"));
        AtomicInteger decoded = new AtomicInteger();
        bed.connect(server, 2).forEach(client -> Await.completion(client.sendTo("orders", numbers(10), int64())));

        StepVerifier.create(server.receive("orders", (in, offset, length) -> decoded.incrementAndGet()), 3)
                .expectNextCount(3)
                .expectNoEvent(Await.QUIET)
                .thenCancel()
                .verify();

        assertThat(decoded).hasValue(3);
    }

    @ContractTest
    void aMessageThatTheDecoderRejectsEndsThatPeerAndNotTheInbox(Testbed bed) {
        BoundServer server = bed.bind(bed.server().inbox("orders"));
        CompletableFuture<List<Long>> received = server.receive("orders", padded(16))
                .map(Envelope::value)
                .take(3)
                .collectList()
                .toFuture();
        RdmaConnection good = bed.connect(server);
        RdmaConnection bad = bed.connect(server);
        Await.completion(bad.sendTo("orders", Mono.just(1L), padded(16)));

        // The send races with the end of its connection, so either outcome is right.
        Await.completion(
                bad.sendTo("orders", Mono.just("short"), utf8()).onErrorComplete(ConnectionLostException.class));

        assertFails(bad.receive(int64()), ConnectionLostException.class);
        Await.completion(good.sendTo("orders", Flux.just(2L, 3L), padded(16)));
        assertThat(Await.result(received)).containsExactly(1L, 2L, 3L);
    }

    @ContractTest
    void aPeerThatFailsInMidMessageLeavesTheInboxFlowing(Testbed bed) {
        BoundServer server = bed.bind(bed.server().inbox("orders"));
        RdmaConnection failing = bed.connect(bed.client(server).initiatorDepth(1));
        Flood flood = Flood.of(failing, "orders", padded(1 << 20)).stalled();

        failing.dispose();
        flood.assertCutShort();
        RdmaConnection sound = bed.connect(server);
        Await.completion(sound.sendTo("orders", numbers(3), int64()).then(sound.disposeGracefully()));

        assertNumbers(values(server, "orders").take(3), 3);
        Await.until(
                "the fragments are dropped",
                () -> Engine.of(bed.serverRuntime()).bufferedBytes() == 0);
    }

    @ContractTest
    void aLongMessageInADisposedServersInboxLeavesTheBudgetAndCanStillBeTaken(Testbed bed) {
        BoundServer server = bed.bind(bed.server().inbox("orders").inbox("stop"));
        RdmaConnection client = bed.connect(server);
        Codec<Long> codec = padded(200_000);
        Disposable leaving = server.receive("orders", codec).subscribe();
        server.receive("stop", padded(10_000)).subscribe(stop -> leaving.dispose());
        // Both begin on the loop and take turns by the frame, so the subscriber leaves in the middle of its message.
        Await.completion(client.send(numbers(1), int64())
                .then(Mono.when(
                        client.sendTo("orders", Mono.just(7L), codec),
                        client.sendTo("stop", Mono.just(0L), padded(10_000))))
                .then(client.disposeGracefully()));

        server.dispose();
        Await.completion(server.onDispose());

        Await.until("nothing is counted", () -> Engine.of(bed.serverRuntime()).bufferedBytes() == 0);
        assertThat(server.receive("orders", codec)
                        .map(Envelope::value)
                        .collectList()
                        .block(LIMIT))
                .containsExactly(7L);
    }

    @ContractTest
    void theInboxesOfADisposedServerDeliverWhatTheyHoldAndComplete(Testbed bed) {
        BoundServer server = bed.bind(bed.server().inbox("orders").inbox("audit"));
        CompletableFuture<Long> audit = values(server, "audit").count().toFuture();
        Await.completion(bed.connect(server).sendTo("orders", numbers(10), int64()));

        server.dispose();
        Await.completion(server.onDispose());

        assertThat(Await.result(audit)).isZero();
        assertNumbers(values(server, "orders"), 10);
    }

    @ContractTest
    void aSendToAnInboxAfterCompleteSendingIsTheCallersMistake(Testbed bed) {
        RdmaConnection client =
                bed.pair(server -> server.inbox("orders"), builder -> builder).client();
        Await.completion(client.completeSending());

        assertFails(client.sendTo("orders", numbers(1), int64()), IllegalStateException.class, "completeSending");
    }

    private static Flux<Long> values(BoundServer server, String inbox) {
        return server.receive(inbox, int64()).map(Envelope::value);
    }
}
