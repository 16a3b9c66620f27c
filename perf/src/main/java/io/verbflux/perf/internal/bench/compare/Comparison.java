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
    private static final Duration PROBE = Duration.ofMillis(10);
    private static final int PROBE_WARM_UPS = 10;
    private static final int MAX_PROBES = 3;

    /** Rounds that were disturbed are repeated, up to this many times the rounds that were asked for. */
    private static final int MAX_ROUNDS_FACTOR = 2;

    private final Plan plan;
    private final Team probe;
    private final Consumer<String> progress;
    private final Map<Entrant, String> skipped = new EnumMap<>(Entrant.class);
    private String heading = "";

    private Comparison(Plan plan, Team probe, Consumer<String> progress) {
        this.plan = plan;
        this.probe = probe;
        this.progress = progress;
    }

    public static Results run(Plan plan, Consumer<String> progress) throws IOException, InterruptedException {
        try (Team probe = new Team(Entrant.CACHE_LINE, new Trial(Trial.Work.LATENCY, Long.BYTES, plan.settings()))) {
            for (int i = 0; i < PROBE_WARM_UPS; i++) {
                probe.glance(PROBE);
            }
            Comparison comparison = new Comparison(plan, probe, progress);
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
        Map<Entrant, Team> teams = new EnumMap<>(Entrant.class);
        try {
            List<Entrant> peers = new ArrayList<>();
            for (Entrant peer :
                    plan.checks(row).stream().map(Row.Check::peer).distinct().toList()) {
                if (admit(row, peer, teams)) {
                    peers.add(peer);
                }
            }
            Samples samples = new Samples(row.subject, plan.stateNs());
            if (peers.isEmpty()) {
                return new RowResult(row, plan.sizeOf(row), "", plan.checks(row), samples);
            }
            String medium = start(row, row.subject, teams).medium();
            for (int round = 0; round < MAX_ROUNDS_FACTOR * plan.rounds(); round++) {
                List<Entrant> order = new ArrayList<>(peers);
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
                playRound(row, round, order, teams, samples);
            }
            return new RowResult(row, plan.sizeOf(row), medium, plan.checks(row), samples);
        } finally {
            CloseHelper.closeAll(teams.values());
        }
    }

    private boolean admit(Row row, Entrant peer, Map<Entrant, Team> teams) throws IOException, InterruptedException {
        if (skipped.containsKey(peer)) {
            return false;
        }
        try {
            start(row, peer, teams);
            return true;
        } catch (IOException e) {
            skip(peer, e, teams);
            return false;
        }
    }

    /** A peer may be unable to run here, and the others go on. A failure of verbflux is never skipped. */
    private void skip(Entrant entrant, IOException failure, Map<Entrant, Team> teams) throws IOException {
        if (entrant.isVerbflux()) {
            throw failure;
        }
        CloseHelper.close(teams.remove(entrant));
        skipped.put(entrant, Text.describe(failure));
        say("skipping " + entrant.title + ": " + Text.describe(failure));
    }

    private Team start(Row row, Entrant entrant, Map<Entrant, Team> teams) throws IOException, InterruptedException {
        say("warming up " + entrant.title);
        Team team = new Team(entrant, plan.trial(row, entrant));
        teams.put(entrant, team);
        if (!team.warmUp(plan.warmUp(), plan.run()) && !plan.warmUp().isZero()) {
            say("the compiler of " + entrant.title + " is still busy: raise --warmup");
        }
        return team;
    }

    private void playRound(Row row, int round, List<Entrant> order, Map<Entrant, Team> teams, Samples samples)
            throws IOException, InterruptedException {
        Metric metric = row.checks().get(0).metric();
        StringJoiner figures = new StringJoiner("; ");
        StringJoiner probes = new StringJoiner(" ", " [cache line ", " ns]");
        long beforeNs = probeNs();
        probes.add(Long.toString(beforeNs));
        for (Entrant entrant : order) {
            Team.Turn turn;
            try {
                turn = Objects.requireNonNull(teams.get(entrant)).take(plan.run());
            } catch (IOException e) {
                skip(entrant, e, teams);
                beforeNs = probeNs();
                continue;
            }
            long afterNs = probeNs();
            samples.add(new Sample(entrant, round, turn, beforeNs, afterNs));
            figures.add(entrant.title + " " + metric.format(metric.of(turn.measurement(), plan.sizeOf(row)))
                    + (turn.isQuiet() ? "" : " (compiling)"));
            probes.add(Long.toString(afterNs));
            beforeNs = afterNs;
        }
        say("round " + (round + 1) + ": " + figures + probes);
    }

    private void say(String text) {
        progress.accept(heading + ": " + text);
    }

    /** New threads may start on one core even on a quiet machine, so such a probe is repeated. */
    private long probeNs() throws IOException, InterruptedException {
        long lineNs = Long.MAX_VALUE;
        for (int i = 0; i < MAX_PROBES && lineNs > Sample.MAX_LINE_NS; i++) {
            lineNs = Math.round(Metric.P50.of(probe.glance(PROBE), Long.BYTES));
        }
        return lineNs;
    }
}
