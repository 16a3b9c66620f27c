package io.verbflux.core.internal.verbs.queue;

import io.verbflux.core.internal.verbs.Slab;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * Registered buffers that grow in slabs, so that they always cover what connections have reserved and a surplus. The
 * control thread reserves and closes. The loop learns of each slab before it learns of the connection that needed it.
 */
abstract class SlabPool {
    private static final int SLAB_SHIFT = Integer.numberOfTrailingZeros(Sizing.MAX_SLAB_BUFFERS);

    final LoopResources loopResources;
    final int bufferBytes;
    private final int spareBuffers;
    private final int slabBuffers;

    private final List<Slab> opened = new ArrayList<>();
    private int reserved;

    /** The loop's copy. A buffer's number is its slab's position here, and then its own in the slab. */
    private Slab[] slabs = {};

    SlabPool(LoopResources loopResources, int spareBuffers, int slabBuffers, int bufferBytes) {
        this.loopResources = loopResources;
        this.bufferBytes = bufferBytes;
        this.spareBuffers = spareBuffers;
        this.slabBuffers = slabBuffers;
    }

    /** On the loop: a new buffer is ready for use. */
    abstract void onAdded(int buffer);

    /** Throws if the pool may not grow to that many buffers. */
    void checkGrowth(int buffers) {}

    public final int capacity() {
        return opened.size() * slabBuffers;
    }

    final void reserve(int buffers) {
        assert loopResources.context().control().inControlThread();
        while (capacity() < reserved + buffers + spareBuffers) {
            checkGrowth(capacity() + slabBuffers);
            grow();
        }
        reserved += buffers;
    }

    final void unreserve(int buffers) {
        assert loopResources.context().control().inControlThread();
        reserved -= buffers;
    }

    private void grow() {
        loopResources.reserveCompletions(slabBuffers);
        Slab slab;
        try {
            slab = loopResources.context().slabs().open(loopResources.pd(), slabBuffers * bufferBytes);
        } catch (RuntimeException e) {
            loopResources.releaseCompletions(slabBuffers);
            throw e;
        }
        opened.add(slab);
        loopResources.loop().execute(() -> {
            int first = slabs.length << SLAB_SHIFT;
            slabs = Arrays.copyOf(slabs, slabs.length + 1);
            slabs[slabs.length - 1] = slab;
            for (int i = 0; i < slabBuffers; i++) {
                onAdded(first + i);
            }
        });
    }

    /** The device must be done with every buffer. */
    final void closeSlabs() {
        assert loopResources.context().control().inControlThread();
        loopResources.releaseCompletions(capacity());
        opened.forEach(loopResources.context().slabs()::close);
        opened.clear();
    }

    /** The number of the buffer that was added after {@code earlier} others. */
    final int bufferAfter(int earlier) {
        return ((earlier / slabBuffers) << SLAB_SHIFT) + (earlier % slabBuffers);
    }

    final Slab slabOf(int buffer) {
        return slabs[buffer >> SLAB_SHIFT];
    }

    final int offsetOf(int buffer) {
        return (buffer & (Sizing.MAX_SLAB_BUFFERS - 1)) * bufferBytes;
    }
}
