package io.verbflux.perf.internal.cli;

import io.verbflux.RdmaConnection;
import io.verbflux.perf.internal.bench.PingPong;
import io.verbflux.perf.internal.bench.Workload;
import io.verbflux.perf.internal.protocol.Service;
import picocli.CommandLine.Command;

@Command(
        name = "latency",
        description = "Time round trips, one message at a time.",
        footer = "%nExample:%n  verbflux bench latency --size 64 --seconds 5 --idle spin")
final class LatencyCommand extends BusyPeerCommand {
    @Override
    Service service() {
        return Service.ECHO;
    }

    @Override
    Workload workload(RdmaConnection connection, int sizeBytes) {
        return PingPong.on(connection, sizeBytes);
    }
}
