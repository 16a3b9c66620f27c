package io.verbflux.perf.internal.bench;

import io.verbflux.RdmaConnection;
import io.verbflux.core.Transport;
import io.verbflux.perf.internal.bench.workload.FanIn;
import io.verbflux.perf.internal.bench.workload.Measurement;
import io.verbflux.perf.internal.client.ServiceClient;
import io.verbflux.perf.internal.protocol.Footprint;
import io.verbflux.perf.internal.protocol.Service;
import io.verbflux.perf.internal.text.Text;
import java.util.Locale;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "fan-in",
        description = "Send flat out from many peers to one inbox, and check each peer's order.",
        footer = "%nExample:%n  verbflux bench fan-in --peers 1000 --transport xrc --seconds 10")
public final class FanInCommand extends ClientCommand {
    @Mixin
    MessageSize size = new MessageSize();

    @Option(names = "--peers", paramLabel = "N", description = "Connections that send (default: 100).")
    int peers = 100;

    @Option(names = "--transport", paramLabel = "NAME", description = "rc (default) or xrc.")
    Transport transport = Transport.RC;

    @Override
    Benchmark prepare() {
        int sizeBytes = size.checked(this, MAX_MESSAGE_BYTES);
        requireRange("--peers", peers, 1, MAX_PEERS);
        return (client, report) -> {
            RdmaConnection footprint = client.open(Service.FOOTPRINT);
            Measurement result;
            Footprint server;
            long connectNs;
            try (FanIn fanIn = new FanIn(client, peers, transport, sizeBytes)) {
                result = fanIn.measure(warmUp, duration);
                server = ServiceClient.ask(footprint, Footprint.CODEC);
                connectNs = fanIn.connectNs();
            }
            double fairness = result.fairness();
            report.both("transport", Text.name(transport)).both("peers", peers);
            result.addTo(report, sizeBytes)
                    .value("fairness", fairness)
                    .line("fairness", String.format(Locale.ROOT, "%.3f (Jain's index)", fairness))
                    .value("connect_ns", connectNs)
                    .line("time to connect all", Text.time((double) connectNs))
                    .size("receive_buffer_bytes", "server's receive buffers", server.receiveBufferBytes())
                    .size("server_resident_bytes", "server's resident memory", server.residentBytes())
                    .size("server_peak_resident_bytes", "at its peak", server.peakResidentBytes());
        };
    }
}
