package io.verbflux.core.internal.rma;

import io.verbflux.core.Access;
import io.verbflux.core.MemoryRegion;
import io.verbflux.core.RemoteRegion;
import io.verbflux.core.TransferBatch;
import io.verbflux.core.internal.verbs.cm.RuntimeContext;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import org.agrona.collections.Object2IntHashMap;
import org.jspecify.annotations.Nullable;

/**
 * The ranges of a {@link TransferBatch}. They do not change while a transfer uses them. One thread at a time may change
 * them, and any may begin a transfer.
 */
public final class Batch {
    private static final int MAX_RANGES = 1 << 30;

    /** Keeps a batch's ranges out of its public methods. */
    @SuppressWarnings("NullAway.Init")
    private static Function<TransferBatch, Batch> unwrapper;

    /** The part of one memory that the ranges lie in. */
    private static final class Span {
        /** Any one slice of it. */
        @Nullable
        Region region;

        long start;
        long end;
    }

    private final AtomicInteger users = new AtomicInteger();
    private final AtomicReference<@Nullable Use> spareUse = new AtomicReference<>();
    private final Object2IntHashMap<Memory> spanOfMemory = new Object2IntHashMap<>(-1);
    private final List<Span> spans = new ArrayList<>();

    private RemoteRange[] remotes = {};
    private long[] remoteAddresses = {};
    private long[] localAddresses = {};
    private long[] lengths = {};
    private int[] spanIndexes = {};
    private int count;
    private long totalBytes;
    private int commonRights = Rights.ALL;

    public static void setUnwrapper(Function<TransferBatch, Batch> function) {
        unwrapper = function;
    }

    static Batch of(TransferBatch batch) {
        return unwrapper.apply(batch);
    }

    public boolean isInUse() {
        return users.get() > 0;
    }

    public void add(
            RemoteRegion remoteRegion, long remoteOffset, MemoryRegion localRegion, long localOffset, long bytes) {
        RemoteRange remote = RemoteRange.of(remoteRegion);
        Region local = Region.of(localRegion);
        Ranges.check("a remote range", remoteOffset, bytes, remote.size());
        Ranges.check("a local range", localOffset, bytes, local.size());
        if (bytes > 0) {
            append(remote, remote.address() + remoteOffset, local, local.address() + localOffset, bytes);
        }
    }

    private void append(RemoteRange remote, long remoteAddress, Region local, long localAddress, long bytes) {
        if (count == remotes.length) {
            grow();
        }
        int span = widenSpan(local, localAddress, bytes);
        int last = count - 1;
        if (last >= 0
                && remoteAddresses[last] + lengths[last] == remoteAddress
                && localAddresses[last] + lengths[last] == localAddress
                && spanIndexes[last] == span
                && remotes[last].isOfSameGrant(remote)) {
            lengths[last] += bytes;
        } else {
            remotes[count] = remote;
            remoteAddresses[count] = remoteAddress;
            localAddresses[count] = localAddress;
            lengths[count] = bytes;
            spanIndexes[count++] = span;
        }
        totalBytes += bytes;
        commonRights &= remote.rights();
    }

    private void grow() {
        if (count == MAX_RANGES) {
            throw new IllegalArgumentException("a batch has " + MAX_RANGES + " ranges at most. Use several batches.");
        }
        int capacity = Math.max(8, 2 * count);
        remoteAddresses = Arrays.copyOf(remoteAddresses, capacity);
        localAddresses = Arrays.copyOf(localAddresses, capacity);
        lengths = Arrays.copyOf(lengths, capacity);
        spanIndexes = Arrays.copyOf(spanIndexes, capacity);
        remotes = Arrays.copyOf(remotes, capacity);
    }

    private int widenSpan(Region local, long address, long bytes) {
        int index = spanOfMemory.getValue(local.memory());
        if (index < 0) {
            index = spanOfMemory.size();
            if (index == spans.size()) {
                spans.add(new Span());
            }
            spanOfMemory.put(local.memory(), index);
            spans.get(index).region = local;
            spans.get(index).start = address;
            spans.get(index).end = address;
        }
        Span span = spans.get(index);
        span.start = Math.min(span.start, address);
        span.end = Math.max(span.end, address + bytes);
        return index;
    }

    private Region regionOf(int span) {
        return Objects.requireNonNull(spans.get(span).region);
    }

    public void clear() {
        Arrays.fill(remotes, 0, count, null);
        for (int i = 0; i < spanOfMemory.size(); i++) {
            spans.get(i).region = null;
        }
        spanOfMemory.clear();
        count = 0;
        totalBytes = 0;
        commonRights = Rights.ALL;
    }

    public Batch copy() {
        Batch copy = new Batch();
        for (int i = 0; i < count; i++) {
            copy.append(remotes[i], remoteAddresses[i], regionOf(spanIndexes[i]), localAddresses[i], lengths[i]);
        }
        return copy;
    }

    /** Checks all of it for a READ or a WRITE on a connection of that runtime, and keeps its regions until the release. */
    Segments begin(Access access, RuntimeContext context) {
        for (int i = 0; (commonRights & Rights.of(access)) == 0; i++) {
            remotes[i].require(access);
        }
        int regions = spanOfMemory.size();
        for (int i = 0; i < regions; i++) {
            Region region = Region.of(regionOf(i), context);
            if (access == Access.READ) {
                region.requireWritable("read into");
            }
        }
        Use use = Objects.requireNonNullElseGet(spareUse.getAndSet(null), Use::new);
        users.incrementAndGet();
        try {
            while (use.retained < regions) {
                use.retainNext();
            }
        } catch (Throwable t) {
            use.release();
            throw t;
        }
        return use;
    }

    @Override
    public String toString() {
        return "a batch of " + totalBytes + " bytes in " + count + (count == 1 ? " range" : " ranges");
    }

    /** One transfer's hold on the ranges. */
    private final class Use implements Segments {
        private final List<RegionReference> references = new ArrayList<>();
        private int retained;

        void retainNext() {
            Memory memory = regionOf(retained).memory();
            if (retained == references.size()) {
                references.add(new RegionReference(memory));
            }
            Span span = spans.get(retained);
            references.get(retained).moveTo(memory).begin(span.start - memory.address(), span.end - span.start);
            retained++;
        }

        @Override
        public int count() {
            return count;
        }

        @Override
        public long bytes(int segment) {
            return lengths[segment];
        }

        @Override
        public RemoteRange remote(int segment) {
            return remotes[segment];
        }

        @Override
        public long remoteAddress(int segment) {
            return remoteAddresses[segment];
        }

        @Override
        public long localAddress(int segment) {
            return localAddresses[segment];
        }

        @Override
        public int referenceOf(int segment) {
            return spanIndexes[segment];
        }

        @Override
        public int references() {
            return retained;
        }

        @Override
        public RegionReference reference(int index) {
            return references.get(index);
        }

        @Override
        public void release() {
            while (retained > 0) {
                references.get(--retained).end();
            }
            spareUse.set(this);
            users.decrementAndGet();
        }

        @Override
        public String describe() {
            return Batch.this.toString();
        }
    }
}
