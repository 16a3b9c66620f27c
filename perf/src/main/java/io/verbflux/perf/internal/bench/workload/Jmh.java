package io.verbflux.perf.internal.bench.workload;

import static java.util.Objects.requireNonNull;

import io.verbflux.perf.internal.process.ChildJvm;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.profile.GCProfiler;
import org.openjdk.jmh.results.Result;
import org.openjdk.jmh.results.RunResult;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.ChainedOptionsBuilder;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.TimeValue;
import org.openjdk.jmh.runner.options.VerboseMode;

/** Runs a class of JMH benchmarks with the gc profiler, each method in a JVM of its own. */
public final class Jmh {
    /** One operation's mean time, that of the fastest and the slowest iteration, and the bytes that it allocates. */
    public record Score(String method, double ns, double minNs, double maxNs, double bytes) {}

    private Jmh() {}

    /** Divides {@code duration} among the iterations. */
    public static List<Score> run(
            Class<?> benchmarks, Map<String, String> parameters, Duration warmUp, Duration duration, int iterations)
            throws RunnerException {
        // JMH's lock is one file for all users of the host, and would fail a run that can well go on.
        System.setProperty("jmh.ignoreLock", "true");
        ChainedOptionsBuilder options = new OptionsBuilder()
                .include(Pattern.quote(benchmarks.getName() + "."))
                .addProfiler(GCProfiler.class)
                .mode(Mode.AverageTime)
                .timeUnit(TimeUnit.NANOSECONDS)
                .forks(1)
                .jvmArgs(ChildJvm.FLAGS.toArray(String[]::new))
                .warmupIterations(iterations)
                .warmupTime(TimeValue.nanoseconds(warmUp.toNanos() / iterations))
                .measurementIterations(iterations)
                .measurementTime(TimeValue.nanoseconds(duration.toNanos() / iterations))
                .shouldFailOnError(true)
                .verbosity(VerboseMode.SILENT);
        parameters.forEach(options::param);
        try {
            return new Runner(options.build()).run().stream().map(Jmh::score).toList();
        } catch (RunnerException e) {
            // What the benchmark threw is attached to the cause.
            Throwable cause = e.getCause();
            if (cause == null || cause.getSuppressed().length == 0) {
                throw e;
            }
            throw new RunnerException(benchmarks.getSimpleName() + " failed: " + cause.getSuppressed()[0], e);
        }
    }

    private static Score score(RunResult run) {
        Result<?> time = run.getPrimaryResult();
        return new Score(
                time.getLabel(),
                time.getScore(),
                time.getStatistics().getMin(),
                time.getStatistics().getMax(),
                requireNonNull(run.getSecondaryResults().get("gc.alloc.rate.norm"))
                        .getScore());
    }
}
