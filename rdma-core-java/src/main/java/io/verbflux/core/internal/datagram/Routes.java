package io.verbflux.core.internal.datagram;

import io.verbflux.core.internal.eventloop.Control;
import io.verbflux.core.internal.eventloop.Loop;
import io.verbflux.core.internal.verbs.cm.CmId;
import io.verbflux.core.internal.verbs.queue.LoopResources;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * An endpoint's cache of paths. One is closed only when no send holds it, and a send holds its path until its last
 * datagram has completed. Only the loop calls, unless a method says otherwise.
 */
final class Routes {
    private static final int MAX_IDLE = 256;

    /** A peer that restarts gets another queue pair, and nothing tells its senders. So answers are not kept long. */
    static final long LIFETIME_NS = TimeUnit.SECONDS.toNanos(2);

    /** A path as the loop knows it: with neither {@code found} nor {@code failure}, it is still being looked for. */
    static final class Route {
        Path.@Nullable Found found;

        @Nullable
        Throwable failure;

        private final Object key;
        private final boolean expires;
        private final List<Runnable> waiting = new ArrayList<>();
        private long foundAtNs;
        private int users;

        private Route(Object key, boolean expires) {
            this.key = key;
            this.expires = expires;
        }

        boolean expires() {
            return expires;
        }

        boolean isStale() {
            return failure != null || (expires && found != null && System.nanoTime() - foundAtNs >= LIFETIME_NS);
        }
    }

    private final LoopResources loopResources;
    private final Loop loop;
    private final Control control;
    private final CmId home;
    private final Map<Object, Route> byKey = new HashMap<>();

    /** The one that was used longest ago is first. */
    private final Set<Route> idle = new LinkedHashSet<>();

    /** These two are the control thread's. */
    private final Map<Route, Path> paths = new HashMap<>();

    private boolean closed;

    /** The control thread calls. */
    Routes(LoopResources loopResources, CmId home) {
        this.loopResources = loopResources;
        this.loop = loopResources.loop();
        this.control = loopResources.context().control();
        this.home = home;
    }

    /** {@code onSettled} runs when a route that is still being looked for is found, or has failed. */
    Route toAddress(InetSocketAddress address, Runnable onSettled) {
        boolean group = !address.isUnresolved() && address.getAddress().isMulticastAddress();
        return acquire(group ? address.getAddress() : address, !group, path -> path.findAddress(address), onSettled);
    }

    Route toSender(Sender sender, Runnable onSettled) {
        return acquire(sender.pathKey(), true, path -> path.findSender(sender), onSettled);
    }

    private Route acquire(Object key, boolean expires, Consumer<Path> search, Runnable onSettled) {
        assert loop.inLoop();
        Route route = byKey.get(key);
        if (route == null || route.isStale()) {
            if (route != null && idle.remove(route)) {
                discard(route);
            }
            route = new Route(key, expires);
            byKey.put(key, route);
            find(route, search);
        }
        if (route.found == null) {
            route.waiting.add(onSettled);
        }
        idle.remove(route);
        route.users++;
        return route;
    }

    private void find(Route route, Consumer<Path> search) {
        CompletableFuture<Path.Found> result = new CompletableFuture<>();
        var unused = result.whenCompleteAsync(
                (found, failure) -> {
                    route.found = found;
                    route.failure = failure;
                    route.foundAtNs = System.nanoTime();
                    route.waiting.forEach(Runnable::run);
                    route.waiting.clear();
                },
                loop);
        control.execute(() -> {
            if (!closed) {
                Path path = new Path(loopResources, home, result);
                paths.put(route, path);
                search.accept(path);
            }
        });
    }

    void release(Route route) {
        assert loop.inLoop();
        if (--route.users > 0) {
            return;
        }
        if (route.failure != null || byKey.get(route.key) != route) {
            discard(route);
        } else if (idle.add(route) && idle.size() > MAX_IDLE) {
            Route oldest = idle.iterator().next();
            idle.remove(oldest);
            discard(oldest);
        }
    }

    private void discard(Route route) {
        byKey.remove(route.key, route);
        control.execute(() -> {
            Path path = paths.remove(route);
            if (path != null) {
                path.close();
            }
        });
    }

    /** The control thread calls, once the queue pair is gone. */
    void close() {
        assert control.inControlThread();
        closed = true;
        paths.values().forEach(Path::close);
        paths.clear();
    }
}
