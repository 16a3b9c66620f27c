package io.verbflux.perf.internal.bench;

import io.verbflux.RdmaConnection;
import io.verbflux.core.Codecs;
import io.verbflux.core.Transport;
import io.verbflux.perf.internal.client.ServiceClient;
import io.verbflux.perf.internal.process.ProcessUsage;
import io.verbflux.perf.internal.protocol.Service;
import io.verbflux.perf.internal.text.Report;
import java.util.Locale;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "idle",
        description = "Measure the share of a core that each process uses while nothing is sent.",
        footer = {
            "%nThe JVM's own threads count too. The kernel counts CPU time in steps of 10 ms, so run for some seconds.",
            "%nExample:%n  verbflux bench idle --peers 1000 --seconds 10"
        })
public final class IdleCommand extends ClientCommand {
    @Option(names = "--peers", paramLabel = "N", description = "Idle connections (default: 1).")
    int peers = 1;

    @Override
    Benchmark prepare() {
        requireRange("--peers", peers, 1, MAX_PEERS);
        return (client, report) -> {
            RdmaConnection server = client.open(Service.CPU_TIME);
            client.connectPeers(peers - 1, Transport.RC);
            // Both sides load and compile the code that asks before anything is counted.
            ServiceClient.ask(server, Codecs.int64());
            ProcessUsage.cpuTimeNs();
            Thread.sleep(warmUp.toMillis());

            long startNs = System.nanoTime();
            long serverStartNs = ServiceClient.ask(server, Codecs.int64());
            long clientStartNs = ProcessUsage.cpuTimeNs();
            Thread.sleep(duration.toMillis());
            long clientNs = ProcessUsage.cpuTimeNs() - clientStartNs;
            long serverNs = ServiceClient.ask(server, Codecs.int64()) - serverStartNs;
            double elapsedNs = (double) (System.nanoTime() - startNs);

            report.both("peers", peers);
            addShare(report, "client", clientNs / elapsedNs);
            addShare(report, "server", serverNs / elapsedNs);
        };
    }

    private static void addShare(Report report, String side, double share) {
        report.value(side + "_core_share", share)
                .line(side, String.format(Locale.ROOT, "%.2f%% of a core", 100 * share));
    }
}
