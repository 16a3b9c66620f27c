package io.verbflux.perf.internal.bench;

import io.verbflux.RdmaConnection;
import io.verbflux.core.Transport;
import io.verbflux.perf.internal.bench.workload.Workload;
import io.verbflux.perf.internal.protocol.Request;
import io.verbflux.perf.internal.protocol.Service;
import io.verbflux.perf.internal.text.Report;
import io.verbflux.perf.internal.text.Text;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** A benchmark of one connection, perhaps beside others that do nothing. */
abstract class BusyPeerCommand extends ClientCommand {
    @Mixin
    MessageSize size = new MessageSize();

    @Option(
            names = "--idle-peers",
            paramLabel = "N",
            description = "Idle connections beside the busy one (default: 0).")
    int idlePeers;

    @Option(names = "--transport", paramLabel = "NAME", description = "rc (default) or xrc.")
    Transport transport = Transport.RC;

    abstract Service service();

    abstract Workload workload(RdmaConnection connection, int sizeBytes, Report report);

    /** Checks the options that a subclass adds. */
    void checkOptions() {}

    @Override
    final Benchmark prepare() {
        int sizeBytes = size.checked(this, MAX_MESSAGE_BYTES);
        requireRange("--idle-peers", idlePeers, 0, MAX_PEERS);
        checkOptions();
        return (client, report) -> {
            client.connectPeers(idlePeers, transport);
            RdmaConnection busy = client.open(new Request(service(), 0), builder -> builder.transport(transport));
            report.both("transport", Text.name(transport)).both("idle_peers", idlePeers);
            workload(busy, sizeBytes, report).measure(warmUp, duration).addTo(report, sizeBytes);
        };
    }
}
