package io.verbflux.perf.internal.bench.compare;

import io.verbflux.core.Provider;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.perf.internal.bench.workload.Measurement;
import io.verbflux.perf.internal.client.LocalServer;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.ServerSocket;
import java.time.Duration;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** perftest's {@code ib_read_bw}, with both ends on this host's RDMA device. Each run starts its own two processes. */
final class PerftestAdapter implements Adapter {
    /** The line of figures starts with the size and the count. Its rates rest on a clock that is wrong in some guests. */
    private static final Pattern COUNT = Pattern.compile("^ *\\d+\\s+([1-9]\\d*)\\s", Pattern.MULTILINE);

    private static final String NO_SERVER_YET = "Unable to perform rdma_client function";
    private static final int MAX_CONNECTS = 40;
    private static final Duration CONNECT_PAUSE = Duration.ofMillis(250);

    /** It counts in whole seconds, and leaves out this many at the start and at the end. */
    private static final int MARGIN_SECONDS = 1;

    @Override
    public Responder respond(Trial trial) throws IOException {
        try (RdmaRuntime runtime = RdmaRuntime.builder().build()) {
            if (runtime.devices().stream().noneMatch(device -> device.provider() == Provider.VERBS)) {
                throw new IOException("this host has no RDMA device: run it on one that has, or in scripts/rxe-vm");
            }
            return new Responder(LocalServer.host(runtime, Provider.VERBS), () -> {});
        }
    }

    @Override
    public Driver connect(Trial trial, String address) {
        return new Driver("verbs", duration -> run("ib_read_bw", address, trial.sizeBytes(), duration), () -> {});
    }

    static Measurement run(String program, String host, int sizeBytes, Duration duration) throws InterruptedException {
        Duration counted = Duration.ofSeconds(Math.max(1, duration.toSeconds()));
        Duration whole = counted.plusSeconds(2 * MARGIN_SECONDS);
        List<String> serve = List.of(
                program,
                "--size=" + sizeBytes,
                "--outs=16",
                "--tx-depth=16",
                "--duration=" + whole.toSeconds(),
                "--margin=" + MARGIN_SECONDS,
                "--port=" + freePort(),
                "--rdma_cm",
                "--CPU-freq");
        List<String> connect = Stream.concat(serve.stream(), Stream.of(host)).toList();
        try (Program server = new Program(serve)) {
            Program.Result result;
            int connects = 0;
            do {
                Thread.sleep(CONNECT_PAUSE.toMillis());
                result = Program.run(connect, whole);
            } while (result.output().contains(NO_SERVER_YET) && server.isRunning() && ++connects < MAX_CONNECTS);
            Matcher count = COUNT.matcher(result.output());
            if (result.exitCode() != 0 || !count.find()) {
                throw new IllegalStateException(program + " printed '" + result.output() + "'");
            }
            return new Measurement(Long.parseLong(count.group(1)), counted.toNanos(), null);
        } catch (UncheckedIOException e) {
            throw new IllegalStateException("cannot run " + program + ": install Debian's package perftest", e);
        }
    }

    private static int freePort() {
        try (ServerSocket socket = new ServerSocket(0)) {
            return socket.getLocalPort();
        } catch (IOException e) {
            throw new IllegalStateException("cannot find a free port: " + e.getMessage(), e);
        }
    }
}
