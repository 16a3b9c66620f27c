package io.verbflux.perf.internal.bench.compare;

import io.verbflux.perf.internal.text.Text;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.StringJoiner;
import java.util.function.Consumer;
import org.agrona.CloseHelper;

/**
 * Runs the rows of a plan. A machine's speed can change from one second to the next, so each ratio comes from two runs
 * of one round. Each row has new processes, so that no row runs code that was compiled for another.
 */
public final class Comparison {
    private static final Duration LINE_RUN = Duration.ofMillis(10);
    private static final int LINE_WARM_UPS = 10;
    private static final int MAX_LINE_TRIES = 3;

    /** Rounds that were disturbed are repeated, up to this many times the rounds that were asked for. */
    private static final int MAX_ROUNDS_FACTOR = 2;

    private final Plan plan;
    private final ProcessPair cacheLine;
    private final Consumer<String> progress;
    private final Map<Implementation, String> skipped = new EnumMap<>(Implementation.class);
    private String heading = "";

    private Comparison(Plan plan, ProcessPair cacheLine, Consumer<String> progress) {
        this.plan = plan;
        this.cacheLine = cacheLine;
        this.progress = progress;
    }

    public static Results run(Plan plan, Consumer<String> progress) throws IOException, InterruptedException {
        try (ProcessPair cacheLine = new ProcessPair(
                Implementation.CACHE_LINE,
                new Trial(Trial.Work.LATENCY, Long.BYTES, Conditions.USUAL, plan.settings()))) {
            for (int i = 0; i < LINE_WARM_UPS; i++) {
                cacheLine.measureOnce(LINE_RUN);
            }
            Comparison comparison = new Comparison(plan, cacheLine, progress);
            List<Row> rows = plan.rows().stream().filter(plan::covers).toList();
            List<RowResult> results = new ArrayList<>();
            for (Row row : rows) {
                comparison.heading = "[" + (results.size() + 1) + "/" + rows.size() + "] " + Text.name(row);
                RowResult result = comparison.measure(row);
                result.lines().stream()
                        .filter(line -> line.check().target() != null)
                        .forEach(line -> comparison.say(line.describe()));
                results.add(result);
            }
            return new Results(plan, results, comparison.skipped);
        }
    }

    private RowResult measure(Row row) throws IOException, InterruptedException {
        Map<Implementation, ProcessPair> running = new EnumMap<>(Implementation.class);
        try (BusyProcesses others = new BusyProcesses(row.conditions)) {
            List<Implementation> peers = new ArrayList<>();
            for (Implementation peer :
                    plan.checks(row).stream().map(Row.Check::peer).distinct().toList()) {
                if (tryStart(row, peer, running)) {
                    peers.add(peer);
                }
            }
            Samples samples = new Samples(row, plan.stateNs());
            if (peers.isEmpty()) {
                return new RowResult(row, plan.sizeOf(row), "", plan.checks(row), samples);
            }
            String medium = start(row, row.subject, running).medium();
            for (int round = 0; round < MAX_ROUNDS_FACTOR * plan.rounds(); round++) {
                List<Implementation> order = new ArrayList<>(peers);
                order.removeIf(peer ->
                        skipped.containsKey(peer) || samples.steadyPairs(peer).size() >= plan.rounds());
                if (order.isEmpty()) {
                    break;
                }
                // verbflux runs next to the row's first peer, and neither always goes first.
                order.add(1, row.subject);
                if (round % 2 == 1) {
                    Collections.reverse(order);
                }
                runRound(row, round, order, running, others, samples);
            }
            return new RowResult(row, plan.sizeOf(row), medium, plan.checks(row), samples);
        } finally {
            CloseHelper.closeAll(running.values());
        }
    }

    private boolean tryStart(Row row, Implementation peer, Map<Implementation, ProcessPair> running)
            throws IOException, InterruptedException {
        if (skipped.containsKey(peer)) {
            return false;
        }
        try {
            start(row, peer, running);
            return true;
        } catch (IOException e) {
            skip(peer, e, running);
            return false;
        }
    }

    /** A peer may be unable to run here, and the others go on. A failure of verbflux is never skipped. */
    private void skip(Implementation implementation, IOException failure, Map<Implementation, ProcessPair> running)
            throws IOException {
        if (implementation.isVerbflux()) {
            throw failure;
        }
        CloseHelper.close(running.remove(implementation));
        skipped.put(implementation, Text.describe(failure));
        say("skipping " + implementation.title + ": " + Text.describe(failure));
    }

    private ProcessPair start(Row row, Implementation implementation, Map<Implementation, ProcessPair> running)
            throws IOException, InterruptedException {
        say("warming up " + implementation.title);
        ProcessPair processes = new ProcessPair(implementation, plan.trial(row, implementation));
        running.put(implementation, processes);
        if (!processes.warmUp(plan.warmUp(), plan.run()) && !plan.warmUp().isZero()) {
            say("the compiler of " + implementation.title + " is still busy: raise --warmup");
        }
        return processes;
    }

    private void runRound(
            Row row,
            int round,
            List<Implementation> order,
            Map<Implementation, ProcessPair> running,
            BusyProcesses others,
            Samples samples)
            throws IOException, InterruptedException {
        Metric metric = row.checks().get(0).metric();
        StringJoiner figures = new StringJoiner("; ");
        StringJoiner lineTimes = new StringJoiner(" ", " [cache line ", " ns]");
        long beforeNs = measureLineNs();
        lineTimes.add(Long.toString(beforeNs));
        for (Implementation implementation : order) {
            ProcessPair.Run run;
            try {
                run = Objects.requireNonNull(running.get(implementation)).measure(plan.runOf(row), others);
            } catch (IOException e) {
                skip(implementation, e, running);
                beforeNs = measureLineNs();
                continue;
            }
            long afterNs = measureLineNs();
            samples.add(new Sample(implementation, round, run, beforeNs, afterNs));
            figures.add(implementation.title + " " + metric.format(metric.of(run, plan.sizeOf(row)))
                    + (run.isQuiet() ? "" : " (compiling)"));
            lineTimes.add(Long.toString(afterNs));
            beforeNs = afterNs;
        }
        say("round " + (round + 1) + ": " + figures + lineTimes);
    }

    private void say(String text) {
        progress.accept(heading + ": " + text);
    }

    /** New threads may start on one core even on a quiet machine, so such a measurement is repeated. */
    private long measureLineNs() throws IOException, InterruptedException {
        long lineNs = Long.MAX_VALUE;
        for (int i = 0; i < MAX_LINE_TRIES && lineNs > Sample.MAX_LINE_NS; i++) {
            lineNs = Math.round(Metric.P50.of(cacheLine.measureOnce(LINE_RUN), Long.BYTES));
        }
        return lineNs;
    }
}
