package io.verbflux.core.internal.rma;

import io.verbflux.core.MemoryRegion;
import io.verbflux.core.internal.buffer.CheckedAtomicBuffer;
import io.verbflux.core.internal.verbs.cm.RuntimeContext;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel.MapMode;
import java.nio.file.Path;
import java.util.concurrent.CompletionStage;
import java.util.function.BooleanSupplier;
import org.agrona.concurrent.AtomicBuffer;

/** The one implementation of {@link MemoryRegion}: all of some memory, or a slice of it. Any thread may call. */
public final class Region implements MemoryRegion {
    private final Memory memory;
    private final long offset;
    private final long size;
    private final boolean isSlice;

    private Region(Memory memory, long offset, long size, boolean isSlice) {
        this.memory = memory;
        this.offset = offset;
        this.size = size;
        this.isSlice = isSlice;
    }

    public static Region allocate(long bytes, RuntimeContext context, BooleanSupplier runtimeIsClosed) {
        return over(Mapping.ofZeros(bytes), context, runtimeIsClosed);
    }

    public static Region map(Path file, MapMode mode, RuntimeContext context, BooleanSupplier runtimeIsClosed)
            throws IOException {
        return over(Mapping.of(file, mode), context, runtimeIsClosed);
    }

    public static Region register(ByteBuffer buffer, RuntimeContext context, BooleanSupplier runtimeIsClosed) {
        return over(new UserBuffer(buffer), context, runtimeIsClosed);
    }

    private static Region over(Backing backing, RuntimeContext context, BooleanSupplier runtimeIsClosed) {
        if (runtimeIsClosed.getAsBoolean()) {
            backing.release();
            throw RuntimeContext.closed();
        }
        return new Region(new Memory(backing, context, runtimeIsClosed), 0, backing.size(), false);
    }

    static Region of(MemoryRegion candidate) {
        if (candidate instanceof Region region) {
            return region;
        }
        throw new IllegalArgumentException(candidate.getClass().getName()
                + " is not a region of verbflux. Use RdmaRuntime.allocate, map or register.");
    }

    /** Checks that a connection of that runtime may use the region. */
    static Region of(MemoryRegion candidate, RuntimeContext context) {
        Region region = of(candidate);
        region.memory.checkOpen();
        if (!region.memory.belongsTo(context)) {
            throw new IllegalArgumentException("the " + region + " belongs to another RdmaRuntime than the connection."
                    + " Take it from the runtime that was passed to runOn, by default RdmaRuntime.shared().");
        }
        return region;
    }

    /** Returns this, unless it is read-only. {@code what} completes "cannot ...". */
    Region requireWritable(String what) {
        if (memory.isReadOnly()) {
            throw new IllegalArgumentException("cannot " + what + " a " + this
                    + ": it is over a read-only buffer or file. Use a writable one, or allocate a region.");
        }
        return this;
    }

    /** Keeps the memory mapped and registered for a transfer of its first bytes. Throws if it is closed. */
    RegionReference retain(long bytes) {
        return new RegionReference(memory).begin(offset, bytes);
    }

    Memory memory() {
        return memory;
    }

    long address() {
        return memory.address() + offset;
    }

    @Override
    public long size() {
        return size;
    }

    @Override
    public Region slice(long sliceOffset, long length) {
        Ranges.check("a slice", sliceOffset, length, size);
        return new Region(memory, offset + sliceOffset, length, true);
    }

    @Override
    public AtomicBuffer buffer() {
        if (memory.isReadOnly()) {
            throw new IllegalStateException("the " + this + " is over a read-only buffer, and a write through an"
                    + " AtomicBuffer would crash the JVM. Use byteBuffer().");
        }
        return CheckedAtomicBuffer.over(byteBuffer());
    }

    @Override
    public ByteBuffer byteBuffer() {
        if (size > Integer.MAX_VALUE) {
            throw new IllegalStateException("a buffer holds " + Integer.MAX_VALUE
                    + " bytes at most, and this region has " + size + ". Take the buffer of a slice.");
        }
        return memory.view(offset, (int) size);
    }

    @Override
    public CompletionStage<Void> whenIdle() {
        // The caller's own, and no minimal stage: that throws when a Mono over it is cancelled.
        return memory.whenIdle(offset, size);
    }

    @Override
    public void close() {
        if (!isSlice) {
            memory.close();
        }
    }

    @Override
    public String toString() {
        return "region of " + size + " bytes";
    }
}
