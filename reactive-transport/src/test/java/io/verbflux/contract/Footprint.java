package io.verbflux.contract;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.core.internal.verbs.EmbeddedSettings;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * What this process holds outside the heap, as the system tells it.
 *
 * @param descriptors the number and target of each, but for plain files, which the JVM opens as it loads classes
 * @param mappings those of a device, of a ring in shared memory or of a counters file
 * @param threads the names of the runtimes' and the embedded device's threads
 * @param deviceObjects those of the embedded device
 */
public record Footprint(
        List<String> descriptors, List<String> mappings, List<String> threads, long pinnedKib, long deviceObjects) {
    private static final Path SELF = Path.of("/proc/self");

    public static Footprint now() {
        return new Footprint(
                each(SELF.resolve("fd"), Footprint::describe).stream()
                        .filter(target ->
                                target.matches("\\d+ (socket:|anon_inode:|/memfd:|/dev/infiniband/|/dev/shm/).*"))
                        .toList(),
                lines(SELF.resolve("maps"))
                        .filter(line -> line.contains("/memfd:")
                                || line.contains("/dev/infiniband/")
                                || line.contains("/dev/shm/"))
                        .toList(),
                each(SELF.resolve("task"), task -> Files.readString(task.resolve("comm"))).stream()
                        .filter(name -> name.startsWith("verbflux") && !name.matches("(?s)verbflux-(lookup|clean).*"))
                        .toList(),
                statusKib("VmPin"),
                EmbeddedSettings.get("live_objects"));
    }

    /** Waits until the process holds no more than it did then. It may hold less: earlier tests' things end late. */
    public void awaitNoGrowth() {
        Await.untilAsserted(() -> {
            Footprint now = now();
            assertThat(now.descriptors).as("descriptors").hasSizeLessThanOrEqualTo(descriptors.size());
            assertThat(now.mappings).as("mappings").hasSizeLessThanOrEqualTo(mappings.size());
            assertThat(now.threads).as("threads").hasSizeLessThanOrEqualTo(threads.size());
            assertThat(now.pinnedKib).as("pinned KiB").isLessThanOrEqualTo(pinnedKib);
            assertThat(now.deviceObjects).as("the embedded device's objects").isLessThanOrEqualTo(deviceObjects);
        });
    }

    private static String describe(Path descriptor) throws IOException {
        return descriptor.getFileName() + " " + Files.readSymbolicLink(descriptor);
    }

    /** The kernel's ids for the threads with that name, of which it keeps 15 characters. */
    public static List<String> threadIds(String name) {
        return each(SELF.resolve("task"), task -> Files.readString(task.resolve("stat"))).stream()
                .filter(stat -> stat.contains("(" + name + ")"))
                .map(stat -> stat.substring(0, stat.indexOf(' ')))
                .toList();
    }

    /** A field of {@code /proc/self/status}. */
    public static long statusKib(String field) {
        return lines(SELF.resolve("status"))
                .filter(line -> line.startsWith(field + ":"))
                .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
                .findFirst()
                .orElseThrow();
    }

    public static Stream<String> lines(Path file) {
        try {
            return Files.readAllLines(file).stream();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static List<String> each(Path folder, Reader reader) {
        List<String> found = new ArrayList<>();
        try (Stream<Path> entries = Files.list(folder)) {
            for (Path entry : entries.toList()) {
                try {
                    found.add(reader.read(entry));
                } catch (IOException expected) {
                    // It has ended since the listing.
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return found;
    }

    interface Reader {
        String read(Path entry) throws IOException;
    }
}
