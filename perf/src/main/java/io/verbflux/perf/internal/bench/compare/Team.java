package io.verbflux.perf.internal.bench.compare;

import static java.util.Objects.requireNonNull;

import io.verbflux.perf.internal.bench.workload.Measurement;
import io.verbflux.perf.internal.client.BenchClient;
import io.verbflux.perf.internal.process.ChildJvm;
import io.verbflux.perf.internal.process.ThreadTimes;
import java.io.IOException;
import java.time.Duration;
import org.agrona.CloseHelper;
import org.jspecify.annotations.Nullable;

/** An entrant's two processes, which stay alive between its turns. */
final class Team implements AutoCloseable {
    /** A run, and the share of its time in which a compiler wanted a core. */
    record Turn(Measurement measurement, double compilerShare) {
        boolean isQuiet() {
            return compilerShare < QUIET_SHARE;
        }
    }

    private static final double QUIET_SHARE = 0.05;

    /** Each turn has new connections, whose memory must be touched before it is timed. */
    private static final int LEAD_INS_PER_RUN = 5;

    private static final int MAX_LEAD_INS = 4;

    /** The first ends and restarts of a run discard compiled code, so one turn is never enough. */
    private static final int QUIET_TURNS = 2;

    private static final int MAX_WARM_UP_FACTOR = 15;
    private static final Duration REST_WINDOW = Duration.ofMillis(10);
    private static final int MAX_REST_WINDOWS = 300;

    private final Entrant entrant;
    private final Trial trial;
    private final ChildJvm responder;
    private final ChildJvm driver;
    private @Nullable ThreadTimes compilers;
    private String medium = "";

    Team(Entrant entrant, Trial trial) throws IOException {
        this.entrant = entrant;
        this.trial = trial;
        ChildJvm.Launch launch = entrant.launch();
        responder = ChildJvm.start("the responder of " + entrant.title, launch);
        try {
            driver = ChildJvm.start("the driver of " + entrant.title, launch);
        } catch (IOException e) {
            responder.close();
            throw e;
        }
    }

    /** What the last turn ran on. */
    String medium() {
        return medium;
    }

    /** Takes turns for at least {@code least}, and then until the compilers are quiet. Returns whether they are. */
    boolean warmUp(Duration least, Duration run) throws IOException, InterruptedException {
        take(run.dividedBy(LEAD_INS_PER_RUN));
        long startNs = System.nanoTime();
        int quietTurns = 0;
        while (entrant.needsWarmUp() && (quietTurns < QUIET_TURNS || System.nanoTime() - startNs < least.toNanos())) {
            if (System.nanoTime() - startNs >= MAX_WARM_UP_FACTOR * least.toNanos()) {
                return false;
            }
            quietTurns = take(run).isQuiet() ? quietTurns + 1 : 0;
        }
        return true;
    }

    /** Connects, runs untimed and then timed, closes, and waits until both processes are at rest. */
    Turn take(Duration duration) throws IOException, InterruptedException {
        connect();
        for (int i = 0; i < MAX_LEAD_INS && entrant.needsWarmUp(); i++) {
            if (run(duration.dividedBy(LEAD_INS_PER_RUN)).isQuiet()) {
                break;
            }
        }
        Turn turn = run(duration);
        disconnect();
        awaitRest();
        return turn;
    }

    /** One bare run, for work that leaves nothing behind. */
    Measurement glance(Duration duration) throws IOException, InterruptedException {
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
        String address =
                order(responder, Worker.Step.RESPOND, "", Duration.ZERO).text();
        medium = order(driver, Worker.Step.CONNECT, address, Duration.ZERO).text();
    }

    private Turn run(Duration duration) throws IOException, InterruptedException {
        if (compilers == null) {
            compilers = ThreadTimes.of("Compiler", responder.pid(), driver.pid());
        }
        long beforeNs = compilers.busyNs();
        Measurement measurement =
                requireNonNull(order(driver, Worker.Step.RUN, "", duration).measurement());
        double share = (double) (compilers.busyNs() - beforeNs) / duration.toNanos();
        return new Turn(measurement, entrant.needsWarmUp() ? share : 0);
    }

    private void disconnect() throws IOException, InterruptedException {
        order(driver, Worker.Step.REST, "", Duration.ZERO);
        order(responder, Worker.Step.REST, "", Duration.ZERO);
    }

    /** The compilers finish their queues here, on free cores, and not during another entrant's turn. */
    private void awaitRest() throws IOException, InterruptedException {
        ThreadTimes threads = ThreadTimes.of("", responder.pid(), driver.pid());
        for (int i = 0; i < MAX_REST_WINDOWS; i++) {
            long beforeNs = threads.busyNs();
            Thread.sleep(REST_WINDOW.toMillis());
            if (Math.abs(threads.busyNs() - beforeNs) < QUIET_SHARE * REST_WINDOW.toNanos()) {
                return;
            }
        }
        System.getLogger(Team.class.getName())
                .log(System.Logger.Level.WARNING, entrant.title + " still uses CPU after its turn, and slows the next");
    }

    private Worker.Answer order(ChildJvm worker, Worker.Step step, String address, Duration duration)
            throws IOException, InterruptedException {
        worker.writeLine(Worker.ORDERS.format(new Worker.Order(step, trial, address, duration.toNanos())));
        Worker.Answer answer = Worker.ANSWERS.parse(worker.readLine(BenchClient.PATIENCE.plus(duration)));
        if (answer.failure() != null) {
            throw new IOException(
                    entrant.isVerbflux() ? entrant.title + " failed: " + answer.failure() : answer.failure());
        }
        return answer;
    }
}
