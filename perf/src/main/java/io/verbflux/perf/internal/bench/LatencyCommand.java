package io.verbflux.perf.internal.bench;

import io.verbflux.RdmaConnection;
import io.verbflux.perf.internal.bench.workload.FixedLoad;
import io.verbflux.perf.internal.bench.workload.PingPong;
import io.verbflux.perf.internal.bench.workload.Workload;
import io.verbflux.perf.internal.protocol.Service;
import io.verbflux.perf.internal.text.Report;
import io.verbflux.perf.internal.text.Text;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "latency",
        description = "Time round trips, one message at a time or under a fixed load.",
        footer = "%nExample:%n  verbflux bench latency --size 64 --seconds 5 --idle spin"
                + "%n  verbflux bench latency --rate 100000")
public final class LatencyCommand extends BusyPeerCommand {
    @Option(
            names = "--rate",
            paramLabel = "N",
            description = "Send N messages a second from a thread of its own, and time each from when it was due.")
    @Nullable
    Integer rate;

    @Override
    void checkOptions() {
        if (rate != null) {
            requireRange("--rate", rate, 1, Integer.MAX_VALUE);
        }
    }

    @Override
    Service service() {
        return Service.ECHO;
    }

    @Override
    Workload workload(RdmaConnection connection, int sizeBytes, Report report) {
        if (rate == null) {
            return PingPong.on(connection, sizeBytes);
        }
        report.value("offered_per_s", rate).line("offered", Text.count(rate) + " a second");
        return FixedLoad.on(connection, sizeBytes, rate);
    }
}
