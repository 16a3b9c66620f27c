package io.verbflux.perf.internal.process;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** What this whole process uses, the JVM's own threads and memory included. */
public final class ProcessUsage {
    private ProcessUsage() {}

    /** The kernel counts this in steps of 10 ms. */
    public static long cpuTimeNs() {
        return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos();
    }

    public static long residentBytes() throws IOException {
        return statusBytes("VmRSS:");
    }

    public static long peakResidentBytes() throws IOException {
        return statusBytes("VmHWM:");
    }

    /** Some sandboxed kernels lack a field; it then reads as 0. */
    private static long statusBytes(String field) throws IOException {
        return Files.readAllLines(Path.of("/proc/self/status")).stream()
                .filter(line -> line.startsWith(field))
                .mapToLong(line -> 1024 * Long.parseLong(line.replaceAll("\\D", "")))
                .sum();
    }
}
