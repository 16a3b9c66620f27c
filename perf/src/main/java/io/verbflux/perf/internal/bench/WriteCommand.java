package io.verbflux.perf.internal.bench;

import io.verbflux.core.MemoryRegion;
import io.verbflux.perf.internal.bench.workload.Transfers;
import io.verbflux.perf.internal.bench.workload.Workload;
import io.verbflux.perf.internal.client.ServiceClient;
import io.verbflux.perf.internal.text.Report;
import picocli.CommandLine.Command;

@Command(
        name = "write",
        description = "WRITE to the server's memory, and check the bytes by reading them back.",
        footer = "%nExample:%n  verbflux bench write --size 1M --depth 4")
public final class WriteCommand extends TransferCommand {
    @Override
    Workload workload(ServiceClient client, MemoryRegion local, Report report) {
        return Transfers.writes(client, local, depth);
    }
}
