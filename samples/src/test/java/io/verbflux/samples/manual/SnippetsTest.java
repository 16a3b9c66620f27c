package io.verbflux.samples.manual;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbflux.BoundServer;
import io.verbflux.DatagramEndpoint;
import io.verbflux.Envelope;
import io.verbflux.RdmaClient;
import io.verbflux.RdmaConnection;
import io.verbflux.RdmaDatagram;
import io.verbflux.RdmaPool;
import io.verbflux.RdmaServer;
import io.verbflux.Route;
import io.verbflux.core.Access;
import io.verbflux.core.Codecs;
import io.verbflux.core.ConnectFailedException;
import io.verbflux.core.ConnectFailedException.Reason;
import io.verbflux.core.ConnectionLostException;
import io.verbflux.core.MemoryRegion;
import io.verbflux.core.RawOptions;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.core.RemoteRegion;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.security.MessageDigest;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.Function;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.SignalType;
import reactor.core.scheduler.Schedulers;
import reactor.util.retry.Retry;

/** Runs the code that the manual shows. {@code ManualTest} checks that the pages have these regions as they are. */
@Timeout(120)
class SnippetsTest {
    @AfterEach
    void closeWhatTheSnippetLeftOpen() {
        RdmaRuntime.shared().close();
    }

    private static void readme() {
        // @start region=readme
        Route<String, String> shout = Route.of("shout", Codecs.utf8(), Codecs.utf8());
        BoundServer server = RdmaServer.create()
                .onRequest(shout, text -> Mono.just(text + "!"))
                .bindNow();

        RdmaPool pool = RdmaClient.create().port(server.port()).pool();
        System.out.println(pool.request(shout, "hello").block());

        pool.disposeGracefully().block();
        server.disposeGracefully().block();
        // @end
    }

    @Test
    void theReadmesExamplePrintsTheReply() {
        PrintStream console = System.out;
        ByteArrayOutputStream printed = new ByteArrayOutputStream();
        System.setOut(new PrintStream(printed, true, UTF_8));
        try {
            readme();
        } finally {
            System.setOut(console);
        }

        assertThat(printed.toString(UTF_8).lines()).contains("hello!");
    }

    @Test
    void aClientReceivesAllThatAHandlerSends() {
        // @start region=messaging
        BoundServer server = RdmaServer.create()
                .handle(peer -> peer.send(Flux.just("a", "b", "c"), Codecs.utf8()))
                .bindNow();

        RdmaConnection conn = RdmaClient.create().port(server.port()).connectNow();
        List<String> letters = conn.receive(Codecs.utf8()).collectList().block();
        // @end

        assertThat(letters).containsExactly("a", "b", "c");
    }

    @Test
    void blockingWorkRunsOffTheLoop() {
        BoundServer server = RdmaServer.create()
                .handle(peer -> peer.send(Mono.just("row"), Codecs.utf8()))
                .bindNow();
        RdmaConnection conn = RdmaClient.create().port(server.port()).connectNow();
        CompletableFuture<Boolean> mayBlock = new CompletableFuture<>();
        Consumer<String> insertRow = row -> mayBlock.complete(!Schedulers.isInNonBlockingThread());

        // @start region=blocking
        Flux<String> stored = conn.receive(Codecs.utf8())
                .publishOn(Schedulers.boundedElastic())
                .doOnNext(insertRow);
        // @end

        assertThat(stored.blockLast()).isEqualTo("row");
        assertThat(mayBlock).isCompletedWithValue(true);
    }

    @Test
    void aSlowSubscriberFollowsAnEndlessPublisher() {
        // @start region=back-pressure
        Flux<String> endless = Flux.generate(sink -> sink.next("tick"));
        BoundServer server = RdmaServer.create()
                .handle(peer -> peer.send(endless, Codecs.utf8()))
                .bindNow();

        RdmaConnection conn = RdmaClient.create().port(server.port()).connectNow();
        Flux<String> slow = conn.receive(Codecs.utf8()).delayElements(Duration.ofMillis(10));
        // @end

        assertThat(slow.take(3).collectList().block()).containsExactly("tick", "tick", "tick");
    }

    @Test
    void anEndlessSendThatIsCompletedFirstEndsCleanly() {
        CompletableFuture<Long> first = new CompletableFuture<>();
        CompletableFuture<SignalType> ending = new CompletableFuture<>();
        BoundServer server = RdmaServer.create()
                .handle(peer -> peer.receive(Codecs.int64())
                        .doOnNext(first::complete)
                        .doFinally(ending::complete)
                        .then())
                .bindNow();
        RdmaConnection conn = RdmaClient.create().port(server.port()).connectNow();
        Flux<Long> ticks = Flux.interval(Duration.ofMillis(1)).onBackpressureDrop();
        Mono<Long> stop = Mono.fromFuture(first);

        // @start region=endless
        conn.send(ticks.takeUntilOther(stop), Codecs.int64())
                .then(conn.disposeGracefully())
                .block();
        // @end

        assertThat(ending.join()).isEqualTo(SignalType.ON_COMPLETE);
    }

    @Test
    void aHandlerThatEndsWithOnDisposeLetsItsServerStopCleanly() {
        // @start region=keep-open
        BoundServer server = RdmaServer.create()
                .handle(peer -> peer.send(Mono.just("welcome"), Codecs.utf8()).then(peer.onDispose()))
                .bindNow();
        // @end
        RdmaConnection conn = RdmaClient.create().port(server.port()).connectNow();
        assertThat(conn.receive(Codecs.utf8()).blockFirst()).isEqualTo("welcome");
        CompletableFuture<List<String>> rest =
                conn.receive(Codecs.utf8()).collectList().toFuture();

        // @start region=deadline
        server.disposeGracefully(Duration.ofSeconds(20))
                .timeout(Duration.ofSeconds(30))
                .block();
        // @end

        assertThat(rest.join()).isEmpty();
    }

    @Test
    void onlyAClientWithTheTokenIsAdmitted() {
        byte[] secret = "secret".getBytes(UTF_8);

        // @start region=admit
        BoundServer server = RdmaServer.create()
                .admit(request -> Mono.just(MessageDigest.isEqual(secret, request.token())))
                .handle(RdmaConnection::onDispose)
                .bindNow();

        RdmaConnection conn =
                RdmaClient.create().port(server.port()).token(Mono.just(secret)).connectNow();
        // @end

        assertThat(conn.isDisposed()).isFalse();
        assertThatThrownBy(RdmaClient.create().port(server.port())::connectNow)
                .isInstanceOfSatisfying(
                        ConnectFailedException.class,
                        e -> assertThat(e.reason()).isEqualTo(Reason.REFUSED));
    }

    @Test
    void aServerRunsOnARuntimeOfItsOwn() {
        // @start region=runtime
        RdmaRuntime runtime = RdmaRuntime.builder().loops(2).build();
        BoundServer server = RdmaServer.create()
                .runOn(runtime)
                .handle(RdmaConnection::onDispose)
                .bindNow();
        // @end

        runtime.close();
        server.onDispose().block();
        assertThat(server.isDisposed()).isTrue();
    }

    private static Flux<String> reconnecting(RdmaClient client, Function<RdmaConnection, Flux<String>> work) {
        // @start region=reconnect
        Set<Reason> hopeless = Set.of(Reason.REFUSED, Reason.INCOMPATIBLE, Reason.UNTRUSTED);
        Mono<RdmaConnection> connect = client.connect()
                .retryWhen(Retry.backoff(Long.MAX_VALUE, Duration.ofMillis(100))
                        .maxBackoff(Duration.ofSeconds(5))
                        .filter(failure ->
                                failure instanceof ConnectFailedException e && !hopeless.contains(e.reason())));
        Flux<String> results = Flux.usingWhen(connect, work, RdmaConnection::disposeGracefully)
                .retryWhen(Retry.fixedDelay(Long.MAX_VALUE, Duration.ofMillis(100))
                        .filter(ConnectionLostException.class::isInstance));
        // @end
        return results;
    }

    @Test
    void aClientReconnectsHoweverOftenItsConnectionsAreLost() {
        AtomicInteger visits = new AtomicInteger();
        BoundServer server = RdmaServer.create()
                .handle(peer -> visits.incrementAndGet() <= 15
                        ? peer.receive(Codecs.utf8()).next().then(Mono.fromRunnable(peer::dispose))
                        : peer.receive(Codecs.utf8()).next().flatMap(text -> peer.send(Mono.just(text), Codecs.utf8())))
                .bindNow();
        Flux<String> results = reconnecting(
                RdmaClient.create().port(server.port()),
                conn -> conn.send(Mono.just("again"), Codecs.utf8()).thenMany(conn.receive(Codecs.utf8())));

        assertThat(results.collectList().block()).containsExactly("again");
        assertThat(visits).hasValue(16);
    }

    @Test
    void aGracefulEndDeliversARunningSend() {
        CompletableFuture<List<Long>> received = new CompletableFuture<>();
        BoundServer server = RdmaServer.create()
                .handle(peer -> peer.receive(Codecs.int64())
                        .collectList()
                        .doOnNext(received::complete)
                        .then())
                .bindNow();
        RdmaConnection conn = RdmaClient.create().port(server.port()).connectNow();

        // @start region=ending
        conn.send(Flux.just(1L, 2L, 3L), Codecs.int64()).subscribe();
        conn.disposeGracefully().block();
        // @end

        assertThat(received.join()).containsExactly(1L, 2L, 3L);
    }

    @Test
    void aClientReconnectsAfterALossButNotAfterARefusal() {
        AtomicInteger visits = new AtomicInteger();
        BoundServer server = RdmaServer.create()
                .admit(request -> Mono.just(visits.incrementAndGet() <= 2))
                .handle(peer -> peer.receive(Codecs.utf8())
                        .next()
                        .flatMap(text -> visits.get() == 1
                                ? Mono.fromRunnable(peer::dispose)
                                : peer.send(Mono.just(text), Codecs.utf8())))
                .bindNow();
        Flux<String> results = reconnecting(
                RdmaClient.create().port(server.port()),
                conn -> conn.send(Mono.just("again"), Codecs.utf8()).thenMany(conn.receive(Codecs.utf8())));

        assertThat(results.collectList().block()).containsExactly("again");
        assertThatThrownBy(results::blockLast).isInstanceOf(ConnectFailedException.class);
        assertThat(visits).hasValue(3);
    }

    @Test
    void aClientReadsWhatWasGranted() {
        // @start region=remote-memory
        MemoryRegion table = RdmaRuntime.shared().allocate(4 << 20);
        table.buffer().putLong(4096, 42);
        BoundServer server = RdmaServer.create()
                .handle(peer -> peer.grant(table, Access.READ)
                        .flatMap(grant -> peer.send(Mono.just(grant.remote()), RemoteRegion.codec()))
                        .then(peer.onDispose()))
                .bindNow();

        RdmaConnection conn = RdmaClient.create().port(server.port()).connectNow();
        RemoteRegion remote = conn.receive(RemoteRegion.codec()).blockFirst();
        Long value = conn.read(remote.slice(4096, 8), Codecs.int64()).block();
        // @end

        assertThat(value).isEqualTo(42);
    }

    @Test
    void anInboxDeliversWhatWasSentToIt() {
        // @start region=fan-in
        BoundServer server = RdmaServer.create().inbox("metrics").inbox("logs").bindNow();
        Flux<Envelope<String>> logs = server.receive("logs", Codecs.utf8());

        RdmaConnection conn = RdmaClient.create().port(server.port()).connectNow();
        conn.sendTo("logs", Flux.just("started", "ready"), Codecs.utf8()).subscribe();
        // @end

        assertThat(logs.map(Envelope::value).take(2).collectList().block()).containsExactly("started", "ready");
        conn.disposeGracefully().block();
    }

    @Test
    void aDatagramGetsItsReply() {
        // @start region=datagrams
        DatagramEndpoint server = RdmaDatagram.create().bindNow();
        server.receive(Codecs.utf8())
                .flatMap(datagram -> server.reply(datagram, Mono.just("re: " + datagram.value()), Codecs.utf8())
                        .onErrorComplete()) // a reply that fails must not stop the server
                .subscribe();

        DatagramEndpoint client = RdmaDatagram.create().bindNow();
        String answer = client.send(server.address(), Mono.just("hello"), Codecs.utf8())
                .thenMany(client.receive(Codecs.utf8()))
                .blockFirst(Duration.ofSeconds(30))
                .value();
        // @end

        assertThat(answer).isEqualTo("re: hello");
    }

    @Test
    void aRawClientGetsTheServersPrivateData() {
        byte[] hello = "hello".getBytes(UTF_8);
        byte[] welcome = "welcome".getBytes(UTF_8);
        String host = "localhost";
        int port = RdmaServer.create()
                .raw(RawOptions.create().privateData(welcome))
                .handle(RdmaConnection::onDispose)
                .bindNow()
                .port();

        // @start region=raw
        RawOptions raw = RawOptions.create().receiveBuffers(16, 4096).privateData(hello);

        RdmaConnection conn = RdmaClient.create().host(host).port(port).raw(raw).connectNow();
        byte[] reply = conn.peerPrivateData();
        // @end

        assertThat(reply).startsWith(welcome);
    }
}
