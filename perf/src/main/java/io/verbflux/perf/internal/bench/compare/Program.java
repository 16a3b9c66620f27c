package io.verbflux.perf.internal.bench.compare;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.verbflux.perf.internal.client.ServiceClient;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** A native benchmark, which prints only a few lines. Closing it ends it. */
final class Program implements AutoCloseable {
    record Result(int exitCode, String output) {}

    private final String name;
    private final Process process;

    Program(List<String> command) {
        name = command.get(0);
        try {
            process = new ProcessBuilder(command).redirectErrorStream(true).start();
        } catch (IOException e) {
            throw new UncheckedIOException(e.getMessage(), e);
        }
    }

    static Result run(List<String> command, Duration expected) throws InterruptedException {
        try (Program program = new Program(command)) {
            return program.await(expected);
        }
    }

    /** Gives up before the comparison gives up on this process, which would leave the program behind. */
    Result await(Duration expected) throws InterruptedException {
        Duration limit = expected.plus(ServiceClient.TIMEOUT.dividedBy(2));
        if (!process.waitFor(limit.toMillis(), TimeUnit.MILLISECONDS)) {
            throw new IllegalStateException(name + " did not end within " + limit.toSeconds() + " s");
        }
        try {
            return new Result(
                    process.exitValue(), new String(process.getInputStream().readAllBytes(), UTF_8).strip());
        } catch (IOException e) {
            throw new UncheckedIOException(e.getMessage(), e);
        }
    }

    boolean isRunning() {
        return process.isAlive();
    }

    @Override
    public void close() {
        process.destroyForcibly().onExit().join();
    }
}
