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
import java.util.stream.IntStream;
import org.agrona.collections.Object2IntHashMap;
import org.jspecify.annotations.Nullable;

/**
 * The ranges of a {@link TransferBatch}. They do not change while a transfer uses them. One thread at a time may change
 * them, and any may begin a transfer.
 */
public final class Batch {
    private static final int MAX_RANGES = 1 << 28;

    // A range's words. The last has its span's index in the high half, and its remote key in the low.
    private static final int REMOTE_ADDRESS = 0;
    private static final int LOCAL_ADDRESS = 1;
    private static final int LENGTH = 2;
    private static final int SPAN_AND_KEY = 3;
    private static final int WORDS = 4;

    /** Keeps a batch's ranges out of its public methods. */
    @SuppressWarnings("NullAway.Init")
    private static Function<TransferBatch, Batch> unwrapper;

    /** The part of one memory that the ranges lie in. */
    private static final class Span {
        final int index;

        /** Any one slice of it. */
        @Nullable
        Region region;

        long start;
        long end;

        Span(int index) {
            this.index = index;
        }
    }

    private final AtomicInteger users = new AtomicInteger();
    private final AtomicReference<@Nullable Use> spareUse = new AtomicReference<>();
    private final Object2IntHashMap<Memory> spanOfMemory = new Object2IntHashMap<>(-1);
    private final List<Span> spans = new ArrayList<>();

    private RemoteRange[] remotes = {};
    private long[] words = {};
    private int count;
    private int commonRights = Rights.ALL;

    /** The region of the last range, its address and its span, which the next range is likely to share. */
    private @Nullable Region lastRegion;

    private long lastRegionAddress;
    private Span lastSpan = new Span(0);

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
            select(local);
            append(remote, remote.address() + remoteOffset, lastRegionAddress + localOffset, bytes);
        }
    }

    @SuppressWarnings("ReferenceEquality")
    private void select(Region local) {
        if (count == remotes.length) {
            grow();
        }
        if (local != lastRegion) {
            lastSpan = spanOf(local);
            lastRegionAddress = local.address();
            lastRegion = local;
        }
    }

    private void append(RemoteRange remote, long remoteAddress, long localAddress, long bytes) {
        Span span = lastSpan;
        span.start = Math.min(span.start, localAddress);
        span.end = Math.max(span.end, localAddress + bytes);
        commonRights &= remote.rights();

        long spanAndKey = (long) span.index << Integer.SIZE | Integer.toUnsignedLong(remote.rkey());
        long[] all = words;
        int at = count * WORDS;
        int last = at - WORDS;
        if (last >= 0
                && all[last + REMOTE_ADDRESS] + all[last + LENGTH] == remoteAddress
                && all[last + LOCAL_ADDRESS] + all[last + LENGTH] == localAddress
                && all[last + SPAN_AND_KEY] == spanAndKey
                && remotes[count - 1].isOfSameGrant(remote)) {
            all[last + LENGTH] += bytes;
        } else {
            all[at + REMOTE_ADDRESS] = remoteAddress;
            all[at + LOCAL_ADDRESS] = localAddress;
            all[at + LENGTH] = bytes;
            all[at + SPAN_AND_KEY] = spanAndKey;
            remotes[count++] = remote;
        }
    }

    private void grow() {
        if (count == MAX_RANGES) {
            throw new IllegalArgumentException("a batch has " + MAX_RANGES + " ranges at most. Use several batches.");
        }
        int capacity = Math.max(8, 2 * count);
        words = Arrays.copyOf(words, capacity * WORDS);
        remotes = Arrays.copyOf(remotes, capacity);
    }

    private Span spanOf(Region local) {
        int index = spanOfMemory.getValue(local.memory());
        if (index >= 0) {
            return spans.get(index);
        }
        index = spanOfMemory.size();
        if (index == spans.size()) {
            spans.add(new Span(index));
        }
        spanOfMemory.put(local.memory(), index);
        Span span = spans.get(index);
        span.region = local;
        span.start = Long.MAX_VALUE;
        span.end = 0;
        return span;
    }

    private long word(int range, int word) {
        return words[range * WORDS + word];
    }

    private int spanIndexOf(int range) {
        return (int) (word(range, SPAN_AND_KEY) >>> Integer.SIZE);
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
        lastRegion = null;
        count = 0;
        commonRights = Rights.ALL;
    }

    public Batch copy() {
        Batch copy = new Batch();
        for (int i = 0; i < count; i++) {
            copy.select(regionOf(spanIndexOf(i)));
            copy.append(remotes[i], word(i, REMOTE_ADDRESS), word(i, LOCAL_ADDRESS), word(i, LENGTH));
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
        long totalBytes = IntStream.range(0, count)
                .mapToLong(range -> word(range, LENGTH))
                .sum();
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
            return word(segment, LENGTH);
        }

        @Override
        public RemoteRange remote(int segment) {
            return remotes[segment];
        }

        @Override
        public long remoteAddress(int segment) {
            return word(segment, REMOTE_ADDRESS);
        }

        @Override
        public int rkey(int segment) {
            return (int) word(segment, SPAN_AND_KEY);
        }

        @Override
        public long localAddress(int segment) {
            return word(segment, LOCAL_ADDRESS);
        }

        @Override
        public int referenceOf(int segment) {
            return spanIndexOf(segment);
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
