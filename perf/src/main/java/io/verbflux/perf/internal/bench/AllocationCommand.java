package io.verbflux.perf.internal.bench;

import io.verbflux.perf.internal.bench.workload.AllocationBenchmark;
import io.verbflux.perf.internal.bench.workload.Jmh;
import io.verbflux.perf.internal.process.RuntimeSettings;
import io.verbflux.perf.internal.text.Report;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.openjdk.jmh.runner.RunnerException;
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
public final class AllocationCommand extends TimedCommand {
    /** JMH times whole invocations, which would take long with larger messages. */
    private static final int MAX_BYTES = 64 << 10;

    @Mixin
    MessageSize size = new MessageSize();

    @Override
    protected void measure(RuntimeSettings settings) throws RunnerException {
        int sizeBytes = size.checked(this, MAX_BYTES);
        // JMH hides the cause of a failure in its forked JVM, so meet a missing device here.
        settings.build().close();
        List<Jmh.Score> scores = Jmh.run(
                AllocationBenchmark.class,
                Map.of(
                        "sizeBytes", Integer.toString(sizeBytes),
                        "provider", provider.name(),
                        "idle", idle.name(),
                        "loops", Integer.toString(loops)),
                warmUp,
                duration,
                1);

        Report report = new Report().both("mode", spec.name()).size("size", "size", sizeBytes);
        for (Jmh.Score score : scores) {
            report.value(score.method().replace("tryS", "try_s") + "_bytes_per_msg", score.bytes())
                    .line(score.method(), String.format(Locale.ROOT, "%.3f bytes allocated a message", score.bytes()));
        }
        report.print(out(), json);
    }
}
