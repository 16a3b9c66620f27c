package io.verbflux.perf.internal.bench.qualify;

import static java.util.Objects.requireNonNull;

import io.verbflux.core.Feature;
import io.verbflux.perf.internal.text.Sizes;
import io.verbflux.perf.internal.text.Text;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Drives both hosts through the steps. A step that fails is recorded, and the next one gets fresh processes. */
final class Qualification {
    /** What to run. It is whole unless the user left something out. */
    record Steps(List<Check> checks, List<Work> works, List<Integer> sizes) {
        boolean isWhole() {
            return checks.size() == Check.values().length && works.size() == Work.values().length;
        }

        /** The two hosts' devices are the first two. */
        int count() {
            return 2 + 2 * checks.size() + works.size() * sizes.size();
        }
    }

    private interface Step {
        String run() throws Host.Failure, IOException, InterruptedException;
    }

    private record End(Host host, Results.Side side) {}

    /** perftest's client connects a second time, and can come before its server listens for that. Both must start anew. */
    private static final String PERFTEST_REJECTED = "RDMA_CM_EVENT_REJECTED";

    private static final int PERFTEST_TRIES = 5;

    private final Steps steps;
    private final Results results;
    private final End a;
    private final End b;
    private final Consumer<String> progress;

    /** {@code progress} gets a line as each step begins and another as it ends. */
    Qualification(Steps steps, Results results, Host local, Host remote, Consumer<String> progress) {
        this.steps = steps;
        this.results = results;
        this.a = new End(local, results.a);
        this.b = new End(remote, results.b);
        this.progress = progress;
    }

    void run() throws InterruptedException {
        try {
            boolean hasOwnCard = examine(a);
            if (examine(b) && hasOwnCard) {
                for (Check check : steps.checks()) {
                    check(check, a, b);
                    check(check, b, a);
                }
                for (Work work : steps.works()) {
                    for (int sizeBytes : steps.sizes()) {
                        measure(new Call.Job(work, sizeBytes, 0, 0));
                    }
                }
            }
            results.isFinished = true;
            b.host().call(Call.END, results.verdict());
        } catch (IOException | Host.Failure e) {
            results.interruption = "host B is lost: " + Text.describe(e);
        }
    }

    private boolean examine(End end) throws Host.Failure, IOException, InterruptedException {
        Results.Side side = end.side();
        return step("device of " + side.label, () -> {
            side.facts = end.host().call(Call.FACTS, Call.NOTHING);
            try {
                side.doctor = end.host().call(Call.DOCTOR, Call.NOTHING);
            } catch (Host.Failure e) {
                // It tries every device, and the one that is qualified may still work.
                side.doctor = Text.describe(e) + "\n" + end.host().call(Call.RESET, Call.NOTHING);
            }
            side.card = end.host().call(Call.CARD, Call.NOTHING);
            return side.card.name() + " at " + side.address;
        });
    }

    private void check(Check check, End active, End passive) throws Host.Failure, IOException, InterruptedException {
        String name = Text.name(check) + ", " + active.side().label + " to " + passive.side().label;
        for (End end : List.of(active, passive)) {
            Feature needed = check.needs(end.equals(active));
            if (needed != null && !requireNonNull(end.side().card).features().contains(needed)) {
                String why = end.side().label + " does not report " + Text.name(needed);
                record(new Results.Outcome(name, Results.Status.SKIPPED, why, List.of()));
                return;
            }
        }
        step(name, () -> {
            int port = serve(passive, check.responder);
            return active.host().call(Call.CHECK, new Call.CheckAt(check, port));
        });
    }

    private static int serve(End end, Responder responder) throws Host.Failure, IOException, InterruptedException {
        try {
            return end.host().call(Call.SERVE, responder);
        } catch (Host.Failure e) {
            throw new Host.Failure(end.side().label + " cannot serve: " + Text.describe(e));
        }
    }

    private void measure(Call.Job job) throws Host.Failure, IOException, InterruptedException {
        step(Text.name(job.work()) + ", " + Sizes.format(job.sizeBytes()), () -> {
            Call.Figures ours = a.host().call(Call.MEASURE, job.at(serve(b, Responder.BENCH)));
            long roundTrips = Math.round(ours.perSecond() * results.plan.runMs() / 1000);
            Results.Speed speed = new Results.Speed(
                    job.work(),
                    job.sizeBytes(),
                    ours,
                    perftest(new Call.Job(job.work(), job.sizeBytes(), 0, roundTrips)));
            results.speeds.add(speed);
            return speed.toString();
        });
    }

    /** Its failure is a note, and no fault of verbflux. */
    private Call.@Nullable Figures perftest(Call.Job job) throws IOException, InterruptedException {
        if (results.whyNoPerftest() != null) {
            return null;
        }
        for (int tries = 1; ; tries++) {
            try {
                return a.host().call(Call.RUN_PERFTEST, job.at(b.host().call(Call.SERVE_PERFTEST, job)));
            } catch (Host.Failure e) {
                if (tries == PERFTEST_TRIES || !Text.describe(e).contains(PERFTEST_REJECTED)) {
                    results.notes.add(job.work().program + " failed at " + Sizes.format(job.sizeBytes()) + ": "
                            + Text.describe(e));
                    return null;
                }
            }
        }
    }

    /** Returns whether it passed. */
    private boolean step(String name, Step step) throws Host.Failure, IOException, InterruptedException {
        results.running = name;
        show(name + " ...");
        try {
            record(new Results.Outcome(name, Results.Status.PASSED, step.run(), List.of()));
            return true;
        } catch (Host.Failure failure) {
            List<String> log = new ArrayList<>();
            try {
                for (End end : List.of(a, b)) {
                    end.host()
                            .call(Call.RESET, Call.NOTHING)
                            .lines()
                            .forEach(line -> log.add(end.side().label + ": " + line));
                }
            } finally {
                record(new Results.Outcome(name, Results.Status.FAILED, Text.describe(failure), log));
            }
            return false;
        }
    }

    private void record(Results.Outcome outcome) throws Host.Failure, IOException, InterruptedException {
        String line = numbered(outcome.step() + ": " + Text.name(outcome.status()) + ": " + outcome.detail());
        results.outcomes.add(outcome);
        results.running = null;
        progress.accept(line);
        b.host().call(Call.SHOW, line);
    }

    private void show(String text) throws Host.Failure, IOException, InterruptedException {
        progress.accept(numbered(text));
        b.host().call(Call.SHOW, numbered(text));
    }

    private String numbered(String text) {
        return "[" + (results.outcomes.size() + 1) + "/" + steps.count() + "] " + text;
    }
}
