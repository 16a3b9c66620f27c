package io.verbflux.perf.internal.bench.compare;

import static io.verbflux.perf.internal.bench.compare.Implementation.AERON;
import static io.verbflux.perf.internal.bench.compare.Implementation.BARE_C;
import static io.verbflux.perf.internal.bench.compare.Implementation.BARE_C_TCP;
import static io.verbflux.perf.internal.bench.compare.Implementation.C;
import static io.verbflux.perf.internal.bench.compare.Implementation.CACHE_LINE;
import static io.verbflux.perf.internal.bench.compare.Implementation.JUCX;
import static io.verbflux.perf.internal.bench.compare.Implementation.MEMCPY;
import static io.verbflux.perf.internal.bench.compare.Implementation.NETTY;
import static io.verbflux.perf.internal.bench.compare.Implementation.SOCKETS;
import static io.verbflux.perf.internal.bench.compare.Implementation.VERBFLUX;
import static io.verbflux.perf.internal.bench.compare.Metric.BANDWIDTH;
import static io.verbflux.perf.internal.bench.compare.Metric.P50;
import static io.verbflux.perf.internal.bench.compare.Metric.P99;
import static io.verbflux.perf.internal.bench.compare.Target.aim;
import static io.verbflux.perf.internal.bench.compare.Target.atLeast;
import static io.verbflux.perf.internal.bench.compare.Target.atMost;
import static io.verbflux.perf.internal.bench.compare.Target.below;

import io.verbflux.perf.internal.bench.compare.Trial.Work;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What is compared: the work and its conditions, which form of verbflux does it, the peers, and the project's speed targets. Where a figure
 * has several targets against one peer, the strictest is the goal, and the loosest is a floor that no change may break. An
 * aim lies beyond the goal.
 */
public enum Row {
    LATENCY(Work.LATENCY, 64, VERBFLUX),
    RATE(Work.RATE, 64, VERBFLUX),
    THREAD_RATE(Work.RATE, 64, Implementation.VERBFLUX_THREAD),
    TRY_SEND_RATE(Work.RATE, 64, Implementation.VERBFLUX_TRY_SEND),
    RATE_512(Work.RATE, 512, VERBFLUX),
    RATE_4K(Work.RATE, 4 << 10, VERBFLUX),
    RATE_64K(Work.RATE, 64 << 10, VERBFLUX),
    RATE_1M(Work.RATE, 1 << 20, VERBFLUX),
    SCAN_1M(Work.SCAN, 1 << 20, VERBFLUX),
    STALLED(Work.RATE, 64, Implementation.VERBFLUX_BESIDE_STALLED),
    MANY_PEERS(Work.FAN_IN, 64, Implementation.VERBFLUX_MANY_PEERS, Conditions.MANY_PEERS),
    VERBS_256K(Work.RATE, 256 << 10, Implementation.VERBFLUX_VERBS),
    READ(Work.READ, 1 << 20, VERBFLUX),
    BATCH_16K(Work.SCATTER, 16 << 10, VERBFLUX),
    BATCH_512(Work.SCATTER, 512, VERBFLUX),
    TCP_LATENCY(Work.LATENCY, 64, Implementation.VERBFLUX_TCP),
    TCP_RATE(Work.RATE, 64, Implementation.VERBFLUX_TCP),
    TCP_256K(Work.RATE, 256 << 10, Implementation.VERBFLUX_TCP),
    TCP_16M(Work.RATE, 16 << 20, Implementation.VERBFLUX_TCP, Conditions.LONG_RUNS),
    TCP_READ(Work.READ, 1 << 20, Implementation.VERBFLUX_TCP),
    TCP_BLOCKS(Work.BLOCKS, 16 << 20, Implementation.VERBFLUX_TCP, Conditions.LONG_RUNS),
    BLOCKS(Work.BLOCKS, 16 << 20, VERBFLUX, Conditions.LONG_RUNS),
    REQUEST(Work.LATENCY, 64, Implementation.VERBFLUX_CALLS),
    REQUESTS(Work.RATE, 64, Implementation.VERBFLUX_REQUESTS),
    STREAM(Work.RATE, 64, Implementation.VERBFLUX_CALLS),
    IDLE_STREAMS(Work.RATE, 64, Implementation.VERBFLUX_BESIDE_STREAMS),
    TLS_LATENCY(Work.LATENCY, 64, Implementation.VERBFLUX_TLS, Conditions.secure(TlsEngine.JDK)),
    TLS_RATE(Work.RATE, 64, Implementation.VERBFLUX_TLS, Conditions.secure(TlsEngine.JDK)),
    TLS_1M(Work.RATE, 1 << 20, Implementation.VERBFLUX_TLS, Conditions.secure(TlsEngine.JDK)),
    BORINGSSL_LATENCY(Work.LATENCY, 64, Implementation.VERBFLUX_TLS, Conditions.secure(TlsEngine.BORINGSSL)),
    BORINGSSL_RATE(Work.RATE, 64, Implementation.VERBFLUX_TLS, Conditions.secure(TlsEngine.BORINGSSL)),
    BORINGSSL_1M(Work.RATE, 1 << 20, Implementation.VERBFLUX_TLS, Conditions.secure(TlsEngine.BORINGSSL)),
    NETTY_ECHO(Work.LATENCY, 64, Implementation.VERBFLUX_NETTY),
    GRPC_UNARY(Work.LATENCY, 64, Implementation.VERBFLUX_GRPC),
    GRPC_1M(Work.RATE, 1 << 20, Implementation.VERBFLUX_GRPC),
    RSOCKET(Work.LATENCY, 64, Implementation.VERBFLUX_RSOCKET),
    PACED_100(Work.PACED, 64, VERBFLUX, Conditions.paced(100, 0)),
    PACED_100_BUSY_2(Work.PACED, 64, VERBFLUX, Conditions.paced(100, 2)),
    PACED_100_BUSY_4(Work.PACED, 64, VERBFLUX, Conditions.paced(100, 4)),
    PACED_10K(Work.PACED, 64, VERBFLUX, Conditions.paced(10_000, 0)),
    PACED_10K_BUSY_2(Work.PACED, 64, VERBFLUX, Conditions.paced(10_000, 2)),
    PACED_10K_BUSY_4(Work.PACED, 64, VERBFLUX, Conditions.paced(10_000, 4)),
    ONE_CORE(Work.LATENCY, 64, VERBFLUX, Conditions.ONE_CORE),
    PINNED(Work.LATENCY, 64, VERBFLUX, Conditions.PINNED);

    /** One ratio. Without a target, it is there for scale. */
    record Check(
            Implementation peer,
            Metric metric,
            @Nullable Target target,
            @Nullable StandIn standIn) {
        Check(Implementation peer, Metric metric) {
            this(peer, metric, null);
        }

        Check(Implementation peer, Metric metric, @Nullable Target target) {
            this(peer, metric, target, null);
        }

        boolean isRequired() {
            return target != null && !target.isAim();
        }
    }

    /** A C program that shows what the machine allows. Where it misses a target too, this ratio to it meets the target. */
    record StandIn(Implementation program, Target target) {
        static final StandIn COPIES = new StandIn(BARE_C, atLeast(0.85));
        static final StandIn TCP_COPIES = new StandIn(BARE_C_TCP, COPIES.target());
        static final StandIn PING_PONG = new StandIn(C, atMost(1.3));
    }

    final Work work;
    final int sizeBytes;
    final Implementation subject;

    @SuppressWarnings("ImmutableEnumChecker") // A record of primitives and an enum.
    final Conditions conditions;

    Row(Work work, int sizeBytes, Implementation subject) {
        this(work, sizeBytes, subject, Conditions.USUAL);
    }

    Row(Work work, int sizeBytes, Implementation subject, Conditions conditions) {
        this.conditions = conditions;
        this.work = work;
        this.sizeBytes = sizeBytes;
        this.subject = subject;
    }

    /** Every implementation that some row compares with. */
    public static Set<Implementation> peers() {
        return EnumSet.copyOf(Stream.of(values())
                .flatMap(row -> row.checks().stream())
                .map(Check::peer)
                .toList());
    }

    /** The peers without which some required target has no verdict. */
    Stream<Implementation> decidingPeers() {
        return checks().stream()
                .filter(check -> check.isRequired() || check.peer() == BARE_C || check.peer() == BARE_C_TCP)
                .map(Check::peer);
    }

    /** The others only fill in the plot of rate by size. */
    public boolean hasTarget() {
        return checks().stream().anyMatch(check -> check.target() != null);
    }

    List<Check> checks() {
        return switch (this) {
            case LATENCY ->
                List.of(
                        new Check(AERON, P50, atMost(1.5)),
                        new Check(AERON, P50, atMost(2), StandIn.PING_PONG),
                        new Check(AERON, P50, atMost(3)),
                        new Check(AERON, P99, atMost(2)),
                        new Check(JUCX, P50, below(1)),
                        new Check(C, P50, atMost(1.3)),
                        new Check(C, P50, atMost(1.5)),
                        new Check(C, P99),
                        new Check(CACHE_LINE, P50));
            case RATE ->
                List.of(
                        new Check(AERON, Metric.RATE, atLeast(2), StandIn.COPIES),
                        new Check(AERON, Metric.RATE, atLeast(1), StandIn.COPIES),
                        new Check(AERON, Metric.RATE, aim(4)),
                        new Check(BARE_C, Metric.RATE),
                        new Check(JUCX, Metric.RATE),
                        new Check(NETTY, Metric.RATE));
            case THREAD_RATE, TRY_SEND_RATE -> List.of(new Check(VERBFLUX, Metric.RATE, atLeast(0.5)));
            case RATE_512 ->
                List.of(new Check(AERON, Metric.RATE), new Check(JUCX, Metric.RATE), new Check(NETTY, Metric.RATE));
            case RATE_4K, RATE_64K ->
                List.of(
                        new Check(JUCX, Metric.RATE, atLeast(1.5), StandIn.COPIES),
                        new Check(AERON, Metric.RATE, aim(1)),
                        new Check(BARE_C, Metric.RATE),
                        new Check(NETTY, Metric.RATE));
            case RATE_1M ->
                Stream.concat(SCAN_1M.checks().stream(), Stream.of(new Check(NETTY, BANDWIDTH, atLeast(1.5))))
                        .toList();
            case SCAN_1M ->
                List.of(
                        new Check(JUCX, BANDWIDTH, atLeast(1.1), StandIn.COPIES),
                        new Check(JUCX, BANDWIDTH, aim(1.5)),
                        new Check(AERON, BANDWIDTH, atLeast(1), StandIn.COPIES),
                        new Check(BARE_C, BANDWIDTH));
            case STALLED -> List.of(new Check(VERBFLUX, Metric.RATE, atLeast(0.9)));
            case MANY_PEERS ->
                List.of(
                        new Check(VERBFLUX, Metric.RATE, atLeast(0.5)),
                        new Check(VERBFLUX, Metric.FAIRNESS, atLeast(0.99)));
            case VERBS_256K -> List.of(new Check(Implementation.PERFTEST, BANDWIDTH, atLeast(0.8)));
            case READ -> List.of(new Check(JUCX, BANDWIDTH, atLeast(1.2)), new Check(MEMCPY, BANDWIDTH, atLeast(0.25)));
            case BATCH_16K ->
                List.of(
                        new Check(Implementation.VERBFLUX_CONTIGUOUS, BANDWIDTH, atLeast(0.8)),
                        new Check(Implementation.JUCX_GET, BANDWIDTH, atLeast(1)),
                        new Check(Implementation.JUCX_MAPPED, BANDWIDTH));
            case BATCH_512 ->
                List.of(
                        new Check(Implementation.JUCX_GET, Metric.RATE, atLeast(3)),
                        new Check(Implementation.JUCX_MAPPED, Metric.RATE));
            case TCP_LATENCY, ONE_CORE -> List.of(new Check(NETTY, P50, atMost(1)), new Check(NETTY, P99));
            case TCP_RATE -> List.of(new Check(NETTY, Metric.RATE, atLeast(1)));
            case TCP_256K, TCP_16M ->
                List.of(
                        new Check(NETTY, BANDWIDTH, atLeast(1.2), StandIn.TCP_COPIES),
                        new Check(BARE_C_TCP, BANDWIDTH));
            case TCP_READ -> List.of(new Check(NETTY, BANDWIDTH, atLeast(1.2)));
            case TCP_BLOCKS ->
                List.of(
                        new Check(NETTY, BANDWIDTH, atLeast(1.5), StandIn.TCP_COPIES),
                        new Check(BARE_C_TCP, BANDWIDTH));
            case BLOCKS -> List.of(new Check(NETTY, BANDWIDTH, atLeast(1.5)));
            case REQUEST ->
                List.of(new Check(VERBFLUX, P50, atMost(1.6)), new Check(Implementation.GRPC, P50, below(0.05)));
            case REQUESTS -> List.of(new Check(VERBFLUX, Metric.RATE, atLeast(0.1)));
            case STREAM -> List.of(new Check(VERBFLUX, Metric.RATE, atLeast(0.8)));
            case IDLE_STREAMS -> List.of(new Check(Implementation.VERBFLUX_CALLS, Metric.RATE, atLeast(0.9)));
            case TLS_LATENCY, BORINGSSL_LATENCY -> List.of(new Check(NETTY, P50, atMost(0.3)));
            case TLS_RATE, BORINGSSL_RATE -> List.of(new Check(NETTY, Metric.RATE, atLeast(5)));
            case TLS_1M, BORINGSSL_1M -> List.of(new Check(NETTY, BANDWIDTH, atLeast(1.2)));
            case NETTY_ECHO -> List.of(new Check(NETTY, P50, atMost(0.15)));
            case GRPC_UNARY -> List.of(new Check(Implementation.GRPC, P50, atMost(0.5)));
            case GRPC_1M -> List.of(new Check(Implementation.GRPC, BANDWIDTH, atLeast(1.3)));
            case RSOCKET ->
                List.of(
                        new Check(Implementation.RSOCKET_TCP, P50, atMost(0.25)),
                        new Check(Implementation.RSOCKET_TCP, P99));
            case PINNED -> List.of(new Check(AERON, Metric.P999, atMost(4)), new Check(AERON, P50));
            case PACED_100 -> List.of(new Check(SOCKETS, P50, atMost(1)), new Check(SOCKETS, P99));
            case PACED_10K ->
                List.of(
                        new Check(SOCKETS, P50, below(1)),
                        new Check(SOCKETS, P99),
                        new Check(SOCKETS, Metric.SERVER_CPU, atMost(1.5)));
            case PACED_100_BUSY_2, PACED_100_BUSY_4, PACED_10K_BUSY_2, PACED_10K_BUSY_4 ->
                List.of(new Check(SOCKETS, P50, atMost(2)), new Check(SOCKETS, P99));
        };
    }
}
