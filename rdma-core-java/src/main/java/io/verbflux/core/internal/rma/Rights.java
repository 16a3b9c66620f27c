package io.verbflux.core.internal.rma;

import io.verbflux.core.Access;
import io.verbflux.core.internal.jni.NativeVerbs;
import java.util.Arrays;
import java.util.List;

/** A set of {@link Access} rights, as the bits that {@link RemoteRegionDescriptor} puts on the wire. */
final class Rights {
    static final int READ = 1;
    static final int WRITE = 2;
    static final int ATOMIC = 4;
    static final int ALL = READ | WRITE | ATOMIC;

    private Rights() {}

    static int of(Access access) {
        return switch (access) {
            case READ -> READ;
            case WRITE -> WRITE;
            case ATOMIC -> ATOMIC;
        };
    }

    static int of(List<Access> access) {
        return access.stream().mapToInt(Rights::of).reduce(0, (a, b) -> a | b);
    }

    static List<Access> toList(int rights) {
        return Arrays.stream(Access.values())
                .filter(access -> (rights & of(access)) != 0)
                .toList();
    }

    static boolean changeMemory(int rights) {
        return (rights & (WRITE | ATOMIC)) != 0;
    }

    /** As {@code ibv_access_flags}. */
    static int toVerbs(int rights) {
        return ((rights & READ) == 0 ? 0 : NativeVerbs.ACCESS_REMOTE_READ)
                | ((rights & WRITE) == 0 ? 0 : NativeVerbs.ACCESS_REMOTE_WRITE)
                | ((rights & ATOMIC) == 0 ? 0 : NativeVerbs.ACCESS_REMOTE_ATOMIC);
    }
}
