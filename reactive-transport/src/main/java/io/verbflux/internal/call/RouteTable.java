package io.verbflux.internal.call;

import java.util.List;
import org.agrona.BitUtil;
import org.agrona.DirectBuffer;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/** A server's routes, which are found by the bytes of a call where they landed. Any thread may call. */
final class RouteTable {
    /** With open addressing, and at most a quarter full. */
    private final @Nullable BoundRoute[] slots;

    RouteTable(List<BoundRoute> routes) {
        slots = new BoundRoute[BitUtil.findNextPositivePowerOfTwo(4 * routes.size() + 1)];
        for (BoundRoute route : routes) {
            slots[slotOf(new UnsafeBuffer(route.key), 0, route.key.length)] = route;
        }
    }

    @Nullable
    BoundRoute find(DirectBuffer in, int offset, int keyBytes) {
        return slots[slotOf(in, offset, keyBytes)];
    }

    /** Where that key is, or would go. */
    private int slotOf(DirectBuffer in, int offset, int keyBytes) {
        int mask = slots.length - 1;
        int slot = (31 * keyBytes + in.getByte(offset + keyBytes - 1) + 7 * in.getByte(offset + keyBytes / 2)) & mask;
        for (BoundRoute route; (route = slots[slot]) != null && !route.hasKey(in, offset, keyBytes); ) {
            slot = (slot + 1) & mask;
        }
        return slot;
    }
}
