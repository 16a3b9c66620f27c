package io.verbflux.contract.failure;

import static io.verbflux.contract.Failures.assertConnectFails;
import static io.verbflux.contract.Failures.assertFails;
import static io.verbflux.contract.Messages.assertCarriesMessages;
import static io.verbflux.core.Codecs.bytes;
import static io.verbflux.core.Codecs.int64;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.BoundServer;
import io.verbflux.DatagramEndpoint;
import io.verbflux.RdmaClient;
import io.verbflux.RdmaConnection;
import io.verbflux.contract.Await;
import io.verbflux.contract.ChildJvm;
import io.verbflux.contract.ClientNamespace;
import io.verbflux.contract.Clocks;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.Datagrams;
import io.verbflux.contract.ExpectedWarnings;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.TestbedTest;
import io.verbflux.contract.Variant;
import io.verbflux.core.ConnectFailedException;
import io.verbflux.core.ConnectFailedException.Reason;
import io.verbflux.core.ConnectionLostException;
import io.verbflux.core.RdmaException;
import io.verbflux.core.internal.verbs.EmbeddedSettings;
import java.io.IOException;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import reactor.core.publisher.Mono;

/**
 * Whatever becomes of the peer, the network or the device, every call ends. The tests print how long that took, and
 * {@code -Dverbflux.test.peerTimeoutMs} sets the timeout to measure against.
 */
@ExpectedWarnings({"its device was removed", "has been blocked for"})
class LivenessTest {
    private static final Duration TIMEOUT =
            Duration.ofMillis(Long.getLong("verbflux.test.peerTimeoutMs", Testbed.scaled(1000, 2500)));
    private static final Duration NEVER = Duration.ofHours(1);

    @TestbedTest
    void aKilledPeerFailsEveryCallWithoutAnyTimeout(Testbed bed) {
        ChildJvm child = startServer(bed);
        Pending pending = new Pending(bed, portOf(child), NEVER).withTransfers().withGracefulEnd();
        CompletableFuture<RdmaConnection> connecting = knock(bed, Integer.parseInt(child.awaitLine("undecided ")));
        child.awaitLine("asked");
        pending.assertNoneHasEnded();

        measure(bed, "killed", child::dispose, pending::assertAllFail);

        assertThat(Await.failure(connecting)).isInstanceOf(ConnectFailedException.class);
        pending.assertNothingIsLeft();
    }

    /** A card answers for a frozen process, so this holds on the embedded device alone. */
    @TestbedTest
    void aFrozenPeerFailsEveryCallAfterPeerTimeout(Testbed bed) {
        ChildJvm child = startServer(bed);
        assertSilenceEndsEverything(bed, portOf(child), "frozen", child::freeze);
    }

    /** The connections are made at different times, so that the pause begins at every point between their probes. */
    @ContractTest(Coverage.ONCE)
    void aPauseThatIsShorterThanThePeerTimeoutLosesNoIdleConnection(Testbed bed) {
        Duration timeout = Clocks.TIMEOUT;
        ChildJvm child = startServer(bed);
        RdmaClient client = bed.client(portOf(child)).peerTimeout(timeout);
        List<RdmaConnection> connections = new ArrayList<>();
        for (int i = 0; i < 10; i++) {
            connections.add(bed.connect(client));
            Clocks.advance(bed.clientRuntime(), timeout.dividedBy(20));
        }

        child.freeze();
        Clocks.advance(bed.clientRuntime(), timeout.multipliedBy(7).dividedBy(10));
        child.thaw();

        assertThat(connections).allSatisfy(connection -> Await.completion(connection.send(Mono.just(1L), int64())));
    }

    @TestbedTest
    @Tag("contract")
    @EnabledIfSystemProperty(named = ClientNamespace.PROPERTY, matches = ".+")
    void anUnreachablePeerFailsEveryCallAfterPeerTimeout(Testbed bed) {
        int port = Pending.serve(bed, NEVER).port();
        assertSilenceEndsEverything(bed, port, "unreachable", () -> ClientNamespace.cutOff(bed));
    }

    @TestbedTest
    @Tag("contract")
    @EnabledIfSystemProperty(named = ClientNamespace.PROPERTY, matches = ".+")
    void bothEndsOfAnIdleConnectionNoticeThatTheNetworkIsGone(Testbed bed) {
        Testbed.Pair pair = bed.pair(server -> server.peerTimeout(TIMEOUT), client -> client.peerTimeout(TIMEOUT));

        measure(bed, "unreachable while idle", () -> ClientNamespace.cutOff(bed), () -> {
            assertFails(pair.client().receive(bytes()), ConnectionLostException.class, "peerTimeout");
            assertFails(pair.server().receive(bytes()), ConnectionLostException.class, "peerTimeout");
        });
    }

    @ContractTest
    void aPeerThatOnlyTakesNoMessagesIsKept(Testbed bed) {
        BoundServer server = Pending.serve(bed, TIMEOUT);
        Pending pending = new Pending(bed, server.port(), TIMEOUT);

        Await.pause(TIMEOUT.multipliedBy(3).dividedBy(2));

        pending.assertNoneHasEnded();
        pending.withTransfers();
        server.dispose();
        pending.assertAllFail();
    }

    @TestbedTest(Coverage.ONCE)
    void aPeerWhoseLoopIsBlockedIsKept(Testbed bed) {
        CompletableFuture<Void> released = new CompletableFuture<>();
        Testbed.Pair pair = bed.pair(server -> server.peerTimeout(TIMEOUT), client -> client.peerTimeout(TIMEOUT));
        bed.own(() -> released.complete(null));
        CompletableFuture<Long> taken = pair.server()
                .receive(int64())
                .next()
                .doOnNext(number -> released.join())
                .toFuture();
        assertThat(pair.client().trySend(1L, int64())).isTrue();

        Await.pause(TIMEOUT.multipliedBy(3).dividedBy(2));
        released.complete(null);

        Await.result(taken);
        assertCarriesMessages(pair.client(), pair.server());
    }

    @TestbedTest
    void aFatalDeviceErrorFailsEveryCall(Testbed bed) throws IOException {
        BoundServer server = assertDeviceEventEndsEverything(bed, "raise.device_fatal", "fatal error");

        assertThat(bed.connect(server).isDisposed()).isFalse();
    }

    @TestbedTest
    void aRemovedDeviceFailsEveryCallAndEndsItsServers(Testbed bed) throws IOException {
        BoundServer server = assertDeviceEventEndsEverything(bed, "raise.device_removal", "removed");

        Await.completion(server.onDispose());
        Await.completion(server.receive(Pending.INBOX, bytes()).then());
    }

    private static void assertSilenceEndsEverything(Testbed bed, int port, String fate, Runnable silence) {
        Pending pending = new Pending(bed, port, TIMEOUT).withTransfers();
        pending.assertNoneHasEnded();

        measure(
                bed,
                fate,
                silence,
                () -> assertThat(pending.withGracefulEnd().assertAllFail()).hasMessageContaining("peerTimeout"));

        pending.assertNothingIsLeft();
        RdmaClient client = bed.client(port).connectTimeout(Duration.ofMillis(300));
        long startNs = System.nanoTime();
        assertThat(assertConnectFails(client, Reason.TIMED_OUT)).hasMessageContaining("connectTimeout of 300 ms");
        System.out.printf("%s, %s: a connect with 300 ms failed after %d ms%n", fate, bed.variant(), msSince(startNs));
        assertThat(msSince(startNs)).isGreaterThanOrEqualTo(300);
    }

    private static BoundServer assertDeviceEventEndsEverything(Testbed bed, String event, String mention)
            throws IOException {
        BoundServer server = Pending.serve(bed, NEVER);
        Pending pending = new Pending(bed, server.port(), NEVER).withTransfers().withGracefulEnd();
        CompletableFuture<Void> asked = new CompletableFuture<>();
        CompletableFuture<RdmaConnection> connecting =
                knock(bed, undecided(bed, () -> asked.complete(null)).port());
        Await.result(asked);
        DatagramEndpoint endpoint = Datagrams.client(bed);
        try (DatagramSocket mute = new DatagramSocket(0, InetAddress.getLoopbackAddress())) {
            List<CompletableFuture<Void>> datagramCalls = List.of(
                    endpoint.receive(bytes()).then().toFuture(),
                    endpoint.send(endpoint.address(), Mono.<Long>never(), int64())
                            .toFuture(),
                    endpoint.send((InetSocketAddress) mute.getLocalSocketAddress(), Mono.just(1L), int64())
                            .toFuture());
            Await.stays("the calls wait", () -> datagramCalls.stream().noneMatch(CompletableFuture::isDone));
            pending.assertNoneHasEnded();

            EmbeddedSettings.set(event, 1);

            assertThat(datagramCalls)
                    .allSatisfy(call -> assertThat(Await.failure(call))
                            .isInstanceOf(RdmaException.class)
                            .hasMessageContaining(mention));
        }
        pending.assertAllFail();
        pending.assertNothingIsLeft();
        assertThat(Await.failure(connecting)).isInstanceOf(ConnectFailedException.class);
        Await.completion(endpoint.onDispose());
        return server;
    }

    private static void measure(Testbed bed, String fate, Runnable cause, Runnable awaitErrors) {
        long startNs = System.nanoTime();
        cause.run();
        awaitErrors.run();
        System.out.printf("%s, %s: all had failed after %d ms%n", fate, bed.variant(), msSince(startNs));
    }

    private static long msSince(long startNs) {
        return TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - startNs);
    }

    private static BoundServer undecided(Testbed bed, Runnable onAsked) {
        return bed.bind(bed.echoServer()
                .peerTimeout(NEVER)
                .admit(request -> Mono.fromRunnable(onAsked).then(Mono.never())));
    }

    private static CompletableFuture<RdmaConnection> knock(Testbed bed, int port) {
        return bed.client(port)
                .connectTimeout(NEVER)
                .peerTimeout(NEVER)
                .connect()
                .toFuture();
    }

    private static ChildJvm startServer(Testbed bed) {
        return bed.own(ChildJvm.start(Server.class, bed.variant().name()));
    }

    private static int portOf(ChildJvm child) {
        return Integer.parseInt(child.awaitLine("port "));
    }

    static final class Server {
        public static void main(String[] arguments) throws IOException {
            Testbed bed = new Testbed(Variant.valueOf(arguments[0]));
            System.out.println("undecided "
                    + undecided(bed, () -> System.out.println("asked")).port());
            System.out.println("port " + Pending.serve(bed, NEVER).port());
            ChildJvm.awaitEndOfParent();
        }
    }
}
