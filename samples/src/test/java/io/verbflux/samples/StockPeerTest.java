package io.verbflux.samples;

import static io.verbflux.core.Codecs.bytes;
import static io.verbflux.samples.StockProgram.HOST;
import static io.verbflux.samples.StockProgram.LIMIT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import io.verbflux.BoundServer;
import io.verbflux.RdmaClient;
import io.verbflux.RdmaConnection;
import io.verbflux.RdmaServer;
import io.verbflux.core.ConnectFailedException;
import io.verbflux.core.ConnectFailedException.Reason;
import io.verbflux.core.RawOptions;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.logging.Handler;
import java.util.logging.LogRecord;
import java.util.logging.Logger;
import java.util.logging.StreamHandler;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Connections with rdma-core's own programs. In ucmatose, the server sends its messages and then the client. */
@Tag("kernel")
@Timeout(120)
class StockPeerTest {
    private static final int MESSAGES = 10;
    private static final int MESSAGE_BYTES = 100;
    private static final RawOptions RAW = RawOptions.create().receiveBuffers(MESSAGES, MESSAGE_BYTES);
    private static final Flux<byte[]> OUTGOING = Flux.range(0, MESSAGES).map(i -> new byte[MESSAGE_BYTES]);
    private static final List<Integer> LENGTHS = Collections.nCopies(MESSAGES, MESSAGE_BYTES);
    private static final String ADVICE = "use raw(RawOptions) with a plain verbs program";

    @Test
    void aRawServerExchangesMessagesWithUcmatose() {
        CompletableFuture<List<Integer>> received = new CompletableFuture<>();
        BoundServer server = RdmaServer.create()
                .host(HOST)
                .raw(RAW)
                .handle(conn -> conn.send(OUTGOING, bytes())
                        .then(lengths(conn).take(MESSAGES).collectList())
                        .doOnNext(received::complete)
                        .then())
                .bindNow();
        try (StockProgram ucmatose = ucmatose("-s", server.port())) {
            assertThat(ucmatose.outputOnSuccess()).contains("data transfers complete");
            assertThat(received).isCompletedWithValue(LENGTHS);
        } finally {
            server.dispose();
        }
    }

    @Test
    void aRawClientExchangesMessagesWithUcmatoseWhoseDisconnectCompletesReceive() {
        int port = StockProgram.freePort(HOST);
        try (StockProgram ucmatose = ucmatose("-b", port)) {
            RdmaConnection conn = ucmatose.onceListening(
                    RdmaClient.create().host(HOST).port(port).raw(RAW)::connectNow);
            try {
                assertThat(lengths(conn).take(MESSAGES).collectList().block(LIMIT))
                        .isEqualTo(LENGTHS);
                conn.send(OUTGOING, bytes()).block(LIMIT);

                assertThat(lengths(conn).collectList().block(LIMIT)).isEmpty();
                assertThat(ucmatose.outputOnSuccess()).contains("data transfers complete");
            } finally {
                conn.dispose();
            }
        }
    }

    @Test
    void aFramedServerRejectsRpingAndLogsWhy() {
        CompletableFuture<String> logged = new CompletableFuture<>();
        Handler capture = new StreamHandler() {
            @Override
            public synchronized void publish(LogRecord entry) {
                if (entry.getMessage().startsWith("refused")) {
                    logged.complete(entry.getMessage());
                }
            }
        };
        BoundServer server =
                RdmaServer.create().host(HOST).handle(conn -> Mono.never()).bindNow();
        Logger.getLogger("").addHandler(capture);
        try (StockProgram rping = new StockProgram("rping", "-c", "-C", 1, "-a", HOST, "-p", server.port())) {
            rping.exitStatus();

            assertThat(rping.output()).contains("RDMA_CM_EVENT_REJECTED");
            assertThat(Mono.fromFuture(logged).block(LIMIT)).contains(ADVICE);
        } finally {
            Logger.getLogger("").removeHandler(capture);
            server.dispose();
        }
    }

    @Test
    void aFramedClientRefusesRpingAndSaysWhy() {
        int port = StockProgram.freePort(HOST);
        try (StockProgram rping = new StockProgram("rping", "-s", "-a", HOST, "-p", port)) {
            assertThatExceptionOfType(ConnectFailedException.class)
                    .isThrownBy(() ->
                            rping.onceListening(RdmaClient.create().host(HOST).port(port)::connectNow))
                    .withMessageContaining(ADVICE)
                    .returns(Reason.INCOMPATIBLE, ConnectFailedException::reason);
        }
    }

    private static StockProgram ucmatose(String roleOption, int port) {
        return new StockProgram("ucmatose", roleOption, HOST, "-p", port, "-C", MESSAGES, "-S", MESSAGE_BYTES);
    }

    private static Flux<Integer> lengths(RdmaConnection conn) {
        return conn.receive((in, offset, length) -> length);
    }
}
