package io.verbflux.core.internal.datagram;

import io.verbflux.core.ResourceLimitException;
import io.verbflux.core.internal.buffer.BufferBudget;
import io.verbflux.core.internal.buffer.BufferPool;
import io.verbflux.core.internal.eventloop.Actor;
import io.verbflux.core.internal.eventloop.Loop;
import io.verbflux.core.internal.stream.SendHost;
import io.verbflux.core.internal.stream.SendStream;
import io.verbflux.core.internal.stream.ValueSink;
import io.verbflux.core.internal.stream.ValueSource;
import io.verbflux.core.internal.verbs.queue.DatagramSendQueue;
import io.verbflux.core.internal.verbs.queue.LoopResources;
import java.net.InetSocketAddress;
import java.util.ArrayDeque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Lets an endpoint's sends take turns at its send queue. Only the loop calls, unless a method says otherwise. */
final class Transmitter {
    private final Loop loop;
    private final BufferPool pool;
    private final BufferBudget budget;
    private final DatagramSendQueue queue;
    private final Routes routes;
    private final int maxDatagramBytes;
    private final Supplier<@Nullable RuntimeException> refusal;
    private final Set<Transmission> live = new HashSet<>();
    private final ArrayDeque<Transmission> waiting = new ArrayDeque<>();
    private final Actor pump = new Actor(this::pump);

    /** The control thread calls. {@code refusal} gives a send's failure once the endpoint is ending, on any thread. */
    Transmitter(
            LoopResources loopResources,
            DatagramSendQueue queue,
            Routes routes,
            int maxDatagramBytes,
            Supplier<@Nullable RuntimeException> refusal) {
        this.loop = loopResources.loop();
        this.pool = loopResources.buffers();
        this.budget = loopResources.context().buffered();
        this.queue = queue;
        this.routes = routes;
        this.maxDatagramBytes = maxDatagramBytes;
        this.refusal = refusal;
    }

    /** Any thread may call. */
    ValueSink newSend(InetSocketAddress target, ValueSource source) {
        return new Transmission(this, onSettled -> routes.toAddress(target, onSettled), null, source);
    }

    /** Any thread may call. */
    ValueSink newReply(Sender sender, ValueSource source) {
        return new Transmission(this, onSettled -> routes.toSender(sender, onSettled), sender, source);
    }

    /** Any thread may call. */
    SendStream newStream(SendHost host) {
        return SendStream.unframed(host, pool, budget, maxDatagramBytes);
    }

    DatagramSendQueue queue() {
        return queue;
    }

    /** Any thread may call. */
    Loop loop() {
        return loop;
    }

    /** Any thread may call. */
    int maxDatagramBytes() {
        return maxDatagramBytes;
    }

    /** Any thread may call. */
    @Nullable
    RuntimeException refusal() {
        return refusal.get();
    }

    /** Any thread may call. Some devices would drop such a datagram silently. */
    ResourceLimitException oversize(int lengthBytes) {
        return new ResourceLimitException(
                "a datagram of " + lengthBytes + " bytes is over the MTU of " + maxDatagramBytes
                        + " bytes. Keep to maxDatagramBytes(), or use a connection, which splits long messages.");
    }

    /** Returns its route. */
    RenewedRoute add(Transmission transmission, Function<Runnable, Routes.Route> findRoute, Runnable onSettled) {
        assert loop.inLoop();
        live.add(transmission);
        return new RenewedRoute(routes, loop.timers(), findRoute, onSettled);
    }

    /** None of its datagrams is in flight. */
    void remove(Transmission transmission, RenewedRoute route) {
        assert loop.inLoop();
        live.remove(transmission);
        route.release();
    }

    void enqueue(Transmission transmission) {
        if (!transmission.queued) {
            transmission.queued = true;
            waiting.add(transmission);
            loop.schedule(pump);
        }
    }

    void onRoom() {
        if (!waiting.isEmpty()) {
            loop.schedule(pump);
        }
    }

    private void pump() {
        while (!waiting.isEmpty() && queue.hasRoom()) {
            Transmission next = waiting.remove();
            next.queued = next.takeTurn() && waiting.add(next);
        }
        queue.endChain();
    }

    /** Fails every send. Their routes stay open, as datagrams may be in flight until the queue pair is gone. */
    void stop() {
        assert loop.inLoop();
        waiting.clear();
        List.copyOf(live).forEach(transmission -> transmission.end(refusal()));
        live.clear();
    }
}
