package io.verbflux.perf.internal.cli;

import static java.util.Objects.requireNonNull;

import io.verbflux.perf.internal.bench.AllocationBenchmark;
import io.verbflux.perf.internal.bench.RuntimeSettings;
import io.verbflux.perf.internal.process.ChildJvm;
import io.verbflux.perf.internal.text.Report;
import java.util.Collection;
import java.util.Locale;
import org.openjdk.jmh.profile.GCProfiler;
import org.openjdk.jmh.results.RunResult;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.TimeValue;
import org.openjdk.jmh.runner.options.VerboseMode;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
        name = "allocation",
        description = "Measure the bytes allocated for each message, with JMH's gc profiler.",
        footer = {
            "%nIt counts both ends of a stream with a flyweight codec, through send and through trySend."
                    + " The cost of starting a send is spread over its messages, so expect a small fraction of a byte.",
            "%nExample:%n  verbflux bench allocation --size 64 --seconds 2"
        })
final class AllocationCommand extends TimedCommand {
    /** JMH times whole invocations, which would take long with larger messages. */
    private static final int MAX_BYTES = 64 << 10;

    @Mixin
    MessageSize size = new MessageSize();

    @Override
    void measure(RuntimeSettings settings) throws RunnerException {
        int sizeBytes = size.checked(this, MAX_BYTES);
        // JMH hides the cause of a failure in its forked JVM, so meet a missing device here.
        settings.build().close();
        // JMH's lock is for the sake of timings, and only bytes are reported here.
        System.setProperty("jmh.ignoreLock", "true");
        Collection<RunResult> results = new Runner(new OptionsBuilder()
                        .include(AllocationBenchmark.class.getName())
                        .addProfiler(GCProfiler.class)
                        .param("sizeBytes", Integer.toString(sizeBytes))
                        .param("provider", provider.name())
                        .param("idle", idle.name())
                        .param("loops", Integer.toString(loops))
                        .forks(1)
                        .jvmArgs(ChildJvm.FLAGS.toArray(String[]::new))
                        .warmupIterations(1)
                        .warmupTime(TimeValue.milliseconds(warmUp.toMillis()))
                        .measurementIterations(1)
                        .measurementTime(TimeValue.milliseconds(duration.toMillis()))
                        .shouldFailOnError(true)
                        .verbosity(VerboseMode.SILENT)
                        .build())
                .run();

        Report report = new Report().both("mode", spec.name()).size("size", "size", sizeBytes);
        for (RunResult result : results) {
            String method = result.getPrimaryResult().getLabel();
            double bytes = requireNonNull(result.getSecondaryResults().get("gc.alloc.rate.norm"))
                    .getScore();
            report.value(method.replace("tryS", "try_s") + "_bytes_per_msg", bytes)
                    .line(method, String.format(Locale.ROOT, "%.3f bytes allocated a message", bytes));
        }
        report.print(out(), json);
    }
}
