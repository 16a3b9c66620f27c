package io.verbflux.internal.call;

import io.verbflux.CallInfo.Kind;
import io.verbflux.core.internal.multiplex.CallDescriptor;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** How a route's kind and name are written, on the wire and for people. */
final class RouteKeys {
    private static final int SLOTS = 64;

    @SuppressWarnings("ArrayRecordComponent")
    private record Encoded(Kind kind, String name, byte[] key) {}

    private final @Nullable Encoded[] recent = new Encoded[SLOTS];

    /** As {@link #encode}, without an allocation for a route that was used lately. One thread calls. */
    byte[] of(Kind kind, String name) {
        int slot = name.hashCode() & (SLOTS - 1);
        Encoded known = recent[slot];
        if (known == null || known.kind() != kind || !known.name().equals(name)) {
            known = new Encoded(kind, name, encode(kind, name));
            recent[slot] = known;
        }
        return known.key();
    }

    static byte[] encode(Kind kind, String name) {
        int code = switch (kind) {
            case REQUEST -> 1;
            case STREAM -> 2;
            case CHANNEL -> 3;
        };
        return CallDescriptor.key(code, name);
    }

    static String describe(Kind kind, String name) {
        return kind.name().toLowerCase(Locale.ROOT) + " \"" + name + "\"";
    }

    /** The method of a server that gives such a route its handler. */
    static String setterOf(Kind kind) {
        return switch (kind) {
            case REQUEST -> "onRequest";
            case STREAM -> "onStream";
            case CHANNEL -> "onChannel";
        };
    }
}
