package io.verbflux.internal;

import io.verbflux.RdmaConnection;
import io.verbflux.core.MemoryRegion;
import io.verbflux.core.RdmaException;
import io.verbflux.core.RemoteRegion;
import io.verbflux.core.internal.rma.Ranges;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.BaseSubscriber;
import reactor.core.publisher.Mono;
import reactor.core.publisher.MonoSink;

/**
 * One read over several connections. Each takes the next stripe when it has finished one, so a faster link takes more. A
 * transfer fails only once its requests have drained, so a failed stripe can be read again at once.
 */
public final class StripedRead {
    private static final int STRIPES_IN_FLIGHT = 4;
    private static final int MIN_STRIPE_BYTES = 16 << 10;
    private static final int MAX_STRIPE_BYTES = 1 << 20;

    /** A link's stripes grow or shrink until one takes about this long, which is what the slowest can hold up the end. */
    private static final long STRIPE_NS = TimeUnit.MILLISECONDS.toNanos(20);

    private record Range(long offset, long bytes) {}

    private static final class Link {
        final RdmaConnection connection;
        final RemoteRegion source;
        int stripeBytes = 4 * MIN_STRIPE_BYTES;
        int inFlight;
        boolean hasFailed;

        Link(RdmaConnection connection, RemoteRegion source) {
            this.connection = connection;
            this.source = source;
        }
    }

    private final MemoryRegion target;
    private final MonoSink<Void> sink;

    // Guarded by this.
    private final List<Link> links = new ArrayList<>();
    private final ArrayDeque<Range> unread = new ArrayDeque<>();
    private final Set<Stripe> inFlight = new HashSet<>();
    private final List<Throwable> failures = new ArrayList<>();
    private boolean isStopped;
    private boolean isStarting;

    private StripedRead(
            Map<RdmaConnection, RemoteRegion> sources, long bytes, MemoryRegion target, MonoSink<Void> sink) {
        this.target = target;
        this.sink = sink;
        sources.forEach((connection, source) -> links.add(new Link(connection, source)));
        unread.add(new Range(0, bytes));
    }

    public static Mono<Void> of(Map<RdmaConnection, RemoteRegion> given, MemoryRegion target) {
        Map<RdmaConnection, RemoteRegion> sources = Map.copyOf(given);
        List<Long> sizes =
                sources.values().stream().map(RemoteRegion::size).distinct().toList();
        if (sizes.size() != 1) {
            throw new IllegalArgumentException("a striped read needs sources of one size, and their sizes are " + sizes
                    + ". Give each connection with its own grant of the same range.");
        }
        long bytes = sizes.get(0);
        Ranges.requireRoom(bytes, Objects.requireNonNull(target, "target").size());
        return FatalErrors.guard(Mono.create(sink -> {
            StripedRead read = new StripedRead(sources, bytes, target, sink);
            sink.onCancel(read::cancel);
            read.advance();
        }));
    }

    /** No stripe starts after it has returned, so that {@code whenIdle} covers all. */
    private synchronized void cancel() {
        isStopped = true;
        inFlight.forEach(Stripe::cancel);
    }

    private void advance() {
        Throwable failure;
        synchronized (this) {
            if (isStarting) {
                return; // a stripe has failed inside its subscription
            }
            isStarting = true;
            boolean hasStarted;
            do {
                hasStarted = false;
                for (Link link : links) {
                    hasStarted |= startStripe(link);
                }
            } while (hasStarted);
            if (!inFlight.isEmpty()) {
                isStarting = false;
                return;
            }
            failure = unread.isEmpty() ? null : lastFailure();
        }
        if (failure == null) {
            sink.success();
        } else {
            sink.error(failure);
        }
    }

    private boolean startStripe(Link link) {
        if (isStopped || link.hasFailed || link.inFlight == STRIPES_IN_FLIGHT || unread.isEmpty()) {
            return false;
        }
        Range next = unread.remove();
        long bytes = Math.min(next.bytes(), link.stripeBytes);
        if (bytes < next.bytes()) {
            unread.addFirst(new Range(next.offset() + bytes, next.bytes() - bytes));
        }
        Stripe stripe = new Stripe(link, new Range(next.offset(), bytes));
        link.inFlight++;
        inFlight.add(stripe);
        link.connection
                .readInto(link.source.slice(next.offset(), bytes), target.slice(next.offset(), bytes))
                .subscribe(stripe);
        return true;
    }

    /** Null if it was cancelled first. */
    private @Nullable Throwable lastFailure() {
        if (failures.isEmpty()) {
            return null;
        }
        Throwable last = failures.remove(failures.size() - 1);
        failures.forEach(last::addSuppressed);
        return last;
    }

    private synchronized void onEnded(Stripe stripe, @Nullable Throwable failure) {
        Link link = stripe.link;
        link.inFlight--;
        inFlight.remove(stripe);
        long tookNs = System.nanoTime() - stripe.startNs;
        if (failure != null) {
            unread.addFirst(stripe.range);
            if (!link.hasFailed && !isStopped) {
                failures.add(failure);
            }
            link.hasFailed = true;
            isStopped |= !(failure instanceof RdmaException);
        } else if (stripe.range.bytes() == link.stripeBytes && tookNs < STRIPE_NS / 2) {
            link.stripeBytes = Math.min(MAX_STRIPE_BYTES, link.stripeBytes * 2);
        } else if (stripe.range.bytes() == link.stripeBytes && tookNs > STRIPE_NS * 2) {
            link.stripeBytes = Math.max(MIN_STRIPE_BYTES, link.stripeBytes / 2);
        }
    }

    private final class Stripe extends BaseSubscriber<Void> {
        final Link link;
        final Range range;
        final long startNs = System.nanoTime();

        Stripe(Link link, Range range) {
            this.link = link;
            this.range = range;
        }

        @Override
        protected void hookOnComplete() {
            onEnded(this, null);
            advance();
        }

        @Override
        protected void hookOnError(Throwable failure) {
            onEnded(this, failure);
            advance();
        }
    }
}
