package io.verbflux.perf.internal.bench;

import io.verbflux.RdmaConnection;
import io.verbflux.perf.internal.bench.workload.Flood;
import io.verbflux.perf.internal.bench.workload.Workload;
import io.verbflux.perf.internal.protocol.Service;
import io.verbflux.perf.internal.text.Report;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "rate",
        description = "Send flat out. The receiver counts the messages and checks their order.",
        footer = "%nExample:%n  verbflux bench rate localhost:7471 --size 4k --json")
public final class RateCommand extends BusyPeerCommand {
    @Option(
            names = "--emitter",
            paramLabel = "NAME",
            description = "Who encodes: loop (default), scheduler as after subscribeOn, or caller with trySend.")
    private Flood.Emitter emitter = Flood.Emitter.LOOP;

    @Override
    Service service() {
        return Service.COUNT;
    }

    @Override
    Workload workload(RdmaConnection connection, int sizeBytes, Report report) {
        return new Flood(connection, sizeBytes, emitter);
    }
}
