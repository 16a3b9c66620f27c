package io.verbflux.perf.internal.bench.compare;

import static java.util.Objects.requireNonNull;

import io.verbflux.perf.internal.bench.workload.Measurement;
import io.verbflux.perf.internal.client.ServiceClient;
import io.verbflux.perf.internal.process.ChildJvm;
import io.verbflux.perf.internal.process.ThreadTimes;
import java.io.IOException;
import java.time.Duration;
import org.agrona.CloseHelper;
import org.jspecify.annotations.Nullable;

/** An implementation's two processes, which stay alive between its runs. */
final class ProcessPair implements AutoCloseable {
    /** A run, and the share of its time in which a compiler wanted a core. */
    record Run(Measurement measurement, double compilerShare) {
        boolean isQuiet() {
            return compilerShare < QUIET_SHARE;
        }
    }

    private static final double QUIET_SHARE = 0.05;

    /** Each run has new connections, whose memory must be touched before it is timed. */
    private static final int LEAD_INS_PER_RUN = 5;

    private static final int MAX_LEAD_INS = 4;

    /** The JVM discards compiled code when a run first ends and restarts, so one quiet run is not enough. */
    private static final int QUIET_RUNS = 2;

    private static final int MAX_WARM_UP_FACTOR = 15;
    private static final Duration IDLE_CHECK = Duration.ofMillis(10);
    private static final int MAX_IDLE_CHECKS = 300;

    private final Implementation implementation;
    private final Trial trial;
    private final ChildJvm responder;
    private final ChildJvm driver;
    private @Nullable ThreadTimes compilers;
    private String medium = "";

    ProcessPair(Implementation implementation, Trial trial) throws IOException {
        this.implementation = implementation;
        this.trial = trial;
        ChildJvm.Launch launch = implementation.launch();
        responder = ChildJvm.start("the responder of " + implementation.title, launch);
        try {
            driver = ChildJvm.start("the driver of " + implementation.title, launch);
        } catch (IOException e) {
            responder.close();
            throw e;
        }
    }

    /** What the last run ran on. */
    String medium() {
        return medium;
    }

    /** Runs for at least {@code least}, and then until the compilers are quiet. Returns whether they are. */
    boolean warmUp(Duration least, Duration run) throws IOException, InterruptedException {
        measure(run.dividedBy(LEAD_INS_PER_RUN));
        long startNs = System.nanoTime();
        int quietRuns = 0;
        while (implementation.needsWarmUp()
                && (quietRuns < QUIET_RUNS || System.nanoTime() - startNs < least.toNanos())) {
            if (System.nanoTime() - startNs >= MAX_WARM_UP_FACTOR * least.toNanos()) {
                return false;
            }
            quietRuns = measure(run).isQuiet() ? quietRuns + 1 : 0;
        }
        return true;
    }

    /** Connects, runs untimed and then timed, closes, and waits until both processes are idle. */
    Run measure(Duration duration) throws IOException, InterruptedException {
        connect();
        for (int i = 0; i < MAX_LEAD_INS && implementation.needsWarmUp(); i++) {
            if (run(duration.dividedBy(LEAD_INS_PER_RUN)).isQuiet()) {
                break;
            }
        }
        Run run = run(duration);
        disconnect();
        awaitIdle();
        return run;
    }

    /** One bare run, for work that leaves nothing behind. */
    Measurement measureOnce(Duration duration) throws IOException, InterruptedException {
        connect();
        Measurement measurement = run(duration).measurement();
        disconnect();
        return measurement;
    }

    @Override
    public void close() {
        CloseHelper.closeAll(driver, responder);
    }

    private void connect() throws IOException, InterruptedException {
        String address = send(responder, Worker.Step.RESPOND, "", Duration.ZERO).text();
        medium = send(driver, Worker.Step.CONNECT, address, Duration.ZERO).text();
    }

    private Run run(Duration duration) throws IOException, InterruptedException {
        if (compilers == null) {
            compilers = ThreadTimes.of("Compiler", responder.pid(), driver.pid());
        }
        long beforeNs = compilers.busyNs();
        Measurement measurement =
                requireNonNull(send(driver, Worker.Step.RUN, "", duration).measurement());
        double share = (double) (compilers.busyNs() - beforeNs) / duration.toNanos();
        return new Run(measurement, implementation.needsWarmUp() ? share : 0);
    }

    private void disconnect() throws IOException, InterruptedException {
        send(driver, Worker.Step.DISCONNECT, "", Duration.ZERO);
        send(responder, Worker.Step.DISCONNECT, "", Duration.ZERO);
    }

    /** The compilers finish their queues here, on free cores, and not during another implementation's run. */
    private void awaitIdle() throws IOException, InterruptedException {
        ThreadTimes threads = ThreadTimes.of("", responder.pid(), driver.pid());
        for (int i = 0; i < MAX_IDLE_CHECKS; i++) {
            long beforeNs = threads.busyNs();
            Thread.sleep(IDLE_CHECK.toMillis());
            if (Math.abs(threads.busyNs() - beforeNs) < QUIET_SHARE * IDLE_CHECK.toNanos()) {
                return;
            }
        }
        System.getLogger(ProcessPair.class.getName())
                .log(
                        System.Logger.Level.WARNING,
                        implementation.title + " still uses CPU after its run, and slows the next");
    }

    private Worker.Response send(ChildJvm worker, Worker.Step step, String address, Duration duration)
            throws IOException, InterruptedException {
        worker.writeLine(Worker.COMMANDS.format(new Worker.Command(step, trial, address, duration.toNanos())));
        Worker.Response response = Worker.RESPONSES.parse(worker.readLine(ServiceClient.TIMEOUT.plus(duration)));
        if (response.failure() != null) {
            throw new IOException(
                    implementation.isVerbflux()
                            ? implementation.title + " failed: " + response.failure()
                            : response.failure());
        }
        return response;
    }
}
