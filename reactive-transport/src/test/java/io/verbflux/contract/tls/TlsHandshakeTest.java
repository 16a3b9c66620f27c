package io.verbflux.contract.tls;

import static io.verbflux.contract.Await.LIMIT;
import static io.verbflux.contract.Failures.assertConnectFails;
import static io.verbflux.contract.Failures.assertFails;
import static io.verbflux.contract.Issuer.USUAL;
import static io.verbflux.contract.Messages.assertCarriesMessages;
import static io.verbflux.core.Codecs.int64;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.BoundServer;
import io.verbflux.RdmaClient;
import io.verbflux.RdmaConnection;
import io.verbflux.Route;
import io.verbflux.contract.Await;
import io.verbflux.contract.Clocks;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.ExpectedWarnings;
import io.verbflux.contract.Issuer;
import io.verbflux.contract.Issuer.Identity;
import io.verbflux.contract.LogCapture;
import io.verbflux.contract.Messages;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.TestbedTest;
import io.verbflux.core.CallFailedException;
import io.verbflux.core.ConnectFailedException.Reason;
import io.verbflux.core.ConnectRequest;
import io.verbflux.core.Tls;
import io.verbflux.core.Transport;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import java.util.stream.IntStream;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import reactor.core.publisher.Mono;

@ExpectedWarnings({"refused ", "has given up its TLS handshake"})
class TlsHandshakeTest {
    private static final Duration WEEK = Duration.ofDays(7);
    private static final Route<Long, Long> ECHO = Route.of("echo", int64(), int64());

    private static Tls as(Identity identity) {
        return Tls.of(USUAL.context(identity));
    }

    private static BoundServer serve(Testbed bed, Tls tls) {
        return bed.bind(bed.echoServer().secure(tls).peerTimeout(Clocks.TIMEOUT));
    }

    private static RdmaClient client(Testbed bed, BoundServer server, Tls tls) {
        return bed.client(server).transport(Transport.RC).secure(tls).peerTimeout(Clocks.TIMEOUT);
    }

    @ContractTest(Coverage.DEVICES)
    void admitAndBothEndsSeeTheCertificatesAndTheToken(Testbed bed) {
        Identity server = USUAL.issue(Testbed.host());
        Identity client = USUAL.issue("billing");
        CompletableFuture<ConnectRequest> asked = new CompletableFuture<>();
        byte[] token = Messages.payload(1, 8192);

        Testbed.Pair pair = bed.pair(
                options -> options.secure(as(server).requireClientCertificate())
                        .peerTimeout(LIMIT)
                        .admit(request -> Mono.just(asked.complete(request))),
                options -> options.transport(Transport.RC)
                        .secure(as(client))
                        .peerTimeout(LIMIT)
                        .token(Mono.just(token)));

        assertThat(Await.result(asked).peerCertificates()).containsExactly(client.certificate());
        assertThat(Await.result(asked).token()).isEqualTo(token);
        assertThat(pair.server().peerCertificates()).containsExactly(client.certificate());
        assertThat(pair.client().peerCertificates()).containsExactly(server.certificate());
        assertThat(bed.securePair(Issuer.tls()).server().peerCertificates()).isEmpty();
    }

    @ContractTest(Coverage.ONCE)
    void aPlainEndAndASecureOneSayWhichIsWhich(Testbed bed) {
        assertThat(assertConnectFails(bed.client(serve(bed, Issuer.tls())), Reason.INCOMPATIBLE))
                .hasMessageContainingAll("requires TLS", "Give the client secure");
        assertThat(assertConnectFails(client(bed, bed.bind(bed.echoServer()), Issuer.tls()), Reason.INCOMPATIBLE))
                .hasMessageContainingAll("does not use TLS", "Give the server secure");
    }

    @ContractTest(Coverage.ONCE)
    void aClientSaysWhatIsWrongWithTheServersCertificateAndSendsNoToken(Testbed bed) {
        String host = Testbed.host();
        Map<String, Identity> faults = Map.of(
                "is unknown", new Issuer("stranger").issue(host),
                "has expired", USUAL.issueAround(Instant.now().minus(WEEK), host),
                "is not valid yet", USUAL.issueAround(Instant.now().plus(WEEK), host),
                "is for another name", USUAL.issue("other.example"));
        faults.forEach((fault, identity) -> {
            AtomicBoolean asked = new AtomicBoolean();
            BoundServer server = bed.bind(bed.echoServer()
                    .secure(as(identity))
                    .peerTimeout(Clocks.TIMEOUT)
                    .admit(request -> Mono.just(!asked.getAndSet(true))));
            try (LogCapture log = new LogCapture()) {
                assertThat(assertConnectFails(client(bed, server, as(null)), Reason.UNTRUSTED))
                        .hasMessageContaining("the server's certificate " + fault);
                Await.until("the server logs it", () -> log.hasWarningWith(fault));
            }
            assertThat(asked).isFalse();
        });
    }

    @ContractTest(Coverage.ONCE)
    void aClientIsToldWhatIsWrongWithItsOwn(Testbed bed) {
        BoundServer server = serve(bed, Issuer.tls().requireClientCertificate());

        assertThat(assertConnectFails(client(bed, server, as(null)), Reason.REFUSED))
                .hasMessageContaining("requires a client certificate");
        assertThat(assertConnectFails(
                        client(bed, server, as(USUAL.issueAround(Instant.now().minus(WEEK), "late"))), Reason.REFUSED))
                .hasMessageContaining("the client's certificate has expired");
        assertThat(assertConnectFails(
                        client(bed, server, as(new Issuer("usual issuer").issue("forger"))), Reason.REFUSED))
                .hasMessageContaining("the client's certificate is unknown");
    }

    @TestbedTest(Coverage.ONCE)
    void aCertificateThatIsItselfTrustedStillExpires(Testbed bed) {
        Identity old = USUAL.issueAround(Instant.now().minus(WEEK), Testbed.host());
        Tls pinned = Tls.of(Issuer.context(null, Issuer.trustIn(old.certificate())));

        assertThat(assertConnectFails(client(bed, serve(bed, as(old)), pinned), Reason.UNTRUSTED))
                .hasMessageContaining("has expired");
    }

    @TestbedTest(Coverage.ONCE)
    void aServerWithoutAKeyOrWhoseEnginesFailSaysSoAndKeepsItsSecrets(Testbed bed) {
        assertThat(assertConnectFails(client(bed, serve(bed, as(null)), as(null)), Reason.REFUSED))
                .hasMessageContaining("has no key");
        Tls broken = Tls.of((host, port) -> {
            throw new IllegalStateException("the password is wrong");
        });
        assertThat(assertConnectFails(client(bed, serve(bed, broken), as(null)), Reason.REFUSED))
                .hasMessageContaining("its log has the cause")
                .hasMessageNotContaining("password");
    }

    @TestbedTest(Coverage.ONCE)
    void anotherNameCanBeExpectedAndALongChainPassesTheFirstCredits(Testbed bed) {
        String[] names =
                IntStream.range(0, 800).mapToObj(i -> "node" + i + ".example").toArray(String[]::new);
        Tls large = as(USUAL.issue(names));
        BoundServer server = serve(bed, large.requireClientCertificate());

        RdmaConnection connection = bed.connect(client(bed, server, large.serverName(" node799.example ")));

        assertCarriesMessages(connection, connection);
        assertConnectFails(client(bed, server, large.serverName("node800.example")), Reason.UNTRUSTED);
    }

    @TestbedTest(Coverage.ONCE)
    void aPoolChecksTheNameAndNotTheAddressThatItHasFound(Testbed bed) {
        BoundServer server =
                bed.bind(bed.server().onRequest(ECHO, Mono::just).secure(as(USUAL.issue("prices.example"))));
        byte[] address = server.address().getAddress().getAddress();
        Function<String, Mono<Long>> callAs = name -> Mono.fromCallable(
                        () -> List.of(new InetSocketAddress(InetAddress.getByAddress(name, address), server.port())))
                .as(servers -> bed.own(client(bed, server, as(null)).pool(servers)))
                .request(ECHO, 7L);

        assertThat(callAs.apply("prices.example").block(LIMIT)).isEqualTo(7);
        assertFails(callAs.apply("stock.example"), CallFailedException.class, "for another name");
    }

    @TestbedTest(Coverage.ONCE)
    void newCertificatesServeNewConnectionsAndOldOnesGoOn(Testbed bed) {
        AtomicReference<SSLContext> current = new AtomicReference<>(USUAL.context(USUAL.issue(Testbed.host())));
        BoundServer server = serve(bed, Tls.of((host, port) -> current.get().createSSLEngine(host, port)));
        RdmaClient client = client(bed, server, as(null));
        RdmaConnection before = bed.connect(client);
        Identity renewed = USUAL.issue(Testbed.host());

        current.set(USUAL.context(renewed));

        assertThat(bed.connect(client).peerCertificates()).containsExactly(renewed.certificate());
        assertCarriesMessages(before, before);
    }

    @TestbedTest(Coverage.ONCE)
    void aResumedSessionStillShowsTheClientsCertificate(Testbed bed) {
        Identity own = USUAL.issue("billing");
        Testbed.Acceptor acceptor = bed.accept(bed.server().secure(Issuer.tls().requireClientCertificate()));
        RdmaClient client = client(bed, acceptor.bound(), as(own));

        for (int i = 0; i < 3; i++) {
            RdmaConnection connection = bed.connect(client);
            RdmaConnection accepted = acceptor.next();
            assertThat(accepted.peerCertificates()).containsExactly(own.certificate());
            assertCarriesMessages(connection, accepted);
        }
    }

    @TestbedTest(Coverage.ONCE)
    void aHandshakeThatBlocksHoldsUpNoLoopAndCountsAgainstMaxHandshakes(Testbed bed) {
        SSLContext context = USUAL.context(USUAL.issue(Testbed.host()));
        AtomicInteger engines = new AtomicInteger();
        CompletableFuture<Void> gate = new CompletableFuture<>();
        BoundServer server = bed.bind(bed.echoServer().maxHandshakes(1).secure(Tls.of((host, port) -> {
            if (engines.incrementAndGet() == 2) {
                gate.join();
            }
            return context.createSSLEngine(host, port);
        })));
        RdmaClient client = client(bed, server, as(null));
        RdmaConnection open = bed.connect(client);
        CompletableFuture<RdmaConnection> blocked = client.connect().toFuture();
        try {
            Await.until("it blocks", () -> engines.get() == 2);

            assertCarriesMessages(open, open);
            assertThat(assertConnectFails(client, Reason.OVERLOADED)).hasMessageContaining("maxHandshakes of 1");
        } finally {
            gate.complete(null);
        }
        bed.own(Await.result(blocked));
    }

    @TestbedTest(Coverage.ONCE)
    void anEngineIsClosedWithItsConnection(Testbed bed) {
        SSLContext context = USUAL.context(USUAL.issue(Testbed.host()));
        List<SSLEngine> engines = new CopyOnWriteArrayList<>();
        Testbed.Pair pair = bed.securePair(Tls.of((host, port) -> {
            SSLEngine engine = context.createSSLEngine(host, port);
            engines.add(engine);
            return engine;
        }));

        pair.client().dispose();

        Await.untilAsserted(() -> assertThat(engines).hasSize(2).allMatch(SSLEngine::isInboundDone));
    }
}
