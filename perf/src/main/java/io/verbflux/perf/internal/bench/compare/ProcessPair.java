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
    /**
     * A timed run.
     *
     * @param compilerShare the share of its time in which a compiler wanted a core
     * @param serverCpuNs the CPU time of the responder's process, without its compilers
     */
    record Run(Measurement measurement, double compilerShare, long serverCpuNs) {
        boolean isQuiet() {
            return compilerShare < QUIET_SHARE;
        }
    }

    private static final String COMPILER = "Compiler";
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

    ProcessPair(Implementation implementation, Trial trial) throws IOException, InterruptedException {
        if (trial.conditions().tls() != TlsEngine.NONE) {
            TlsEngine.prepareKey();
        }
        this.implementation = implementation;
        this.trial = trial;
        Cores cores = trial.conditions().cores();
        ChildJvm.Launch launch = implementation.launch();
        responder = ChildJvm.start("the responder of " + implementation.title, cores.launcher(Cores.RESPONDER), launch);
        try {
            driver = ChildJvm.start("the driver of " + implementation.title, cores.launcher(Cores.DRIVER), launch);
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
        boolean quiet = true;
        for (Trial stage : trial.warmUps()) {
            quiet = warmUp(stage, least, run);
        }
        return quiet;
    }

    private boolean warmUp(Trial stage, Duration least, Duration run) throws IOException, InterruptedException {
        measure(stage, run.dividedBy(LEAD_INS_PER_RUN), BusyProcesses.NONE);
        long startNs = System.nanoTime();
        int quietRuns = 0;
        while (implementation.needsWarmUp()
                && (quietRuns < QUIET_RUNS || System.nanoTime() - startNs < least.toNanos())) {
            if (System.nanoTime() - startNs >= MAX_WARM_UP_FACTOR * least.toNanos()) {
                return false;
            }
            quietRuns = measure(stage, run, BusyProcesses.NONE).isQuiet() ? quietRuns + 1 : 0;
        }
        return true;
    }

    /** Connects, runs untimed and then timed, closes, and waits until both processes are idle. */
    Run measure(Duration duration, BusyProcesses others) throws IOException, InterruptedException {
        return measure(trial, duration, others);
    }

    private Run measure(Trial work, Duration duration, BusyProcesses others) throws IOException, InterruptedException {
        connect(work);
        Run run;
        others.setBusy(true);
        try {
            run = runAfterLeadIn(duration);
        } finally {
            others.setBusy(false);
        }
        disconnect();
        awaitIdle();
        return run;
    }

    private Run runAfterLeadIn(Duration duration) throws IOException, InterruptedException {
        for (int i = 0; i < MAX_LEAD_INS && implementation.needsWarmUp(); i++) {
            if (run(duration.dividedBy(LEAD_INS_PER_RUN)).isQuiet()) {
                break;
            }
        }
        return run(duration);
    }

    /** One bare run, for work that leaves nothing behind. */
    Run measureOnce(Duration duration) throws IOException, InterruptedException {
        connect(trial);
        Run run = run(duration);
        disconnect();
        return run;
    }

    @Override
    public void close() {
        CloseHelper.closeAll(driver, responder);
    }

    private void connect(Trial work) throws IOException, InterruptedException {
        String address =
                send(responder, Worker.Step.RESPOND, work, "", Duration.ZERO).text();
        medium = send(driver, Worker.Step.CONNECT, work, address, Duration.ZERO).text();
    }

    private Run run(Duration duration) throws IOException, InterruptedException {
        if (compilers == null) {
            compilers = ThreadTimes.of(COMPILER, responder.pid(), driver.pid());
        }
        ThreadTimes server = ThreadTimes.without(COMPILER, responder.pid());
        long serverBeforeNs = server.cpuNs();
        long beforeNs = compilers.busyNs();
        Measurement measurement = requireNonNull(
                send(driver, Worker.Step.RUN, trial, "", duration).measurement());
        double share = (double) (compilers.busyNs() - beforeNs) / duration.toNanos();
        return new Run(measurement, implementation.needsWarmUp() ? share : 0, server.cpuNs() - serverBeforeNs);
    }

    private void disconnect() throws IOException, InterruptedException {
        send(driver, Worker.Step.DISCONNECT, trial, "", Duration.ZERO);
        send(responder, Worker.Step.DISCONNECT, trial, "", Duration.ZERO);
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

    private Worker.Response send(ChildJvm worker, Worker.Step step, Trial work, String address, Duration duration)
            throws IOException, InterruptedException {
        worker.writeLine(Worker.COMMANDS.format(new Worker.Command(step, work, address, duration.toNanos())));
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
