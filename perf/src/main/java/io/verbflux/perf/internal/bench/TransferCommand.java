package io.verbflux.perf.internal.bench;

import io.verbflux.core.MemoryRegion;
import io.verbflux.perf.internal.bench.workload.Workload;
import io.verbflux.perf.internal.client.ServiceClient;
import io.verbflux.perf.internal.command.Converters;
import io.verbflux.perf.internal.text.Report;
import java.util.List;
import org.openjdk.jmh.annotations.Benchmark;
import picocli.CommandLine.Option;

/** A benchmark of one-sided transfers. */
abstract class TransferCommand extends ClientCommand {
    private static final int MAX_DEPTH = 128;

    static final long MAX_REGION_BYTES = 1L << 40;

    @Option(
            names = "--size",
            paramLabel = "SIZE",
            converter = Converters.Size.class,
            description = "Bytes in a transfer, such as 4096, 4k or 1MiB (default: 1M).")
    long sizeBytes = 1 << 20;

    @Option(names = "--depth", paramLabel = "N", description = "Transfers started at once (default: 16).")
    int depth = 16;

    abstract Workload workload(ServiceClient client, MemoryRegion local, Report report);

    /** The size of the region on each side. */
    long regionBytes() {
        return sizeBytes;
    }

    @Override
    final List<String> serverOptions() {
        return List.of("--max-region=" + regionBytes());
    }

    @Override
    final Benchmark prepare() {
        requireRange("--size", sizeBytes, 1, MAX_REGION_BYTES);
        requireRange("--depth", depth, 1, MAX_DEPTH);
        long regionBytes = regionBytes();
        return (client, report) -> {
            try (MemoryRegion local = client.runtime().allocate(regionBytes)) {
                report.both("depth", depth);
                workload(client, local, report).measure(warmUp, duration).addTo(report, sizeBytes);
            }
        };
    }
}
