package io.verbflux.perf.internal.bench;

import io.verbflux.perf.internal.bench.workload.Jmh;
import io.verbflux.perf.internal.command.Choices;
import io.verbflux.perf.internal.command.ToolCommand;
import io.verbflux.perf.internal.parts.Part;
import io.verbflux.perf.internal.text.Report;
import io.verbflux.perf.internal.text.Table;
import io.verbflux.perf.internal.text.Text;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import org.openjdk.jmh.runner.RunnerException;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Option;

@Command(
        name = "parts",
        sortOptions = false,
        description = "Measure the time and the allocation of each layer alone, with JMH.",
        footer = "%nExample:%n  verbflux bench parts --only framing,reactor")
public final class PartsCommand extends ToolCommand {
    private static final int ITERATIONS = 5;

    @Option(
            names = "--only",
            paramLabel = "PART",
            split = ",",
            description = "Any of turn, ring, credits, framing and reactor (default: all).")
    List<String> parts = new ArrayList<>();

    @Option(names = "--seconds", paramLabel = "TIME", description = "Timed work in each benchmark (default: 2s).")
    Duration duration = Duration.ofSeconds(2);

    @Option(names = "--warmup", paramLabel = "TIME", description = "Untimed work before it (default: 2s).")
    Duration warmUp = Duration.ofSeconds(2);

    @Override
    protected int run(PrintWriter out) throws RunnerException {
        require(duration.toMillis() >= 1, TimedCommand.TOO_SHORT);
        Table table = new Table("part", "benchmark", "for each", "ns", "range", "bytes allocated", "allocation rate");
        List<Object> results = new ArrayList<>();
        for (Part part : Choices.of(spec, "--only", parts, EnumSet.allOf(Part.class))) {
            spec.commandLine().getErr().println("measuring " + Text.name(part));
            for (Jmh.Score score : Jmh.run(part.benchmarks(), Map.of(), warmUp, duration, ITERATIONS)) {
                double bytesPerSecond = score.bytes() / score.ns() * 1e9;
                table.row(
                        Text.name(part),
                        score.method(),
                        part.operation(),
                        Text.decimal(score.ns()),
                        Text.decimal(score.minNs()) + " to " + Text.decimal(score.maxNs()),
                        Text.decimal(score.bytes()),
                        Text.bandwidth(bytesPerSecond));
                results.add(new Report()
                        .value("part", Text.name(part))
                        .value("benchmark", score.method())
                        .value("operation", part.operation())
                        .value("ns_per_op", score.ns())
                        .value("min_ns_per_op", score.minNs())
                        .value("max_ns_per_op", score.maxNs())
                        .value("allocated_bytes_per_op", score.bytes())
                        .value("allocated_bytes_per_s", bytesPerSecond)
                        .values());
            }
        }
        if (json) {
            new Report().value("mode", spec.name()).value("results", results).print(out, true);
        } else {
            table.print(out);
        }
        return ExitCode.OK;
    }
}
