package io.verbflux.core.internal.counters;

import java.util.function.Consumer;

/** The counters of one connection, as last sampled. Its loop calls, unless a method says otherwise. */
public final class ConnectionCounters {
    private final long id;
    private final Sampler sampler;
    private final Consumer<Sample> source;

    /** The loop changes it under this lock, and other threads read it under it. */
    private final RecordImage record;

    private boolean watched;
    private volatile boolean closed;

    /** Guarded by the {@link CountersWriter}. */
    boolean queued;

    ConnectionCounters(long id, RecordImage record, Sampler sampler, Consumer<Sample> source) {
        this.id = id;
        this.record = record;
        this.sampler = sampler;
        this.source = source;
    }

    /** Something may have changed. While the connection is active, this only tests a field. */
    public void touch() {
        if (!watched) {
            watched = true;
            sampler.watch(this);
        }
    }

    /** Takes a last sample, and the connection off the list. */
    public void close() {
        closed = true;
        watched = true;
        sampler.close(this);
    }

    /** Any thread may call. */
    long id() {
        return id;
    }

    /** Any thread may call. */
    boolean isClosed() {
        return closed;
    }

    void unwatch() {
        watched = closed;
    }

    /**
     * Samples the connection, and charges {@code elapsedNs} to whatever it waits for now. Adds what has changed to
     * {@code changes}, and returns whether anything has.
     */
    boolean update(Sample sample, long nowNs, long elapsedNs, long[] changes) {
        long[] slots = sample.slots;
        sample.clear();
        source.accept(sample);
        for (int i = 0; closed && i < Counter.ALL.size(); i++) {
            Counter counter = Counter.ALL.get(i);
            if (!counter.isCumulative()) {
                slots[counter.slot()] = 0;
            }
        }
        long stalls = slots[Counter.STALLS.slot()];
        for (int i = 0; i < Stall.ALL.size(); i++) {
            Stall reason = Stall.ALL.get(i);
            slots[reason.slot()] = record.slot(reason.slot()) + ((stalls & reason.bit()) != 0 ? elapsedNs : 0);
        }
        boolean changed = stalls != 0;
        for (int slot = 0; slot < slots.length; slot++) {
            long change = slots[slot] - record.slot(slot);
            changes[slot] += change;
            changed |= change != 0;
        }
        if (changed) {
            synchronized (this) {
                record.setSlots(slots, nowNs);
            }
        }
        return changed;
    }

    /** Any thread may call. */
    synchronized void copyTo(RecordImage copy) {
        copy.copyFrom(record);
    }
}
