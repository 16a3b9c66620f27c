package io.verbflux.perf.internal.bench.compare;

import io.verbflux.core.Idle;
import io.verbflux.perf.internal.bench.TimedCommand;
import io.verbflux.perf.internal.command.Choices;
import io.verbflux.perf.internal.command.Converters;
import io.verbflux.perf.internal.process.RuntimeSettings;
import io.verbflux.perf.internal.text.Text;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.Iterator;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "compare",
        description = "Measure verbflux beside other transports and the machine's limits, in short alternating runs.",
        footer = {
            "%nEach side has two processes, and a run lasts 200ms by default, or longer in rows that give few samples."
                    + " Each is warmed up for --warmup, and then until its compiler is quiet. Progress goes to standard error.",
            "%nThe table gives each row's targets. Of several for one figure and peer, no change may break the loosest."
                    + " These targets have no row, so check them with their own commands:",
            "  allocation            0 bytes for each message",
            "  idle --peers 1000     under 1%% of a core in each process",
            "  fan-in --peers 1000   at least 0.5 x the rate of --peers 1",
            "  latency, rate         a loss of under 10%% with --idle-peers 999",
            "%nExample:%n  verbflux bench compare --only latency,rate --peers aeron --report compare.html"
        })
public final class CompareCommand extends TimedCommand {
    private static final int MAX_ROUNDS = 1000;

    /** Within the eighth of a term that Aeron allows. */
    private static final int MAX_BYTES = 1 << 20;

    @Option(
            names = "--only",
            paramLabel = "ROW",
            split = ",",
            completionCandidates = RowNames.class,
            description = "Any of ${COMPLETION-CANDIDATES} (default: all that have a target, and with --report all).")
    List<String> rows = new ArrayList<>();

    @Option(
            names = "--peers",
            paramLabel = "PEER",
            split = ",",
            completionCandidates = PeerNames.class,
            description = "Any of ${COMPLETION-CANDIDATES} (default: all).")
    List<String> peers = new ArrayList<>();

    @Option(
            names = "--quick",
            description = "A first look, in seconds for each row. Changes the defaults to --rounds 2 --seconds 100ms"
                    + " --warmup 300ms, and to the peers that decide a target.")
    boolean quick;

    @Option(names = "--rounds", paramLabel = "N", description = "Steady pairs of runs for each ratio (default: 5).")
    int rounds = 5;

    @Option(
            names = "--size",
            paramLabel = "SIZE",
            converter = Converters.Size.class,
            description = "Bytes in a message, in place of each row's own. The targets then do not apply.")
    @Nullable
    Long sizeBytes;

    @Option(
            names = "--cache-line",
            paramLabel = "NS",
            description = "Count only runs with a cache line's round trip near this (default: that of most runs).")
    int stateNs;

    @Option(
            names = "--thread-idle",
            paramLabel = "NAME",
            description = "As --idle, where a user's thread or Soft-RoCE needs a core too (default: ${DEFAULT-VALUE}).")
    Idle threadIdle = Idle.ADAPTIVE;

    @Option(names = "--report", paramLabel = "FILE", description = "Also write one HTML page, with plots.")
    @Nullable
    Path report;

    CompareCommand() {
        duration = Duration.ofMillis(200);
        // Aeron and JUCX spin too.
        idle = Idle.SPIN;
    }

    @Override
    protected void measure(RuntimeSettings settings) throws IOException, InterruptedException {
        requireRange("--rounds", rounds, 1, MAX_ROUNDS);
        if (sizeBytes != null) {
            requireRange("--size", sizeBytes, 1, MAX_BYTES);
        }
        Path page = report;
        if (page != null) {
            requireWritable(page);
        }
        List<Row> chosen = Choices.of(spec, "--only", rows, EnumSet.allOf(Row.class)).stream()
                .filter(row -> row.hasTarget() || page != null || !rows.isEmpty())
                .toList();
        Plan plan = new Plan(
                chosen,
                isQuickDefault("--peers") && chosen.stream().allMatch(Row::hasTarget)
                        ? chosen.stream().flatMap(Row::decidingPeers).collect(Collectors.toSet())
                        : Choices.of(spec, "--peers", peers, Row.peers()),
                sizeBytes == null ? 0 : sizeBytes.intValue(),
                isQuickDefault("--rounds") ? 2 : rounds,
                isQuickDefault("--warmup") ? Duration.ofMillis(300) : warmUp,
                isQuickDefault("--seconds") ? Duration.ofMillis(100) : duration,
                stateNs,
                settings,
                threadIdle);
        if (plan.rows().stream().noneMatch(plan::covers)) {
            throw usageError("none of the peers " + peers + " takes part in " + rows + ": leave out --peers");
        }
        Results results = Comparison.run(plan, spec.commandLine().getErr()::println);
        if (json) {
            results.printJson(out());
        } else {
            results.printTable(out());
        }
        if (page != null) {
            out().flush();
            Files.writeString(page, results.toHtml());
            spec.commandLine().getErr().println("wrote " + page);
        }
    }

    private boolean isQuickDefault(String option) {
        return quick && !spec.commandLine().getParseResult().hasMatchedOption(option);
    }

    /** Finds out now, and not after minutes of measuring. */
    private void requireWritable(Path file) {
        Path folder = file.toAbsolutePath().getParent();
        boolean writable = Files.exists(file)
                ? !Files.isDirectory(file) && Files.isWritable(file)
                : folder != null && Files.isDirectory(folder) && Files.isWritable(folder);
        if (!writable) {
            throw usageError("--report cannot write '" + file + "': name a file in a folder that you may write to");
        }
    }

    static final class RowNames implements Iterable<String> {
        @Override
        public Iterator<String> iterator() {
            return Stream.of(Row.values()).map(Text::name).iterator();
        }
    }

    static final class PeerNames implements Iterable<String> {
        @Override
        public Iterator<String> iterator() {
            return Row.peers().stream().map(Text::name).iterator();
        }
    }
}
