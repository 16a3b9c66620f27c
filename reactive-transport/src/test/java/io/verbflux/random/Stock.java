package io.verbflux.random;

import io.verbflux.Grant;
import io.verbflux.RdmaConnection;
import io.verbflux.core.MemoryRegion;
import io.verbflux.core.ProtectionDomain;
import io.verbflux.core.RemoteRegion;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Predicate;
import org.agrona.concurrent.AtomicBuffer;
import reactor.core.Disposable;

/** All that calls have returned, for later calls to use, also after its end. Any thread may call. */
final class Stock {
    /** Of things that need no disposal, such as messages. */
    private static final int MOST_KEPT = 64;

    private record Offer(RdmaConnection owner, RemoteRegion remote) {}

    /** The call needs something that no call has returned yet. */
    static final class Missing extends RuntimeException {
        private static final long serialVersionUID = 1L;

        Missing() {
            super(null, null, false, false);
        }
    }

    private final List<Class<?>> kinds = new ArrayList<>(List.of(Offer.class, ByteBuffer.class, AtomicBuffer.class));
    private final Map<Class<?>, List<Object>> things = new HashMap<>();
    private final List<Object> owned = new ArrayList<>();

    Stock() {
        kinds.addAll(Api.TYPES);
    }

    synchronized void keep(Object thing) {
        boolean mustEnd = thing instanceof Disposable || thing instanceof AutoCloseable;
        if (mustEnd && !owned.contains(thing)) {
            owned.add(thing);
        }
        for (Class<?> kind : kinds) {
            List<Object> kept = things.computeIfAbsent(kind, unused -> new ArrayList<>());
            if (kind.isInstance(thing) && !kept.contains(thing) && (mustEnd || kept.size() < MOST_KEPT)) {
                kept.add(thing);
            }
        }
    }

    void keepGrant(RdmaConnection owner, Grant grant) {
        keep(new Offer(owner, grant.remote()));
    }

    /** Mostly one that still works. */
    <T> T any(Class<T> kind, Random random) {
        if (!Disposable.class.isAssignableFrom(kind)) {
            // Of builders and runtimes, the first is the one that is known to be good.
            List<T> all = all(kind);
            return random.nextBoolean() && !all.isEmpty() ? all.get(0) : pick(all, random);
        }
        return random.nextInt(8) == 0 ? pick(all(kind), random) : live(kind, random);
    }

    <T> T live(Class<T> kind, Random random) {
        return pick(kind, thing -> !((Disposable) thing).isDisposed(), random);
    }

    /** Mostly one that the connection's peer granted, since any other ends the connection. */
    RemoteRegion remoteFor(RdmaConnection user, Random random) {
        return random.nextInt(100) == 0
                ? any(RemoteRegion.class, random)
                : pick(Offer.class, offer -> offer.owner().remoteAddress().equals(user.localAddress()), random)
                        .remote();
    }

    synchronized <T> List<T> all(Class<T> kind) {
        return things.getOrDefault(kind, List.of()).stream().map(kind::cast).toList();
    }

    /** Disposes or closes everything but the runtimes. */
    void endAll() {
        List<Object> all;
        synchronized (this) {
            all = List.copyOf(owned);
        }
        for (Object thing : all) {
            if (thing instanceof Disposable disposable) {
                disposable.dispose();
            } else if (thing instanceof MemoryRegion region) {
                region.close();
            } else if (thing instanceof ProtectionDomain domain) {
                domain.close();
            }
        }
    }

    private <T> T pick(Class<T> kind, Predicate<T> fits, Random random) {
        return pick(all(kind).stream().filter(fits).toList(), random);
    }

    private static <T> T pick(List<T> choices, Random random) {
        if (choices.isEmpty()) {
            throw new Missing();
        }
        return choices.get(random.nextInt(choices.size()));
    }
}
