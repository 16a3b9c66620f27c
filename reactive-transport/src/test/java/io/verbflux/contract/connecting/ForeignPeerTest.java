package io.verbflux.contract.connecting;

import static io.verbflux.contract.Await.LIMIT;
import static io.verbflux.contract.Failures.assertConnectFails;
import static io.verbflux.contract.Failures.assertFails;
import static io.verbflux.contract.Messages.assertCarriesMessages;
import static io.verbflux.contract.Messages.payload;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.verbflux.BoundServer;
import io.verbflux.RdmaConnection;
import io.verbflux.contract.Await;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.TestbedTest;
import io.verbflux.core.ConnectFailedException;
import io.verbflux.core.ConnectFailedException.Reason;
import io.verbflux.core.RdmaException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Programs that are not verbflux, on the embedded device's TCP port. */
class ForeignPeerTest {
    private static final byte[] HTTP =
            ("HTTP/1.1 400 Bad Request\r\n" + "X-Padding: none\r\n".repeat(60) + "\r\n").getBytes(UTF_8);

    @TestbedTest(Coverage.ONCE)
    void aForeignClientIsDisconnectedAndHarmsNoOtherConnection(Testbed bed) throws IOException {
        Testbed.Acceptor acceptor = bed.accept(bed.server());
        RdmaConnection client = bed.connect(acceptor.bound());
        RdmaConnection server = acceptor.next();

        for (byte[] garbage : List.of(HTTP, new byte[4096], payload(5, 4096))) {
            try (Socket socket = connectTo(acceptor.bound())) {
                socket.getOutputStream().write(garbage);
                assertClosedByPeer(socket);
            }
        }

        assertCarriesMessages(client, server);
        assertThat(acceptor.accepted()).isEmpty();
    }

    @TestbedTest(Coverage.ONCE)
    void aSilentOrHalfSpokenClientHoldsUpNoOther(Testbed bed) throws IOException {
        BoundServer server = bed.bind(bed.echoServer().maxConnections(1));

        try (Socket silent = connectTo(server);
                Socket halfSpoken = connectTo(server)) {
            halfSpoken.getOutputStream().write(1);
            RdmaConnection connection = bed.connect(server);
            assertCarriesMessages(connection, connection);
            server.dispose();
            assertClosedByPeer(silent);
        }
    }

    @TestbedTest
    void aServerThatDiesBeforeItAnswersIsNotCalledIncompatible(Testbed bed) throws IOException {
        try (ServerSocket dying = listen()) {
            String host = dying.getInetAddress().getHostAddress();
            CompletableFuture<Void> failed = Await.onThread(
                    () -> assertConnectFails(bed.client(dying.getLocalPort()).host(host), Reason.UNREACHABLE));
            try (Socket socket = dying.accept()) {
                socket.shutdownOutput();
                Await.result(failed);
            }
        }
    }

    @TestbedTest
    void aForeignServerIsReportedAsIncompatible(Testbed bed) throws IOException {
        try (ServerSocket foreign = listen()) {
            CompletableFuture<Void> failed = Await.onThread(
                    () -> assertThat(assertConnectFails(bed.client(foreign.getLocalPort()), Reason.INCOMPATIBLE))
                            .hasMessageContaining("verbflux"));
            try (Socket socket = foreign.accept()) {
                socket.getOutputStream().write(HTTP);
                Await.result(failed);
            }
        }
    }

    @TestbedTest
    void aServerThatNeverAnswersTimesOut(Testbed bed) throws IOException {
        try (ServerSocket silent = listen()) {
            assertConnectFails(
                    bed.client(silent.getLocalPort()).connectTimeout(Duration.ofMillis(200)), Reason.TIMED_OUT);
        }
    }

    @TestbedTest
    void aServerThatHangsUpFailsTheConnect(Testbed bed) throws IOException {
        try (ServerSocket rude = listen()) {
            CompletableFuture<RdmaConnection> connect = bed.client(rude.getLocalPort())
                    .connectTimeout(Duration.ofHours(1))
                    .connect()
                    .toFuture();

            rude.accept().close();

            assertThat(Await.failure(connect)).isInstanceOf(ConnectFailedException.class);
        }
    }

    @TestbedTest(Coverage.ONCE)
    void aPortThatAForeignServerHoldsIsInUse(Testbed bed) throws IOException {
        try (ServerSocket foreign = listen()) {
            assertFails(
                    bed.echoServer().port(foreign.getLocalPort()).bind(),
                    RdmaException.class,
                    Integer.toString(foreign.getLocalPort()),
                    "in use");
        }
    }

    private static ServerSocket listen() throws IOException {
        ServerSocket listener = new ServerSocket(0, 4, InetAddress.getLoopbackAddress());
        listener.setSoTimeout((int) LIMIT.toMillis());
        return listener;
    }

    private static Socket connectTo(BoundServer server) throws IOException {
        Socket socket = new Socket(InetAddress.getLoopbackAddress(), server.port());
        socket.setSoTimeout((int) LIMIT.toMillis());
        return socket;
    }

    /** A close with unread bytes arrives as a reset. A timeout is no SocketException. */
    private static void assertClosedByPeer(Socket socket) {
        Throwable failure = catchThrowable(() -> socket.getInputStream().readAllBytes());
        if (failure != null) {
            assertThat(failure).isInstanceOf(SocketException.class);
        }
    }
}
