package io.verbflux.metrics;

import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tag;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.binder.MeterBinder;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.core.Resource;
import io.verbflux.core.internal.counters.Counter;
import io.verbflux.core.internal.counters.Counters;
import io.verbflux.core.internal.counters.Stall;
import io.verbflux.core.internal.runtime.Engine;
import java.util.Locale;
import java.util.function.ToDoubleFunction;
import org.jspecify.annotations.Nullable;

/**
 * Exports a runtime's counters, summed over its connections, so that the number of time series is fixed:
 *
 * <pre>{@code
 * new RdmaMetrics(RdmaRuntime.shared()).bindTo(registry);
 * }</pre>
 *
 * It is immutable, so any thread may call. The meters stay until the registry removes them, and do not keep a closed
 * runtime from being collected. A runtime that verbflux did not build is an {@link IllegalArgumentException}.
 */
@SuppressWarnings("exports") // Whoever uses this class requires Micrometer too.
public final class RdmaMetrics implements MeterBinder {
    private final Engine runtime;
    private final Tags tags;

    /** For the only runtime in a registry. */
    public RdmaMetrics(RdmaRuntime runtime) {
        this(runtime, Tags.empty());
    }

    /** Puts {@code tags} on every meter. Runtimes that share a registry need different ones. */
    public RdmaMetrics(RdmaRuntime runtime, Iterable<Tag> tags) {
        this.runtime = Engine.of(runtime);
        this.tags = Tags.of(tags);
    }

    @Override
    public void bindTo(MeterRegistry registry) {
        traffic(registry, "sent", Counter.MESSAGES_SENT, Counter.BYTES_SENT);
        traffic(registry, "received", Counter.MESSAGES_RECEIVED, Counter.BYTES_RECEIVED);
        for (Stall reason : Stall.ALL) {
            FunctionCounter.builder("verbflux.stalled", runtime.counters(), all -> all.stalledNs(reason) / 1e9)
                    .description("The time that connections have waited")
                    .baseUnit("seconds")
                    .tags(tags.and("reason", tagValue(reason)))
                    .register(registry);
        }
        FunctionCounter.builder(
                        "verbflux.blocked",
                        runtime.counters(),
                        all -> all.blockage().totalNs() / 1e9)
                .description("The time that callbacks have blocked loops")
                .baseUnit("seconds")
                .tags(tags)
                .register(registry);
        level(
                registry,
                "loops.blocked",
                null,
                "The loops that are blocked now",
                all -> all.blockage().loops());
        level(registry, "connections", null, "The open connections", Counters::connections);
        level(registry, "link.credits", null, "The receive credits in hand", all -> all.total(Counter.LINK_CREDITS));
        level(registry, "window", null, "The buffers of window in hand", all -> all.total(Counter.WINDOW));
        level(registry, "reads.in.flight", null, "READs and atomics", all -> all.total(Counter.READS_IN_FLIGHT));
        level(registry, "pinned", "bytes", "The pinned memory, queues included", Counters::pinnedBytes);
        level(registry, "buffered", "bytes", "What is in use of maxBufferedBytes", Counters::bufferedBytes);
        for (Resource.Kind kind : Resource.Kind.values()) {
            Gauge.builder("verbflux.resources", runtime, owner -> count(owner, kind))
                    .description("The verbs objects")
                    .tags(tags.and("kind", tagValue(kind)))
                    .register(registry);
        }
    }

    private void traffic(MeterRegistry registry, String direction, Counter messages, Counter bytes) {
        FunctionCounter.builder("verbflux.messages", runtime.counters(), all -> all.total(messages))
                .description("The messages")
                .tags(tags.and("direction", direction))
                .register(registry);
        FunctionCounter.builder("verbflux.payload", runtime.counters(), all -> all.total(bytes))
                .description("The encoded length of the messages")
                .baseUnit("bytes")
                .tags(tags.and("direction", direction))
                .register(registry);
    }

    private void level(
            MeterRegistry registry,
            String name,
            @Nullable String unit,
            String description,
            ToDoubleFunction<Counters> value) {
        Gauge.builder("verbflux." + name, runtime.counters(), value)
                .description(description)
                .baseUnit(unit)
                .tags(tags)
                .register(registry);
    }

    private static double count(RdmaRuntime owner, Resource.Kind kind) {
        return (double) owner.resources().stream()
                .filter(resource -> resource.kind() == kind)
                .count();
    }

    private static String tagValue(Enum<?> constant) {
        return constant.name().toLowerCase(Locale.ROOT);
    }
}
