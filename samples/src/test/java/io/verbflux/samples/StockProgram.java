package io.verbflux.samples;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.BoundServer;
import io.verbflux.RdmaServer;
import io.verbflux.core.ConnectFailedException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.stream.Stream;
import reactor.core.publisher.Mono;

/** A running program of rdma-core's. Closing it ends the process. */
final class StockProgram implements AutoCloseable {
    static final String HOST = System.getProperty("verbflux.test.host", "localhost");
    static final Duration LIMIT = Duration.ofSeconds(60);

    private static final Duration RETRY = Duration.ofMillis(100);

    private final Path log;
    private final Process process;

    StockProgram(Object... command) {
        try {
            log = Files.createTempFile("stock-program", ".log");
            process = new ProcessBuilder(Stream.of(command).map(String::valueOf).toList())
                    .redirectErrorStream(true)
                    .redirectOutput(log.toFile())
                    .start();
        } catch (IOException e) {
            throw new UncheckedIOException("cannot run " + command[0] + ", which rdmacm-utils has", e);
        }
    }

    /** The device's IPv4 address, and its IPv6 address if it has one. */
    static Stream<String> hosts() {
        return Stream.of(HOST, System.getProperty("verbflux.test.host6")).filter(Objects::nonNull);
    }

    /** The stock servers cannot pick a port and say which. */
    static int freePort(String host) {
        BoundServer server =
                RdmaServer.create().host(host).handle(conn -> Mono.empty()).bindNow();
        server.disposeGracefully().block(LIMIT);
        return server.port();
    }

    /** Runs a client again until it finds this program listening. */
    <T> T onceListening(Supplier<T> client) {
        for (long tries = LIMIT.dividedBy(RETRY); ; tries--) {
            try {
                return client.get();
            } catch (ConnectFailedException e) {
                if (e.reason() != ConnectFailedException.Reason.NO_LISTENER || tries == 0) {
                    throw e;
                }
                assertThat(exitsWithin(RETRY))
                        .as("it ended, with: %s", output())
                        .isFalse();
            }
        }
    }

    int exitStatus() {
        assertThat(exitsWithin(LIMIT)).as("it ended, after: %s", output()).isTrue();
        return process.exitValue();
    }

    String outputOnSuccess() {
        assertThat(exitStatus()).as("its exit status, after: %s", output()).isZero();
        return output();
    }

    String output() {
        try {
            return Files.readString(log, StandardCharsets.ISO_8859_1);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private boolean exitsWithin(Duration time) {
        try {
            return process.waitFor(time.toMillis(), TimeUnit.MILLISECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new AssertionError("interrupted", e);
        }
    }

    @Override
    public void close() {
        process.destroyForcibly().onExit().join();
        try {
            Files.delete(log);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
