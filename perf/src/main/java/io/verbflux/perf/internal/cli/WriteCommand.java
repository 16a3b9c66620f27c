package io.verbflux.perf.internal.cli;

import io.verbflux.core.MemoryRegion;
import io.verbflux.perf.internal.bench.BenchClient;
import io.verbflux.perf.internal.bench.Transfers;
import io.verbflux.perf.internal.bench.Workload;
import io.verbflux.perf.internal.text.Report;
import picocli.CommandLine.Command;

@Command(
        name = "write",
        description = "WRITE to the server's memory, and check the bytes by reading them back.",
        footer = "%nExample:%n  verbflux bench write --size 1M --depth 4")
final class WriteCommand extends TransferCommand {
    @Override
    Workload workload(BenchClient client, MemoryRegion local, Report report) {
        return Transfers.writes(client, local, depth);
    }
}
