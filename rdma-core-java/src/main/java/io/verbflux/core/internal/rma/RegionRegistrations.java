package io.verbflux.core.internal.rma;

import io.verbflux.core.Feature;
import io.verbflux.core.internal.jni.NativeVerbs;
import io.verbflux.core.internal.verbs.Pd;
import io.verbflux.core.internal.verbs.Registration;
import io.verbflux.core.internal.verbs.cm.RuntimeContext;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** The registrations of one region. Only the control thread calls, unless a method says otherwise. */
final class RegionRegistrations {
    /** Memory that a device would not let go of must never be freed. */
    private static final Set<Backing> STUCK = ConcurrentHashMap.newKeySet();

    /** A registration, and the way to give it back. */
    record Pin(Registration registration, Runnable release) {}

    private record Range(Pd pd, long address, long bytes) {}

    private static final class Shared {
        final Registration registration;
        int users;

        Shared(Registration registration) {
            this.registration = registration;
        }
    }

    private final Backing backing;
    private final RuntimeContext context;
    private final Map<Pd, Registration> wholes = new ConcurrentHashMap<>();
    private final Map<Range, Shared> parts = new HashMap<>();
    private @Nullable Boolean fileBacked;

    RegionRegistrations(Backing backing, RuntimeContext context) {
        this.backing = backing;
        this.context = context;
    }

    /** Any thread may call. */
    @Nullable
    Registration whole(Pd pd) {
        return wholes.get(pd);
    }

    /** The registration that transfers use. It lasts until the region closes. */
    Registration registerWhole(Pd pd) {
        Registration whole = wholes.get(pd);
        if (whole == null) {
            whole = registerLocal(pd, backing.address(), backing.size());
            wholes.put(pd, whole);
        }
        return whole;
    }

    /**
     * What a memory window over that range is bound to. It covers exactly the range, because Soft-RoCE enforces the
     * bounds of a memory window's registration and not its own. Memory windows over the same range share it, since each
     * would count as pinned.
     */
    Pin underMemoryWindow(Pd pd, long address, long bytes) {
        if (bytes == backing.size()) {
            return new Pin(registerWhole(pd), () -> {});
        }
        Range range = new Range(pd, address, bytes);
        Shared part = parts.computeIfAbsent(range, unused -> new Shared(registerLocal(pd, address, bytes)));
        part.users++;
        return new Pin(part.registration, () -> {
            if (--part.users == 0) {
                parts.remove(range);
                deregister(part.registration);
            }
        });
    }

    /** A registration whose own key gives the rights, to every connection of the protection domain. */
    Pin withRights(Pd pd, long address, long bytes, int rights) {
        int local = Rights.changeMemory(rights) ? NativeVerbs.ACCESS_LOCAL_WRITE : 0;
        int remote = Rights.toVerbs(rights);
        UnscopedRegistrar registrar =
                new UnscopedRegistrar(pd, context, access -> register(pd, address, bytes, access), this::deregister);
        Registration registration = registrar.withRights(local, remote);
        return new Pin(registration, () -> registrar.release(registration, remote));
    }

    /**
     * The kernel pins for writing whatever a memory window may be bound to, which a read-only mapping does not allow.
     */
    boolean allowsMemoryWindows(Pd pd) {
        return !backing.isReadOnly() && pd.device().supports(Feature.MEMORY_WINDOWS);
    }

    private Registration registerLocal(Pd pd, long address, long bytes) {
        int access = (backing.isReadOnly() ? 0 : NativeVerbs.ACCESS_LOCAL_WRITE)
                | (allowsMemoryWindows(pd) ? NativeVerbs.ACCESS_WINDOW_BIND : 0);
        return register(pd, address, bytes, access);
    }

    private Registration register(Pd pd, long address, long bytes, int access) {
        assert context.control().inControlThread();
        return new Registration(pd, address, bytes, access, isFileBacked(), context.pinned(), context.resources());
    }

    private boolean isFileBacked() {
        if (fileBacked == null) {
            fileBacked = backing.isFileBacked();
        }
        return fileBacked;
    }

    private void deregister(Registration registration) {
        if (!registration.close()) {
            STUCK.add(backing);
        }
    }

    /** Every {@link Pin} must have been released. Returns whether the devices have let go of the memory. */
    boolean close() {
        assert context.control().inControlThread();
        wholes.values().forEach(this::deregister);
        wholes.clear();
        return !STUCK.contains(backing);
    }
}
