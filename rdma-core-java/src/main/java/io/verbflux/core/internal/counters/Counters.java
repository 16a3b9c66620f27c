package io.verbflux.core.internal.counters;

import io.verbflux.core.internal.eventloop.Blockage;
import io.verbflux.core.internal.eventloop.RuntimeFailure;
import io.verbflux.core.internal.eventloop.Tasks;
import io.verbflux.core.internal.eventloop.Timers;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/** A runtime's counters: sums over its connections, and a file with each of them. Any thread may call. */
public final class Counters {
    private final LongSupplier pinnedBytes;
    private final LongSupplier bufferedBytes;
    private final Map<Timers, Sampler> samplers = new ConcurrentHashMap<>();
    private final AtomicLongArray totals = new AtomicLongArray(Counter.SLOTS);
    private final AtomicInteger connections = new AtomicInteger();

    /** The last report of each watchdog that has a blocked loop. */
    private final Map<Object, Blockage> blocked = new HashMap<>();

    private volatile Blockage blockage = Blockage.NONE;
    private volatile @Nullable CountersWriter writer;

    public Counters(LongSupplier pinnedBytes, LongSupplier bufferedBytes) {
        this.pinnedBytes = pinnedBytes;
        this.bufferedBytes = bufferedBytes;
    }

    /** Starts to keep the file of this process's runtime with that number. If it cannot, it only logs why. */
    public void publish(String threadName, int runtime, Resources resources, RuntimeFailure failure) {
        CountersFile file = null;
        try {
            CountersFolder folder = CountersFolder.open(CountersFolder.defaultParent());
            folder.sweep();
            file = CountersFile.create(folder.unusedFile(runtime), CountersDescriptor.MAX_RECORDS);
            CountersWriter started = new CountersWriter(threadName, file, resources, this, failure);
            started.thread().start();
            resources.watch(started::onResourceChanged);
            writer = started;
        } catch (IOException | RuntimeException | OutOfMemoryError e) {
            if (file != null) {
                file.close();
            }
            Tasks.LOG.log(
                    Level.WARNING,
                    "`verbflux stat` will not see this runtime, as its counters file cannot be made (" + e
                            + "). Choose another place with -D" + CountersFolder.PARENT_PROPERTY + "=FOLDER.");
        }
    }

    /** Begins to count a connection. The loop that owns {@code timers} calls, and later calls {@code source}. */
    public ConnectionCounters addConnection(
            Timers timers, long id, Map<String, String> attributes, Consumer<Sample> source) {
        Sampler sampler = samplers.computeIfAbsent(timers, unknown -> new Sampler(this, timers));
        ConnectionCounters connection =
                new ConnectionCounters(id, RecordImage.ofConnection(id, attributes), sampler, source);
        connections.incrementAndGet();
        connection.touch();
        return connection;
    }

    /** A cumulative counter's sum over all connections that ever were, or a level's over the open ones. */
    public long total(Counter counter) {
        return totals.get(counter.slot());
    }

    public long stalledNs(Stall reason) {
        return totals.get(reason.slot());
    }

    public int connections() {
        return connections.get();
    }

    public long pinnedBytes() {
        return pinnedBytes.getAsLong();
    }

    public long bufferedBytes() {
        return bufferedBytes.getAsLong();
    }

    public Blockage blockage() {
        return blockage;
    }

    /** Takes one watchdog's reports, which are added to those of the others. Its last has no blocked loop. */
    public Consumer<Blockage> newBlockageListener() {
        return new Consumer<>() {
            private Blockage last = Blockage.NONE;

            @Override
            public void accept(Blockage now) {
                if (now.loops() != last.loops() || now.totalNs() != last.totalNs()) {
                    addBlockage(this, now, now.totalNs() - last.totalNs());
                    last = now;
                    wakeWriter();
                }
            }
        };
    }

    /** If this runs out of memory, it can be repeated. It is part of a watchdog's check, and so links nothing. */
    private void addBlockage(Object reporter, Blockage now, long moreNs) {
        synchronized (blocked) {
            if (now.loops() == 0) {
                blocked.remove(reporter);
            } else {
                blocked.put(reporter, now);
            }
            long loops = 0;
            long longestNs = 0;
            for (Blockage each : blocked.values()) {
                loops += each.loops();
                longestNs = Math.max(longestNs, each.longestNs());
            }
            blockage = new Blockage(loops, longestNs, blockage.totalNs() + moreNs);
        }
    }

    private void wakeWriter() {
        CountersWriter current = writer;
        if (current != null) {
            current.wake();
        }
    }

    /** The thread that keeps the file, and removes it before it ends. */
    public Optional<Thread> thread() {
        return Optional.ofNullable(writer).map(CountersWriter::thread);
    }

    public void close() {
        Optional.ofNullable(writer).ifPresent(CountersWriter::stop);
    }

    void addToTotals(long[] changes) {
        for (int slot = 0; slot < changes.length; slot++) {
            if (changes[slot] != 0) {
                totals.addAndGet(slot, changes[slot]);
            }
        }
    }

    void onChanged(ConnectionCounters connection) {
        CountersWriter current = writer;
        if (current != null) {
            current.onChanged(connection);
        }
    }

    void onClosed(ConnectionCounters connection) {
        connections.decrementAndGet();
        onChanged(connection);
    }
}
