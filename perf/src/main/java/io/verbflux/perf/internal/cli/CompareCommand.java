package io.verbflux.perf.internal.cli;

import io.verbflux.core.Idle;
import io.verbflux.perf.internal.bench.RuntimeSettings;
import io.verbflux.perf.internal.compare.Comparison;
import io.verbflux.perf.internal.compare.Trial;
import io.verbflux.perf.internal.compare.Work;
import io.verbflux.perf.internal.text.Report;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "compare",
        description = "Compare messages with Aeron IPC, and 1 MiB READs with memcpy, in short alternating runs.",
        footer = {
            "%nEach side has two processes, and a run lasts 300ms by default. Progress goes to standard error.",
            "%nExample:%n  verbflux bench compare --only latency,rate --rounds 15 --seconds 300ms"
        })
final class CompareCommand extends TimedCommand {
    private static final int MAX_ROUNDS = 1000;
    private static final int READ_BYTES = 1 << 20;

    /** Within the eighth of a term that Aeron allows. */
    private static final int MAX_BYTES = 1 << 20;

    /** Each run has new connections, whose memory must be touched before it is timed. */
    private static final Duration MAX_RUN_WARM_UP = Duration.ofMillis(200);

    @Mixin
    MessageSize size = new MessageSize();

    @Option(names = "--rounds", paramLabel = "N", description = "Timed runs of each side (default: 9).")
    int rounds = 9;

    @Option(
            names = "--only",
            paramLabel = "WORK",
            split = ",",
            description = "Any of latency, rate and read (default: all).")
    List<Work> works = new ArrayList<>();

    CompareCommand() {
        duration = Duration.ofMillis(300);
        // Aeron spins too.
        idle = Idle.SPIN;
    }

    @Override
    void measure(RuntimeSettings settings) throws IOException, InterruptedException {
        int sizeBytes = size.checked(this, MAX_BYTES);
        requireRange("--rounds", rounds, 1, MAX_ROUNDS);
        long runWarmUpNs = Math.min(warmUp.toNanos(), MAX_RUN_WARM_UP.toNanos());

        List<Comparison> comparisons = new ArrayList<>();
        for (Work work : works.isEmpty() ? EnumSet.allOf(Work.class) : EnumSet.copyOf(works)) {
            Trial trial = new Trial(
                    work, work == Work.READ ? READ_BYTES : sizeBytes, runWarmUpNs, duration.toNanos(), settings);
            comparisons.add(
                    Comparison.run(trial, warmUp, rounds, spec.commandLine().getErr()::println));
        }
        if (json) {
            new Report()
                    .value("mode", spec.name())
                    .value("rounds", rounds)
                    .value(
                            "results",
                            comparisons.stream()
                                    .map(row -> row.report().values())
                                    .toList())
                    .print(out(), true);
        } else {
            Comparison.printTable(comparisons, out());
        }
    }
}
