package io.verbflux.core.internal.connection;

import java.net.InetAddress;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A server's clients that wait to be admitted, by their address and oldest first. Any thread may call. */
final class PendingHandshakes {
    private final Map<Endpoint, InetAddress> addresses = new HashMap<>();
    private final Map<InetAddress, Set<Endpoint>> byAddress = new HashMap<>();

    synchronized int size() {
        return addresses.size();
    }

    synchronized void add(Endpoint endpoint, InetAddress address) {
        addresses.put(endpoint, address);
        byAddress.computeIfAbsent(address, unused -> new LinkedHashSet<>()).add(endpoint);
    }

    synchronized void remove(Endpoint endpoint) {
        InetAddress address = addresses.remove(endpoint);
        if (address != null) {
            byAddress.computeIfPresent(address, (key, all) -> all.remove(endpoint) && all.isEmpty() ? null : all);
        }
    }

    /**
     * Evicts the oldest client of the address that has the most, unless the newcomer's address would then have more. So
     * one address can fill the limit while no other needs it, but cannot keep the others out.
     */
    synchronized @Nullable Endpoint evictFor(InetAddress newcomer) {
        int held = byAddress.getOrDefault(newcomer, Set.of()).size();
        Endpoint oldest = byAddress.values().stream()
                .max(Comparator.comparingInt(Set::size))
                .filter(most -> most.size() >= held + 2)
                .map(most -> most.iterator().next())
                .orElse(null);
        if (oldest != null) {
            remove(oldest);
        }
        return oldest;
    }
}
