package io.verbflux.core.internal.verbs.queue;

import java.util.List;
import org.agrona.collections.Int2ObjectHashMap;
import org.agrona.collections.Long2ObjectHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Finds the connection that a receive belongs to. On RC the device says which queue pair it was. On XRC that cannot be
 * relied on, so the frame's {@code connectionId} says it. Only the loop calls.
 */
public final class Peers {
    private final Int2ObjectHashMap<Peer> byQpNumber = new Int2ObjectHashMap<>();
    private final Long2ObjectHashMap<Peer> byConnectionId = new Long2ObjectHashMap<>();

    /** The answer to the last search by number, which a conversation repeats. */
    private @Nullable Peer last;

    private int lastQpNumber;

    public void add(Peer peer, int qpNumber, long connectionId) {
        last = null;
        byQpNumber.put(qpNumber, peer);
        byConnectionId.put(connectionId, peer);
    }

    public void remove(int qpNumber, long connectionId) {
        last = null;
        byQpNumber.remove(qpNumber);
        byConnectionId.remove(connectionId);
    }

    @Nullable
    Peer withQpNumber(int qpNumber) {
        if (last == null || lastQpNumber != qpNumber) {
            last = byQpNumber.get(qpNumber);
            lastQpNumber = qpNumber;
        }
        return last;
    }

    @Nullable
    Peer withConnectionId(long connectionId) {
        return byConnectionId.get(connectionId);
    }

    public int count() {
        return byConnectionId.size();
    }

    List<Peer> all() {
        return List.copyOf(byConnectionId.values());
    }
}
