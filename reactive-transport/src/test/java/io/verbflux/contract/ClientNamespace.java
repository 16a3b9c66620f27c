package io.verbflux.contract;

import com.sun.jna.LastErrorException;
import com.sun.jna.Library;
import com.sun.jna.Native;
import io.verbflux.core.RdmaRuntime;
import java.util.Collections;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;

/**
 * The second network namespace of {@code scripts/test-wires}, in which a {@link Testbed}'s client runtime lives. A
 * namespace belongs to a thread and passes to those that it starts, so one JVM can be at both ends of a veth pair.
 */
public final class ClientNamespace {
    public static final String PROPERTY = "verbflux.test.clientNamespace";

    private static final String PATH = System.getProperty(PROPERTY);
    private static final int CLONE_NEWNET = 0x40000000;
    private static final int O_CLOEXEC = 0x80000;
    private static final Set<RdmaRuntime> RUNTIMES =
            Collections.synchronizedSet(Collections.newSetFromMap(new WeakHashMap<>()));

    /** The C library. */
    public interface Libc extends Library {
        int open(String path, int flags) throws LastErrorException;

        int setns(int fd, int type) throws LastErrorException;

        int close(int fd);
    }

    private ClientNamespace() {}

    public static boolean exists() {
        return PATH != null;
    }

    public static boolean holds(RdmaRuntime runtime) {
        return RUNTIMES.contains(runtime);
    }

    /** Starts a runtime there, or here if there is no such namespace. */
    public static RdmaRuntime start(Supplier<RdmaRuntime> builder) {
        RdmaRuntime runtime = call(builder);
        RUNTIMES.add(runtime);
        return runtime;
    }

    public static <T> T call(Supplier<T> work) {
        if (!exists()) {
            return work.get();
        }
        AtomicReference<T> result = new AtomicReference<>();
        Await.result(Await.onThread(() -> {
            enter();
            result.set(work.get());
        }));
        return result.get();
    }

    /** From now on all packets between the two namespaces vanish, with no error at either end, until the test ends. */
    public static void cutOff(Testbed bed) {
        // A bridge joins the two, so neither loses its carrier or its route.
        ChildJvm.run("ip", "link", "set", "to-client", "nomaster");
        bed.own(() -> ChildJvm.run("ip", "link", "set", "to-client", "master", "switch"));
    }

    private static void enter() {
        Libc libc = Native.load("c", Libc.class);
        int fd = libc.open(PATH, O_CLOEXEC);
        try {
            libc.setns(fd, CLONE_NEWNET);
        } finally {
            libc.close(fd);
        }
    }
}
