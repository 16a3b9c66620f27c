package io.verbflux.perf.internal.bench;

import io.verbflux.core.MemoryRegion;
import io.verbflux.perf.internal.bench.workload.Transfers;
import io.verbflux.perf.internal.bench.workload.Workload;
import io.verbflux.perf.internal.client.ServiceClient;
import io.verbflux.perf.internal.text.Address;
import io.verbflux.perf.internal.text.Report;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "read",
        description = "READ the server's memory with readInto, and check the bytes.",
        footer = "%nExample:%n  verbflux bench read --size 4k --blocks 256 --depth 16")
public final class ReadCommand extends TransferCommand {
    private static final int MAX_BLOCKS = 1 << 20;
    private static final int MAX_OTHER_LINKS = 63;

    @Option(
            names = "--blocks",
            paramLabel = "N",
            description = "Scattered blocks of --size that each call reads. The rate counts blocks (default: 1).")
    int blocks = 1;

    @Option(
            names = "--also",
            paramLabel = "HOST:PORT",
            description = "The server's address on another link. Each READ is then spread over all. May be repeated.")
    List<Address> others = new ArrayList<>();

    @Override
    long regionBytes() {
        requireRange("the number of --also", others.size(), 0, MAX_OTHER_LINKS);
        if (!others.isEmpty()) {
            requireRange("--blocks, with --also,", blocks, 1, 1);
        }
        requireRange("--blocks", blocks, 1, MAX_BLOCKS);
        if (blocks > 1) {
            requireRange(
                    "--size, for " + blocks + " blocks,",
                    sizeBytes,
                    1,
                    Math.min(Integer.MAX_VALUE, MAX_REGION_BYTES / blocks));
        }
        return sizeBytes * blocks;
    }

    @Override
    Workload workload(ServiceClient client, MemoryRegion local, Report report) {
        report.both("blocks", blocks);
        return others.isEmpty()
                ? Transfers.reads(client, local, blocks, depth)
                : Transfers.striped(client, others, local, depth);
    }
}
