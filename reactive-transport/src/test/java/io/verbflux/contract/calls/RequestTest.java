package io.verbflux.contract.calls;

import static io.verbflux.contract.Failures.assertFails;
import static io.verbflux.contract.calls.Calls.BYTES;
import static io.verbflux.contract.calls.Calls.HELD;
import static io.verbflux.contract.calls.Calls.NUMBERS;
import static io.verbflux.contract.calls.Calls.TEXT;
import static io.verbflux.contract.calls.Calls.assertAnswers;
import static io.verbflux.contract.calls.Calls.assertCallFails;
import static io.verbflux.contract.calls.Calls.connect;
import static io.verbflux.contract.calls.Calls.echo;
import static io.verbflux.core.Codecs.bytes;
import static io.verbflux.core.Codecs.int64;
import static io.verbflux.core.Codecs.utf8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbflux.BoundServer;
import io.verbflux.RdmaClient;
import io.verbflux.RdmaConnection;
import io.verbflux.RdmaServer;
import io.verbflux.Route;
import io.verbflux.contract.Await;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.ExpectedWarnings;
import io.verbflux.contract.LogCapture;
import io.verbflux.contract.Messages;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.TestbedTest;
import io.verbflux.core.CallFailedException;
import io.verbflux.core.CallFailedException.Reason;
import io.verbflux.core.Codec;
import io.verbflux.core.Codecs;
import io.verbflux.core.RawOptions;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;
import reactor.core.scheduler.Schedulers;

@ExpectedWarnings({"a call of", "throwIfFatal"})
class RequestTest {
    @ContractTest(Coverage.ONCE)
    void longRequestsThatWaitForRoomAreSerializedOnce(Testbed bed) {
        AtomicInteger serialized = new AtomicInteger();
        Codec<Integer> lengths = Codecs.of(
                length -> {
                    serialized.incrementAndGet();
                    return new byte[length];
                },
                array -> array.length);
        Route<Integer, Long> route = Route.of("length", lengths, Codecs.int64());
        RdmaConnection client = Calls.connect(bed, bed.server().onRequest(route, length -> Mono.just((long) length)));
        Flux<Long> replies = Flux.range(0, 12).flatMap(i -> client.request(route, 1 << 20));

        // After a first call, they are all subscribed in one turn of the loop.
        assertThat(Await.values(client.request(route, 1).thenMany(replies))).hasSize(12);

        assertThat(serialized).hasValue(13);
    }

    @ContractTest(Coverage.ONCE)
    void eachOfManySimilarRoutesReachesItsOwnHandler(Testbed bed) {
        RdmaServer server = bed.server();
        for (long number = 0; number < 200; number++) {
            server = server.onRequest(numbered(number), Mono.just(number)::thenReturn);
            Mono<Long> own = Mono.just(number);
            server = server.onStream(numbered(number), request -> own);
        }
        RdmaConnection client = Calls.connect(bed, server);

        Messages.assertNumbers(Messages.numbers(200).flatMapSequential(n -> client.stream(numbered(n), -1L)), 200);
        Messages.assertNumbers(Messages.numbers(200).flatMapSequential(n -> client.request(numbered(n), n)), 200);
    }

    private static Route<Long, Long> numbered(long number) {
        return Route.of(number + "-of-the-same-service", Codecs.int64(), Codecs.int64());
    }

    @ContractTest(Coverage.DEVICES)
    void eachRequestGetsItsOwnReplyAtEveryLength(Testbed bed) {
        RdmaConnection client = connect(bed, bed.server().onRequest(BYTES, Mono::just));
        int[] lengths = {0, 8, 4000, 5000, 65_500, 70_000, 300_000, 100};

        Flux<Boolean> intact = Flux.range(0, 80).flatMap(i -> {
            byte[] request = Messages.payload(i, lengths[i % lengths.length]);
            return client.request(BYTES, request).map(reply -> Arrays.equals(reply, request));
        });

        assertThat(Await.values(intact)).hasSize(80).containsOnly(true);
    }

    @ContractTest
    void aTimeoutStopsTheHandlerAndTheNextCallGetsItsOwnReply(Testbed bed) {
        Gate gate = new Gate();
        RdmaConnection client = connect(bed, echo(bed).onRequest(HELD, gate));
        Sinks.Empty<Void> timer = Sinks.empty();
        CompletableFuture<Long> late =
                client.request(HELD, 1L).timeout(timer.asMono()).toFuture();
        gate.awaitStarted(1);

        timer.tryEmitEmpty().orThrow();

        assertThat(Await.failure(late)).isInstanceOf(TimeoutException.class);
        Await.until("the handler is cancelled", () -> gate.cancelled.get() == 1);
        gate.open();
        assertThat(Await.values(client.request(HELD, 2L))).containsExactly(2L);
    }

    @ContractTest(Coverage.ONCE)
    void anEmptyResultIsNoReplyAndAHandlerFindsItsConnection(Testbed bed) {
        RdmaConnection client = connect(
                bed,
                bed.server()
                        .onRequest(TEXT, text -> Mono.empty())
                        .onRequest(
                                NUMBERS,
                                id -> Mono.deferContextual(context -> Mono.just((long) context.get(RdmaConnection.class)
                                        .localAddress()
                                        .getPort()))));

        assertThat(Await.values(client.request(TEXT, ""))).isEmpty();
        assertThat(Await.values(client.request(NUMBERS, 0L)))
                .containsExactly((long) client.remoteAddress().getPort());
    }

    @ContractTest(Coverage.ONCE)
    void aHandlersFailureFailsOnlyThatCallAndStaysInTheLog(Testbed bed) {
        RuntimeException secret = new IllegalStateException("secret");
        RdmaConnection client = connect(bed, echo(bed).onRequest(TEXT, how -> switch (how) {
            case "signals" -> Mono.<String>error(secret).hide();
            case "throws" -> throw secret;
            case "is fatal" ->
                Mono.just(how).hide().map(text -> {
                    throw new NoClassDefFoundError("secret");
                });
            case "passes on" -> Mono.error(new CallFailedException(Reason.NOT_SENT, "secret", null));
            default -> null;
        }));

        try (LogCapture log = new LogCapture()) {
            for (String how : List.of("signals", "throws", "is fatal", "passes on", "returns null")) {
                assertThat(assertCallFails(client.request(TEXT, how), Reason.FAILED, "\"text\"", "log"))
                        .hasMessageNotContaining("secret")
                        .hasNoCause();
                assertAnswers(client);
            }
            assertThat(log.hasWarningWith(secret)).isTrue();
            assertThat(log.messages())
                    .filteredOn(line -> line.startsWith("a call of"))
                    .hasSize(5);
        }
    }

    @ContractTest(Coverage.ONCE)
    void aRejectionShowsItsCodeAndItsTextAsText(Testbed bed) {
        RdmaConnection client = connect(
                bed, bed.server().onRequest(TEXT, text -> Mono.error(CallFailedException.rejected(-404, text))));

        CallFailedException failure = assertCallFails(client.request(TEXT, "no such\nbook"), Reason.REJECTED);

        assertThat(failure.code()).isEqualTo(-404);
        assertThat(failure).hasMessage("no such\\u000abook");
        assertThat(assertCallFails(client.request(TEXT, "x".repeat(5000)), Reason.REJECTED))
                .hasMessage("x".repeat(1019));
    }

    @ContractTest
    void anUnknownRouteOrKindFailsOnlyThatCall(Testbed bed) {
        RdmaConnection client = connect(bed, echo(bed));

        assertCallFails(client.request(TEXT, "a"), Reason.NO_SUCH_ROUTE, "\"text\"", "onRequest");
        assertCallFails(client.stream(NUMBERS, 1L), Reason.NO_SUCH_ROUTE, "onStream");
        assertCallFails(client.channel(NUMBERS, Flux.never()), Reason.NO_SUCH_ROUTE, "onChannel");
        assertAnswers(client);
    }

    @ContractTest
    void aServerWithoutRoutesAndAClientSayThatTheyHaveNone(Testbed bed) {
        Testbed.Pair pair = bed.pair();

        assertCallFails(pair.client().request(NUMBERS, 1L), Reason.NO_SUCH_ROUTE);
        assertCallFails(pair.server().request(NUMBERS, 1L), Reason.NO_SUCH_ROUTE, "a client has no routes");
        Messages.assertCarriesMessages(pair.client(), pair.server());
    }

    @ContractTest(Coverage.ONCE)
    void aValueThatDoesNotDecodeOrIsTooLongFailsOnlyThatCall(Testbed bed) {
        Route<Long, byte[]> sized = Route.of("sized", int64(), bytes());
        RdmaConnection client = connect(
                bed,
                echo(bed)
                        .maxMessageBytes(100_000)
                        .onRequest(BYTES, Mono::just)
                        .onRequest(sized, length -> Mono.just(new byte[length.intValue()])));

        assertCallFails(client.request(Route.of("numbers", utf8(), int64()), "abc"), Reason.FAILED, "did not decode");
        assertCallFails(
                client.request(Route.of("sized", int64(), int64()), 3L), Reason.FAILED, "a reply did not decode");
        assertCallFails(client.request(BYTES, new byte[100_001]), Reason.FAILED, "100000", "maxMessageBytes");
        assertCallFails(client.request(sized, 100_001L), Reason.FAILED, "a reply was over a limit");
        assertAnswers(client);
        assertThat(Await.values(client.request(sized, 99_000L)).get(0)).hasSize(99_000);
    }

    @ContractTest
    void callsRunBesideMessagesAndInboxes(Testbed bed) {
        BoundServer server = bed.bind(echo(bed).inbox("in").handle(peer -> peer.send(peer.receive(int64()), int64())));
        RdmaConnection client = bed.connect(server);
        int count = Testbed.scaled(3000, 300);
        CompletableFuture<Long> inInbox =
                server.receive("in", int64()).take(count).count().toFuture();
        CompletableFuture<Long> echoed =
                Messages.inOrder(client.receive(int64())).take(count).count().toFuture();

        Await.completion(Mono.when(
                client.send(Messages.numbers(count), int64()),
                client.sendTo("in", Messages.numbers(count), int64()),
                Messages.inOrder(Messages.numbers(count).flatMapSequential(i -> client.request(NUMBERS, i)))));

        assertThat(Await.result(inInbox)).isEqualTo(count);
        assertThat(Await.result(echoed)).isEqualTo(count);
    }

    @ContractTest(Coverage.ONCE)
    void cancelsThatRaceRepliesFromOtherThreadsLeakNoCall(Testbed bed) {
        int count = Testbed.scaled(3000, 300);
        Gate gate = new Gate();
        RdmaConnection client = connect(
                bed,
                bed.server()
                        .maxCalls(64)
                        .maxCallsPerConnection(64)
                        .onRequest(HELD, gate)
                        .onRequest(NUMBERS, id -> Mono.just(id).publishOn(Schedulers.parallel())));

        Flux<Long> wrong = Messages.numbers(count)
                .flatMap(
                        i -> client.request(NUMBERS, i)
                                .takeUntilOther(Mono.just(i)
                                        .publishOn(Schedulers.single())
                                        .filter(id -> id % 2 == 0)
                                        .switchIfEmpty(Mono.never()))
                                .filter(reply -> !reply.equals(i)),
                        32);

        assertThat(Await.values(wrong)).isEmpty();
        CompletableFuture<Long> full = Messages.numbers(64)
                .flatMap(i -> client.request(HELD, i))
                .count()
                .toFuture();
        Await.until("all of the room is used again", () -> gate.started.get() == 64 || full.isDone());
        gate.open();
        assertThat(Await.result(full)).isEqualTo(64);
    }

    @ContractTest(Coverage.ONCE)
    void aSerializerOnArraysRunsOnceForEachValue(Testbed bed) {
        AtomicInteger serialized = new AtomicInteger();
        Codec<String> counting = Codecs.of(
                text -> {
                    serialized.incrementAndGet();
                    return text.getBytes(StandardCharsets.UTF_8);
                },
                array -> new String(array, StandardCharsets.UTF_8));
        Route<String, String> route = Route.of("counted", counting, counting);
        RdmaConnection client = connect(bed, bed.server().onRequest(route, Mono::just));

        assertThat(Await.values(Flux.range(0, 200).flatMap(i -> client.request(route, "x".repeat(i * 50)))))
                .hasSize(200);

        assertThat(serialized).hasValue(400);
    }

    @TestbedTest(Coverage.ONCE)
    void mistakesInABuilderNameTheirFix(Testbed bed) {
        assertThatThrownBy(() -> Route.of("", int64(), int64())).hasMessageContaining("255");
        assertThatThrownBy(() -> echo(bed).onRequest(NUMBERS, Mono::just)).hasMessageContaining("two handlers");
        assertThatThrownBy(() -> echo(bed).maxCallsPerConnection(63)).hasMessageContaining("64");
        assertThatThrownBy(() -> RdmaClient.create().pool()).hasMessageContaining("no port");
        assertFails(echo(bed).raw(RawOptions.create()).bind(), IllegalStateException.class, "raw");
    }
}
