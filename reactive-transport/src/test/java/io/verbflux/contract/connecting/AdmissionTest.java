package io.verbflux.contract.connecting;

import static io.verbflux.contract.Failures.assertConnectFails;
import static io.verbflux.contract.Failures.assertFails;
import static io.verbflux.contract.Messages.assertCarriesMessages;
import static io.verbflux.contract.Messages.payload;
import static io.verbflux.contract.Testbed.scaled;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.BoundServer;
import io.verbflux.RdmaClient;
import io.verbflux.RdmaConnection;
import io.verbflux.contract.Await;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.ExpectedWarnings;
import io.verbflux.contract.Testbed;
import io.verbflux.core.ConnectFailedException;
import io.verbflux.core.ConnectFailedException.Reason;
import io.verbflux.core.ConnectRequest;
import io.verbflux.core.ResourceLimitException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import reactor.core.Disposable;
import reactor.core.publisher.Mono;

@ExpectedWarnings({"at its maxConnections", "at its maxHandshakes", "admit failed for"})
class AdmissionTest {
    private static final int MAX_TOKEN_BYTES = 8 << 10;

    @ContractTest(Coverage.DEVICES)
    void admitSeesTheTokenAndTheAddress(Testbed bed) {
        BlockingQueue<ConnectRequest> requests = new LinkedBlockingQueue<>();
        Testbed.Acceptor acceptor = bed.accept(bed.server().admit(request -> Mono.just(requests.add(request))));

        for (int lengthBytes : new int[] {0, 1, 57, 4096, MAX_TOKEN_BYTES}) {
            byte[] token = payload(lengthBytes, lengthBytes);
            RdmaConnection client = bed.connect(bed.client(acceptor.bound()).token(Mono.just(token)));

            ConnectRequest request = requests.remove();
            assertThat(request.token()).isEqualTo(token);
            assertThat(request.remoteAddress()).isEqualTo(client.localAddress());
            assertCarriesMessages(client, acceptor.next());
        }
    }

    @ContractTest
    void aClientWithoutATokenShowsAnEmptyOne(Testbed bed) {
        Testbed.Pair pair =
                bed.pair(server -> server.admit(request -> Mono.just(request.token().length == 0)), client -> client);

        assertCarriesMessages(pair.client(), pair.server());
    }

    @ContractTest
    void aServerWithoutAdmitIgnoresTheToken(Testbed bed) {
        Testbed.Pair pair = bed.pair(server -> server, client -> client.token(Mono.just(payload(1, MAX_TOKEN_BYTES))));

        assertCarriesMessages(pair.client(), pair.server());
    }

    @ContractTest(Coverage.ONCE)
    void theTokenIsFetchedAnewForEachConnectAndMayBeSlow(Testbed bed) {
        AtomicInteger fetched = new AtomicInteger();
        List<Byte> seen = new CopyOnWriteArrayList<>();
        BoundServer server = bed.bind(bed.echoServer().admit(request -> Mono.just(seen.add(request.token()[0]))));
        RdmaClient client = bed.client(server).token(Mono.delay(Await.QUIET).map(tick ->
                new byte[] {(byte) fetched.incrementAndGet()}));

        bed.connect(client);
        bed.connect(client);

        assertThat(seen).containsExactly((byte) 1, (byte) 2);
    }

    @ContractTest(Coverage.ONCE)
    void aTokenThatFailsOrIsTooLongFailsTheConnect(Testbed bed) {
        Testbed.Acceptor acceptor = bed.accept(bed.server());
        RdmaClient client = bed.client(acceptor.bound());

        assertFails(
                client.token(Mono.error(new ArithmeticException("no token"))).connect(), ArithmeticException.class);
        assertThat(Await.failure(client.token(Mono.just(new byte[MAX_TOKEN_BYTES + 1]))
                        .connect()
                        .toFuture()))
                .isInstanceOfAny(IllegalArgumentException.class, ResourceLimitException.class)
                .hasMessageContaining("8193");
        assertThat(acceptor.accepted()).isEmpty();
    }

    @ContractTest(Coverage.DEVICES)
    void aRefusedClientNeverReachesTheHandlerAndOthersDo(Testbed bed) {
        Testbed.Acceptor acceptor = bed.accept(bed.server().admit(request -> Mono.just(request.token()[0] == 1)));
        RdmaClient client = bed.client(acceptor.bound());

        assertThat(assertConnectFails(client.token(Mono.just(new byte[] {0})), Reason.REFUSED))
                .hasMessageContaining("refused");

        assertCarriesMessages(bed.connect(client.token(Mono.just(new byte[] {1}))), acceptor.next());
        assertThat(acceptor.accepted()).isEmpty();
    }

    @ContractTest
    void anAdmitThatFailsThrowsOrIsEmptyRefusesAndKeepsItsErrorPrivate(Testbed bed) {
        RuntimeException secret = new IllegalStateException("private detail, thrown on purpose");
        Testbed.Acceptor acceptor = bed.accept(bed.server().admit(request -> switch (request.token().length) {
            case 1 -> Mono.error(secret);
            case 2 -> Mono.empty();
            default -> throw secret;
        }));

        for (int lengthBytes = 1; lengthBytes <= 3; lengthBytes++) {
            assertThat(assertConnectFails(
                            bed.client(acceptor.bound()).token(Mono.just(new byte[lengthBytes])), Reason.REFUSED))
                    .hasMessageNotContaining("private detail");
        }
        assertThat(acceptor.accepted()).isEmpty();
    }

    @ContractTest
    void aSlowAdmitHoldsBackItsOwnClientOnly(Testbed bed) {
        Gate gate = new Gate(bed);
        CompletableFuture<RdmaConnection> waiting = gate.knock();

        assertCarriesMessages(bed.connect(gate.acceptor.bound()), gate.acceptor.next());
        Await.stays(
                "nothing happens before the verdict",
                () -> !waiting.isDone() && gate.acceptor.accepted().isEmpty());
        gate.verdict.complete(true);

        assertCarriesMessages(bed.own(Await.result(waiting)), gate.acceptor.next());
    }

    @ContractTest(Coverage.ONCE)
    void connectTimeoutCoversAnAdmitThatNeverAnswers(Testbed bed) {
        BoundServer server = bed.bind(bed.echoServer().admit(request -> Mono.never()));

        assertThat(assertConnectFails(bed.client(server).connectTimeout(Duration.ofMillis(300)), Reason.TIMED_OUT))
                .hasMessageContaining("connectTimeout");
    }

    @ContractTest
    void cancellingConnectDisposesAConnectionThatComesLate(Testbed bed) {
        Gate gate = new Gate(bed);

        gate.knock().cancel(false);
        gate.verdict.complete(true);

        Await.until(
                "the client has let go", () -> bed.clientRuntime().resources().isEmpty());
        gate.acceptor.accepted().forEach(late -> Await.completion(late.onDispose()));
    }

    @ContractTest(Coverage.DEVICES)
    void cancellingConnectAtAnyMomentLeavesNothingBehind(Testbed bed) {
        RdmaClient client = bed.client(bed.bind(bed.server().handle(RdmaConnection::onDispose)));

        for (int round = 0; round < scaled(40, 8); round++) {
            Disposable attempt = client.connect().subscribe(bed::own);
            LockSupport.parkNanos((long) round * round * scaled(4000, 2_000_000));
            attempt.dispose();
        }

        assertThat(bed.connect(client).isDisposed()).isFalse();
    }

    @ContractTest
    void disposingTheServerFailsAClientThatAwaitsAdmission(Testbed bed) {
        Gate gate = new Gate(bed);
        CompletableFuture<RdmaConnection> waiting = gate.knock();

        gate.acceptor.bound().dispose();

        assertThat(Await.failure(waiting)).isInstanceOf(ConnectFailedException.class);
        gate.verdict.complete(true);
        Await.stays("the handler is not called", () -> gate.acceptor.accepted().isEmpty());
    }

    @ContractTest(Coverage.DEVICES)
    void stopAcceptingTurnsNewClientsAwayAndKeepsTheOthers(Testbed bed) {
        Testbed.Pair pair = bed.pair();

        pair.bound().stopAccepting();
        pair.bound().stopAccepting();

        assertConnectFails(bed.client(pair.bound()), Reason.NO_LISTENER, Reason.REFUSED);
        assertCarriesMessages(pair.client(), pair.server());
        assertThat(pair.bound().isDisposed()).isFalse();
    }

    @ContractTest(Coverage.DEVICES)
    void maxConnectionsRefusesUntilAPlaceIsFree(Testbed bed) {
        BoundServer server = bed.bind(bed.echoServer().maxConnections(2));
        List<RdmaConnection> clients = bed.connect(server, 2);

        assertThat(assertConnectFails(bed.client(server), Reason.OVERLOADED)).hasMessageContaining("maxConnections");
        assertCarriesMessages(clients.get(0), clients.get(0));

        Await.completion(clients.get(1).disposeGracefully());
        Await.untilAsserted(() -> bed.connect(server));
    }

    @ContractTest
    void aRefusedClientKeepsNoPlace(Testbed bed) {
        BoundServer server =
                bed.bind(bed.echoServer().maxConnections(1).admit(request -> Mono.just(request.token().length > 0)));
        assertConnectFails(bed.client(server), Reason.REFUSED);

        Await.untilAsserted(() -> bed.connect(bed.client(server).token(Mono.just(new byte[1]))));
    }

    /** A server that admits clients without a token at once, and the one with a token on {@link #verdict}. */
    private static final class Gate {
        final CompletableFuture<Boolean> verdict = new CompletableFuture<>();
        final Testbed.Acceptor acceptor;
        private final AtomicBoolean asked = new AtomicBoolean();
        private final Testbed bed;

        Gate(Testbed bed) {
            this.bed = bed;
            acceptor = bed.accept(bed.server()
                    .admit(request -> request.token().length == 0
                            ? Mono.just(true)
                            : Mono.fromFuture(verdict, true).doOnSubscribe(subscription -> asked.set(true))));
        }

        CompletableFuture<RdmaConnection> knock() {
            CompletableFuture<RdmaConnection> waiting = bed.client(acceptor.bound())
                    .token(Mono.just(new byte[1]))
                    .connect()
                    .toFuture();
            Await.until("admit is asked", asked::get);
            return waiting;
        }
    }
}
