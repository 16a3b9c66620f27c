package io.verbflux.core.internal.verbs.queue;

import java.util.List;
import org.agrona.collections.Int2ObjectHashMap;
import org.agrona.collections.Long2ObjectHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Finds the connection that a receive belongs to. On RC the device says which queue pair it was. On XRC that cannot be
 * relied on, so the frame's token says it. Only the loop calls.
 */
public final class Peers {
    private final Int2ObjectHashMap<Peer> byQpNumber = new Int2ObjectHashMap<>();
    private final Long2ObjectHashMap<Peer> byToken = new Long2ObjectHashMap<>();

    /** The answer to the last search by number, which a conversation repeats. */
    private @Nullable Peer last;

    private int lastQpNumber;

    public void add(Peer peer, int qpNumber, long token) {
        last = null;
        byQpNumber.put(qpNumber, peer);
        byToken.put(token, peer);
    }

    public void remove(int qpNumber, long token) {
        last = null;
        byQpNumber.remove(qpNumber);
        byToken.remove(token);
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
    Peer withToken(long token) {
        return byToken.get(token);
    }

    public int count() {
        return byToken.size();
    }

    List<Peer> all() {
        return List.copyOf(byToken.values());
    }
}
