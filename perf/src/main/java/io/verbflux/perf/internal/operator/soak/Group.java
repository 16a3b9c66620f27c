package io.verbflux.perf.internal.operator.soak;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.stream.Stream;

/** The soak's processes, and what can be done to them. Whatever does not happen within the patience is a hang. */
final class Group implements AutoCloseable {
    /** It is never killed, so that what it holds can grow. */
    static final int SURVIVOR = 0;

    private static final long POLL_MS = 100;

    private final List<Member> members = new ArrayList<>();
    private final IntFunction<Node.Plan> plans;
    private final Duration patience;
    private Traffic ofTheKilled = Traffic.NONE;

    Group(IntFunction<Node.Plan> plans, Duration patience) {
        this.plans = plans;
        this.patience = patience;
    }

    void start(int processes) throws IOException, InterruptedException {
        for (int slot = 0; slot < processes; slot++) {
            members.add(new Member(plans.apply(slot), patience));
        }
        for (Member member : members) {
            announce(member);
        }
    }

    void killAndReplace(int slot) throws IOException, InterruptedException {
        Member victim = members.get(slot);
        Traffic traffic = victim.ask("report").total();
        victim.kill();
        for (Member other : others(victim)) {
            other.ask("forget " + slot);
        }
        Member successor = new Member(plans.apply(slot), patience);
        members.set(slot, successor);
        ofTheKilled = ofTheKilled.plus(traffic);
        for (Member other : others(successor)) {
            successor.ask("meet " + other.slot() + " " + other.status().port());
        }
        announce(successor);
    }

    Pause pause(int slot) throws IOException {
        return members.get(slot).pause();
    }

    /** Waits until messages and READs have moved on each end of each connection, and no other connection is left. */
    void awaitTraffic() throws IOException, InterruptedException {
        askAll("work");
        List<Status> before = members.stream().map(Member::status).toList();
        int expected = 2 * (members.size() - 1);
        await(member -> others(member).stream()
                .flatMap(peer -> Stream.of(Status.link(true, peer.slot()), Status.link(false, peer.slot())))
                .filter(link -> !member.status()
                        .on(link)
                        .hasMovedSince(before.get(member.slot()).on(link)))
                .map(link -> "has no messages or no READs on its connection " + link)
                .findFirst()
                .or(() -> surplus(member, expected)));
    }

    /** Has every connection end gracefully. */
    void rest() throws IOException, InterruptedException {
        askAll("rest");
        await(member -> surplus(member, 0));
    }

    Usage measureSurvivor() throws IOException, InterruptedException {
        return requireNonNull(members.get(SURVIVOR).ask("measure").usage());
    }

    /** As of the latest answers. */
    Traffic traffic() {
        return members.stream().map(member -> member.status().total()).reduce(ofTheKilled, Traffic::plus);
    }

    String provider() {
        return members.isEmpty() ? "" : members.get(SURVIVOR).status().provider();
    }

    @Override
    public void close() {
        members.forEach(Member::close);
    }

    private static Optional<String> surplus(Member member, int expected) {
        int open = member.status().open();
        return open > expected
                ? Optional.of("still has operations on " + open + " connections, not " + expected)
                : Optional.empty();
    }

    private void await(Function<Member, Optional<String>> complaint) throws IOException, InterruptedException {
        long startNs = System.nanoTime();
        for (Member member : members) {
            while (true) {
                member.ask("report");
                Optional<String> wrong = complaint.apply(member);
                if (wrong.isEmpty()) {
                    break;
                }
                if (System.nanoTime() - startNs > patience.toNanos()) {
                    throw new IllegalStateException(
                            "hang: after " + patience.toSeconds() + " s, " + member + " " + wrong.get());
                }
                Thread.sleep(POLL_MS);
            }
        }
    }

    private void announce(Member member) throws IOException, InterruptedException {
        int port = member.ask("report").port();
        for (Member other : others(member)) {
            other.ask("meet " + member.slot() + " " + port);
        }
    }

    private void askAll(String command) throws IOException, InterruptedException {
        for (Member member : members) {
            member.ask(command);
        }
    }

    private List<Member> others(Member member) {
        return members.stream().filter(other -> other.slot() != member.slot()).toList();
    }
}
