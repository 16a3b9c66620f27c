package io.verbflux.perf.internal.operator.soak;

import io.verbflux.core.RdmaRuntime;
import io.verbflux.perf.internal.process.ProcessUsage;
import io.verbflux.perf.internal.text.Report;
import io.verbflux.perf.internal.text.Sizes;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/** What a process holds while it has no connection. */
record Usage(long descriptors, long mappings, long threads, long resources, long heapBytes, long residentBytes) {
    static Usage measure(RdmaRuntime runtime) throws IOException {
        System.gc();
        long heapBytes = ManagementFactory.getMemoryPoolMXBeans().stream()
                .filter(pool -> pool.getCollectionUsage() != null)
                .mapToLong(pool -> pool.getCollectionUsage().getUsed())
                .sum();
        try (Stream<Path> descriptors = Files.list(Path.of("/proc/self/fd"))) {
            return new Usage(
                    descriptors.count(),
                    Files.readAllLines(Path.of("/proc/self/maps")).size(),
                    ManagementFactory.getThreadMXBean().getThreadCount(),
                    runtime.resources().size(),
                    heapBytes,
                    ProcessUsage.residentBytes());
        }
    }

    /** The margins are for the JVM, which goes on loading classes and compiling, and for pools that fill on demand. */
    List<Growth> since(Usage before) {
        return List.of(
                new Growth("descriptors", before.descriptors, descriptors, 2),
                new Growth("mappings", before.mappings, mappings, 32),
                new Growth("threads", before.threads, threads, 2),
                new Growth("resources", before.resources, resources, 2),
                new Growth("heap_bytes", before.heapBytes, heapBytes, 4 << 20),
                new Growth("resident_bytes", before.residentBytes, residentBytes, 32 << 20));
    }

    record Growth(String key, long before, long after, long allowed) {
        boolean isLeak() {
            return after - before > allowed;
        }

        String label() {
            return key.replace("_bytes", " memory");
        }

        String describe() {
            return format(before) + ", then " + format(after) + " (may grow by " + format(allowed) + ")";
        }

        void addTo(Report report) {
            report.value(key, new TreeMap<>(Map.of("before", before, "after", after, "allowed_growth", allowed)))
                    .line(label(), describe());
        }

        private String format(long value) {
            return key.endsWith("_bytes") ? Sizes.format(value) : Long.toString(value);
        }
    }
}
