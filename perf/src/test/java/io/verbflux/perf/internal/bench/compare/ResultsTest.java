package io.verbflux.perf.internal.bench.compare;

import static io.verbflux.perf.internal.bench.compare.Implementation.AERON;
import static io.verbflux.perf.internal.bench.compare.Implementation.JUCX;
import static io.verbflux.perf.internal.bench.compare.Implementation.VERBFLUX;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.verbflux.core.Idle;
import io.verbflux.core.Provider;
import io.verbflux.perf.internal.bench.compare.RowResult.Verdict;
import io.verbflux.perf.internal.bench.workload.Measurement;
import io.verbflux.perf.internal.process.RuntimeSettings;
import io.verbflux.perf.internal.text.Text;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** From made-up runs to verdicts, the table and the page. */
class ResultsTest {
    private static final long FAST_NS = 130;
    private static final long SLOW_NS = 450;

    private Samples samples = new Samples(Row.LATENCY, 0);
    private int round;

    @ParameterizedTest
    @CsvSource({
        "AT_MOST,1.5,true", "AT_MOST,1.51,false",
        "BELOW,1.49,true", "BELOW,1.5,false",
        "AT_LEAST,1.5,true", "AT_LEAST,1.49,false"
    })
    void aTargetIsJudgedAtItsEdge(Target.Bound bound, double measured, boolean met) {
        assertThat(new Target(bound, 1.5).isMetBy(measured)).isEqualTo(met);
    }

    @Test
    void eachTargetOfARowGetsItsOwnVerdict() {
        addRound(600, 300, FAST_NS);

        assertThat(result().lines())
                .extracting(RowResult.Line::describe)
                .containsExactly(
                        "p50 2.00 x Aeron IPC, target <= 1.5: missed",
                        "p50 2.00 x Aeron IPC, target <= 2: met",
                        "p50 2.00 x Aeron IPC, target <= 3: met",
                        "p99 2.00 x Aeron IPC, target <= 2: met",
                        "p50 beside JUCX, target < 1: skipped");
    }

    @Test
    void theRatioIsTheMedianOfTheRoundsOwnRatios() {
        addRound(100, 100, FAST_NS);
        addRound(200, 400, FAST_NS);
        addRound(900, 300, FAST_NS);

        assertThat(firstLine().figures().ratio()).isEqualTo(new Spread(1, 0.5, 3));
    }

    @Test
    void onlyTheStateOfMostRunsCounts() {
        addRound(300, 300, FAST_NS);
        addRound(2700, 900, SLOW_NS);
        addRound(2700, 900, SLOW_NS);

        assertThat(firstLine())
                .extracting(RowResult.Line::steadyPairs, RowResult.Line::pairs, RowResult.Line::verdict)
                .containsExactly(2, 3, Verdict.MISSED);
    }

    @Test
    void aStateThatIsAskedForCountsEvenIfItWasRare() {
        samples = new Samples(Row.LATENCY, FAST_NS);
        addRound(300, 300, FAST_NS);
        addRound(2700, 900, SLOW_NS);
        addRound(2700, 900, SLOW_NS);

        assertThat(firstLine().figures().ratio()).isEqualTo(new Spread(1, 1, 1));
    }

    /** The peer ran in another state, saw the state change, or was being compiled: each would flatter verbflux. */
    @ParameterizedTest
    @CsvSource({"450,450,0", "130,450,0", "450,130,0", "130,130,0.5"})
    void aDisturbedPairShowsItsFiguresButMeetsNoTarget(long beforeNs, long afterNs, double compilerShare) {
        samples.add(new Sample(VERBFLUX, 0, run(300, 0), FAST_NS, FAST_NS));
        samples.add(new Sample(AERON, 0, run(600, compilerShare), beforeNs, afterNs));

        assertThat(firstLine().verdict()).isEqualTo(Verdict.UNSTEADY);
        assertThat(firstLine().figures().ratio().median()).isEqualTo(0.5);
    }

    @Test
    void aMachineWithoutTwoFreeCoresHasNoSteadyState() {
        addRound(4_000_000, 8_000_000, 8_000_000);

        assertThat(firstLine().verdict()).isEqualTo(Verdict.UNSTEADY);
    }

    /** JUCX moves 1,000 messages, and the target is 1.5 times that. */
    @ParameterizedTest
    @CsvSource({"1500,1000,MET", "1190,1400,MET_BY_BARE_C", "1180,1400,MISSED", "1490,1500,MISSED"})
    void bareCStandsInOnlyForATargetThatItMissesToo(long ours, long bareC, Verdict verdict) {
        assertThat(rates(ours, bareC, 0).lines().get(0).verdict()).isEqualTo(verdict);
    }

    @Test
    void aDisturbedRunOfBareCStandsInForNothing() {
        assertThat(rates(1190, 1400, 0.5).lines().get(0).verdict()).isEqualTo(Verdict.MISSED);
    }

    @Test
    void bothOfBareCsRatiosAreReportedAndAimsAreCountedApart() {
        StringWriter text = new StringWriter();

        new Results(plan(0), List.of(rates(1260, 1400, 0)), Map.of()).printTable(new PrintWriter(text, true));

        assertThat(text.toString())
                .contains(
                        "Targets: 1 met-by-bare-c. Aims: 1 missed.",
                        "rate-64k: bare C reaches 1.40 x JUCX, and verbflux 0.90 x bare C.");
    }

    @Test
    void aRunOnAnRdmaDeviceCountsWhateverTheCacheLineDoes() {
        samples = new Samples(Row.VERBS_256K, 0);
        samples.add(new Sample(Implementation.VERBFLUX_VERBS, 0, run(100, 0), 8_000_000, 4_000_000));
        samples.add(new Sample(Implementation.PERFTEST, 0, run(100, 0), 4_000_000, 8_000_000));

        assertThat(new RowResult(Row.VERBS_256K, 1, "", Row.VERBS_256K.checks(), samples).lines())
                .extracting(RowResult.Line::verdict)
                .containsExactly(Verdict.MET);
    }

    /** Aeron takes 100 ns, and the target is twice that. */
    @ParameterizedTest
    @CsvSource({"200,150,MET", "210,200,MISSED", "390,300,MET_BY_BARE_C", "391,300,MISSED"})
    void thePingPongStandsInWhereItLeavesNoRoomForTwiceAeron(long oursNs, long pingPongNs, Verdict verdict) {
        samples.add(new Sample(Implementation.C, 0, run(pingPongNs, 0), FAST_NS, FAST_NS));
        addRound(oursNs, 100, FAST_NS);

        assertThat(result().lines().get(1))
                .extracting(line -> line.check().target(), RowResult.Line::verdict)
                .containsExactly(Target.atMost(2), verdict);
    }

    @ParameterizedTest
    @CsvSource({"450,0,MET", "8000000,0,UNSTEADY", "130,0.5,UNSTEADY"})
    void aPacedRunMayChangeStateButNeedsFreeCoresAndAQuietCompiler(long afterNs, double share, Verdict verdict) {
        samples = new Samples(Row.PACED_100, 0);
        samples.add(new Sample(VERBFLUX, 0, run(300, share), FAST_NS, afterNs));
        samples.add(new Sample(Implementation.SOCKETS, 0, run(600, 0), FAST_NS, FAST_NS));

        assertThat(linesOf(Row.PACED_100).get(0).verdict()).isEqualTo(verdict);
    }

    /** verbflux's server takes 3,000 ns for 2 messages, and that of the sockets handles 1. */
    @ParameterizedTest
    @CsvSource({"1000,1.50 x,met", "750,2.00 x,missed", "0,beside,skipped"})
    void theServersCpuTimeIsComparedForEachMessage(long socketsCpuNs, String ratio, String verdict) {
        samples = new Samples(Row.PACED_10K, 0);
        Measurement one = run(300, 0).measurement();
        Measurement two = new Measurement(2, one.elapsedNs(), one.roundTrip());
        samples.add(new Sample(VERBFLUX, 0, new ProcessPair.Run(two, 0, 3000), FAST_NS, FAST_NS));
        samples.add(new Sample(Implementation.SOCKETS, 0, new ProcessPair.Run(one, 0, socketsCpuNs), FAST_NS, FAST_NS));

        assertThat(linesOf(Row.PACED_10K))
                .extracting(RowResult.Line::describe)
                .contains("server-cpu " + ratio + " blocking sockets, target <= 1.5: " + verdict);
    }

    @ParameterizedTest
    @CsvSource({"P50,1", "P99,5", "P999,7"})
    void aMetricReadsItsOwnPercentile(Metric metric, double expectedNs) {
        Measurement.Percentiles times = new Measurement.Percentiles(List.of(1L, 2L, 3L, 4L, 5L, 6L, 7L, 8L, 9L));

        assertThat(metric.of(new ProcessPair.Run(new Measurement(1, 1, times), 0, 0), 64))
                .isEqualTo(expectedNs);
    }

    @ParameterizedTest
    @CsvSource({"PINNED,SPIN,1", "ONE_CORE,ADAPTIVE,1", "PACED_100_BUSY_4,ADAPTIVE,15", "PACED_10K,ADAPTIVE,5"})
    void aRowsConditionsSetItsIdleModeAndTheLengthOfItsRuns(Row row, Idle idle, long seconds) {
        assertThat(plan(0).trial(row, VERBFLUX).settings().idle()).isEqualTo(idle);
        assertThat(plan(0).runOf(row)).hasSeconds(seconds);
    }

    @Test
    void aSlowPaceWarmsUpWithoutAPaceAndThenAtAFastOne() {
        assertThat(plan(0).trial(Row.PACED_100, VERBFLUX).warmUps())
                .extracting(trial -> trial.conditions().perSecond())
                .containsExactly(0, 4000);
    }

    @Test
    void longMessagesWarmUpWithShorterOnesFirst() {
        assertThat(plan(0).trial(Row.BLOCKS, VERBFLUX).warmUps())
                .extracting(Trial::sizeBytes)
                .containsExactly(128 << 10, 16 << 20);
    }

    @Test
    void noTargetAppliesAtAnotherSize() {
        assertThat(plan(128).checks(Row.LATENCY))
                .extracting(Row.Check::peer, Row.Check::metric, Row.Check::target)
                .containsExactly(
                        tuple(AERON, Metric.P50, null), tuple(AERON, Metric.P99, null), tuple(JUCX, Metric.P50, null));
    }

    @Test
    void theTableCountsTheVerdictsAndSaysWhyAPeerWasSkipped() {
        addRound(600, 300, FAST_NS);
        StringWriter text = new StringWriter();
        results().printTable(new PrintWriter(text, true));

        assertThat(text.toString())
                .containsPattern(
                        "latency +64 B +p50 +600 ns +Aeron IPC +300 ns +2.00 .* 1 of 1 +130 ns +<= 1.5 +missed")
                .contains("Targets: 3 met, 1 missed, 1 skipped.", "Skipped JUCX: no <library>");
    }

    @ParameterizedTest
    @EnumSource(Row.class)
    void theTablePrintsEveryTargetEvenIfItsPeerDidNotRun(Row row) {
        RowResult unmeasured = new RowResult(row, row.sizeBytes, "", row.checks(), samples);
        StringWriter text = new StringWriter();

        new Results(plan(0), List.of(unmeasured), Map.of()).printTable(new PrintWriter(text, true));

        assertThat(row.checks())
                .filteredOn(check -> check.target() != null)
                .allSatisfy(check -> assertThat(text.toString().lines())
                        .anySatisfy(line -> assertThat(line)
                                .containsSubsequence(
                                        Text.name(row),
                                        Text.name(check.metric()),
                                        check.peer().title,
                                        check.target().describe() + " ")));
    }

    @Test
    void thePageStandsAloneAndPlotsEachImplementationsOwnFigures() throws IOException {
        addRound(600, 300, FAST_NS);
        String page = results().toHtml();

        assertThat(page)
                .contains("Latency by percentile", "no &lt;library&gt;")
                .doesNotContain("Rate by message size", "<link", "src=", "href=", "url(", "NaN", "Infinity");
        assertThat(firstPlot(page).lines())
                .extracting(Plot.Line::name, line -> line.points().get(0).y().median())
                .containsExactly(tuple("verbflux", 600.0), tuple("Aeron IPC", 300.0));
    }

    @Test
    void aPeersTextAddsNoScriptToThePage() throws IOException {
        addRound(600, 300, FAST_NS);
        String markup = "'></script><script>alert(1)</script>/* scripts */";
        RowResult row = new RowResult(Row.LATENCY, 64, markup, plan(0).checks(Row.LATENCY), samples);
        String page = new Results(plan(0), List.of(row), Map.of(JUCX, markup)).toHtml();
        String ownScripts = "<script>" + HtmlPage.scripts() + "</script>";

        assertThat(HtmlPage.scripts()).doesNotContain("<script", "</script", "<!--", "innerHTML");
        assertThat(page).containsOnlyOnce(HtmlPage.scripts()).contains("&lt;script&gt;alert(1)");
        assertThat(page.replace(ownScripts, "")).doesNotContain("<script", "</script");
    }

    @Test
    void aPlotsTextStaysInItsAttribute() {
        String markup = "'><script>&amp;";
        Plot plot = new Plot(markup, markup, new TreeMap<>(Map.of(1.0, markup)), "ns");
        plot.add(markup, "c", List.of(new Plot.Point(1, new Spread(2, 1, 3))));

        assertThat(plot.toHtml()).matches("<figure data-plot='[^'<>]*'></figure>\n");
        assertThat(firstPlot(plot.toHtml())).isEqualTo(plot);
    }

    private static Plot firstPlot(String page) {
        return Pattern.compile("data-plot='([^']*)'")
                .matcher(page)
                .results()
                .map(found -> Plot.JSON.parse(found.group(1)))
                .findFirst()
                .orElseThrow();
    }

    private RowResult rates(long ours, long bareC, double disturbanceOfBareC) {
        Map.of(VERBFLUX, ours, JUCX, 1000L, AERON, 2000L, Implementation.BARE_C, bareC)
                .forEach((implementation, messages) -> {
                    double share = implementation == Implementation.BARE_C ? disturbanceOfBareC : 0;
                    ProcessPair.Run run = new ProcessPair.Run(new Measurement(messages, 1_000_000_000, null), share, 0);
                    samples.add(new Sample(implementation, 0, run, FAST_NS, FAST_NS));
                });
        return new RowResult(Row.RATE_64K, Row.RATE_64K.sizeBytes, "", Row.RATE_64K.checks(), samples);
    }

    private void addRound(long oursNs, long aeronNs, long lineNs) {
        samples.add(new Sample(VERBFLUX, round, run(oursNs, 0), lineNs, lineNs));
        samples.add(new Sample(AERON, round++, run(aeronNs, 0), lineNs, lineNs));
    }

    private static ProcessPair.Run run(long roundTripNs, double compilerShare) {
        List<Long> timesNs = Collections.nCopies(Measurement.Percentiles.RANKS.size(), roundTripNs);
        return new ProcessPair.Run(
                new Measurement(1, roundTripNs, new Measurement.Percentiles(timesNs)), compilerShare, 0);
    }

    private static Plan plan(int sizeBytes) {
        RuntimeSettings settings = new RuntimeSettings(Provider.EMBEDDED, Idle.SPIN, 1);
        Duration second = Duration.ofSeconds(1);
        return new Plan(
                List.of(Row.LATENCY), Set.of(AERON, JUCX), sizeBytes, 3, second, second, 0, settings, Idle.SPIN);
    }

    private RowResult result() {
        return new RowResult(Row.LATENCY, 64, "embedded", plan(0).checks(Row.LATENCY), samples);
    }

    private List<RowResult.Line> linesOf(Row row) {
        return new RowResult(row, row.sizeBytes, "", row.checks(), samples).lines();
    }

    private RowResult.Line firstLine() {
        return result().lines().get(0);
    }

    private Results results() {
        return new Results(plan(0), List.of(result()), Map.of(JUCX, "no <library>"));
    }
}
