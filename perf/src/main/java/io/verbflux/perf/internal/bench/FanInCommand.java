package io.verbflux.perf.internal.bench;

import io.verbflux.core.Transport;
import io.verbflux.perf.internal.bench.workload.FanIn;
import io.verbflux.perf.internal.bench.workload.Measurement;
import io.verbflux.perf.internal.protocol.Footprint;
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
            FanIn.Result result = FanIn.measure(client, peers, transport, sizeBytes, warmUp, duration);
            double fairness = result.counts().fairness(peers);
            Footprint server = result.footprint();
            report.both("transport", Text.name(transport)).both("peers", peers);
            Measurement.of(result.counts())
                    .addTo(report, sizeBytes)
                    .value("fairness", fairness)
                    .line("fairness", String.format(Locale.ROOT, "%.3f (Jain's index)", fairness))
                    .value("connect_ns", result.connectNs())
                    .line("time to connect all", Text.time((double) result.connectNs()))
                    .size("receive_buffer_bytes", "server's receive buffers", server.receiveBufferBytes())
                    .size("server_resident_bytes", "server's resident memory", server.residentBytes())
                    .size("server_peak_resident_bytes", "at its peak", server.peakResidentBytes());
        };
    }
}
