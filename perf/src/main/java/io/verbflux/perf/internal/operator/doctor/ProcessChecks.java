package io.verbflux.perf.internal.operator.doctor;

import io.verbflux.perf.internal.operator.doctor.Findings.Level;
import io.verbflux.perf.internal.text.Sizes;
import java.util.List;
import java.util.stream.Stream;
import org.agrona.DirectBuffer;

/** Checks what belongs to the process: the JVM's flags, the limits and the libraries. */
record ProcessChecks(Machine machine, Findings findings) {
    private static final String ADD_OPENS = "--add-opens=java.base/jdk.internal.misc=ALL-UNNAMED";
    private static final String NATIVE_ACCESS = "--enable-native-access=ALL-UNNAMED";

    /** From this release on, Java warns of JNI without the flag. */
    private static final int RESTRICTS_JNI = 24;

    private static final int CAP_IPC_LOCK = 14;
    private static final long USABLE_MEMLOCK_BYTES = 1 << 20;
    private static final long ADVISED_MEMLOCK_BYTES = 8 << 20;
    private static final long ADVISED_DESCRIPTORS = 4096;

    /** Returns whether a runtime can start. */
    boolean checkJvm() {
        String java = "Java " + Runtime.version().feature();
        Module module = DirectBuffer.class.getModule();
        if (!Object.class.getModule().isExported("jdk.internal.misc", module)) {
            findings.add(Level.FAILURE, "jvm", java + " keeps jdk.internal.misc from Agrona", "java " + ADD_OPENS);
            return false;
        }
        if (Runtime.version().feature() >= RESTRICTS_JNI && !hasNativeAccess(module)) {
            findings.add(Level.WARNING, "jvm", java + " warns of native code", "java " + NATIVE_ACCESS);
        } else {
            findings.ok("jvm", java + ", with the flag that an application needs too: " + ADD_OPENS);
        }
        return true;
    }

    private static boolean hasNativeAccess(Module module) {
        try {
            return (Boolean) Module.class.getMethod("isNativeAccessEnabled").invoke(module);
        } catch (ReflectiveOperationException e) {
            return false;
        }
    }

    void checkMemlock() {
        long bytes = machine.limit("Max locked memory").orElse(Long.MAX_VALUE);
        String limit = "the memlock limit is " + (bytes == Long.MAX_VALUE ? "unlimited" : Sizes.format(bytes));
        String fix = "ulimit -l unlimited, or LimitMEMLOCK=infinity (systemd), or --ulimit memlock=-1 (Docker)";
        if (bytes >= ADVISED_MEMLOCK_BYTES) {
            findings.ok("memlock", limit);
        } else if (machine.hasCapability(CAP_IPC_LOCK) && !machine.isInUserNamespace()) {
            findings.ok("memlock", limit + ", which CAP_IPC_LOCK lifts");
        } else if (machine.cards().isEmpty()) {
            findings.add(Level.NOTE, "memlock", limit + ". The embedded device pins nothing; a card needs 8 MiB", fix);
        } else {
            Level level = bytes < USABLE_MEMLOCK_BYTES ? Level.FAILURE : Level.WARNING;
            findings.add(level, "memlock", limit + ", but a card pins its queues and buffers, and needs 8 MiB", fix);
        }
    }

    void checkDescriptors() {
        long count = machine.limit("Max open files").orElse(Long.MAX_VALUE);
        String limit = "the limit on open files is " + (count == Long.MAX_VALUE ? "unlimited" : count);
        if (count >= ADVISED_DESCRIPTORS) {
            findings.ok("descriptors", limit);
        } else {
            findings.add(
                    Level.WARNING,
                    "descriptors",
                    limit + ", and each connection of the embedded device takes some",
                    "ulimit -n 65536, or LimitNOFILE=65536 (systemd), or --ulimit nofile=65536 (Docker)");
        }
    }

    /** Call it once a runtime has tried to load them. Returns whether they are there. */
    boolean checkLibraries() {
        List<String> missing = Stream.of("libibverbs", "librdmacm")
                .filter(library -> !machine.hasLoaded(library))
                .toList();
        if (missing.isEmpty()) {
            findings.ok("libraries", "verbflux's own library, libibverbs and librdmacm are loaded");
        } else {
            findings.add(
                    machine.cards().isEmpty() ? Level.NOTE : Level.FAILURE,
                    "libraries",
                    String.join(" and ", missing) + " did not load, so only the embedded device works",
                    "sudo apt-get install libibverbs1 librdmacm1 ibverbs-providers (or dnf install libibverbs"
                            + " librdmacm)");
        }
        return missing.isEmpty();
    }
}
