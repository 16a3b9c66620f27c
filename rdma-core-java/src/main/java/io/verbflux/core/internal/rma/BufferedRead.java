package io.verbflux.core.internal.rma;

import io.verbflux.core.ResourceLimitException;
import io.verbflux.core.internal.buffer.Buffer;
import io.verbflux.core.internal.buffer.BufferPool;
import io.verbflux.core.internal.buffer.CodecBuffer;
import io.verbflux.core.internal.buffer.Quota;
import io.verbflux.core.internal.os.Errors;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.agrona.DirectBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Reads a remote range in chunks, through the connection's {@link BounceBuffers}. A chunk is begun only once it was
 * asked for, so it can be handed over as it lands, and a stalled subscriber holds no buffer. One that takes several
 * READs is put together in a buffer of the loop's pool, and is begun only once the budget has room for that. So a read
 * that holds memory waits for nothing but the device.
 */
public final class BufferedRead extends Transfer {
    private final RemoteRange remote;
    private final int chunkBytes;
    private final Consumer<DirectBuffer> onChunk;
    private final AtomicLong chunksWanted = new AtomicLong();

    private long chunksBegun;
    private long postedBytes;
    private long chunkEnd;
    private long deliveredBytes;
    private @Nullable Buffer assembly;

    /** Chunks land one after another, so one reservation serves all that are in flight. */
    private @Nullable Quota quota;

    private int reservedBytes;

    /** With {@code chunkBytes} 0, the range is empty and is delivered as one empty chunk. */
    BufferedRead(
            Transfers owner, RemoteRange remote, int chunkBytes, Consumer<DirectBuffer> onChunk, Listener listener) {
        super(owner, listener);
        this.remote = remote;
        this.chunkBytes = chunkBytes;
        this.onChunk = onChunk;
    }

    /** Asks for more chunks, which the next {@link #start} acts on. Any thread may call. */
    public void want(long chunks) {
        chunksWanted.accumulateAndGet(chunks, (a, b) -> a + b < 0 ? Long.MAX_VALUE : a + b);
    }

    @Override
    void prepare() {
        if (remote.size() > 0) {
            owner.transferResources().needBuffers(this);
        }
    }

    @Override
    Step postNext(OutstandingRequests outstanding) {
        if (remote.size() == 0) {
            return chunkBytes == 0 && chunksWanted.get() == 0 ? Step.PAUSED : Step.FINISHED;
        }
        if (postedBytes == chunkEnd) {
            if (chunksBegun == chunksWanted.get()) {
                return Step.PAUSED;
            }
            int length = (int) Math.min(chunkBytes, remote.size() - chunkEnd);
            if (!outstanding.hasRoomWithBuffer()) {
                return Step.BLOCKED;
            } else if (!reserve(length)) {
                return Step.WAITING;
            }
            chunksBegun++;
            chunkEnd += length;
        } else if (!outstanding.hasRoomWithBuffer()) {
            return Step.BLOCKED;
        }
        postedBytes += outstanding.postRead(
                this, remote.address() + postedBytes, remote.rkey(), (int) (chunkEnd - postedBytes));
        if (postedBytes < chunkEnd) {
            return Step.POSTED;
        }
        return postedBytes == remote.size() ? Step.FINISHED : Step.YIELDED;
    }

    /** While others wait for the memory, it lets its chunks land, and then takes its turn behind them. */
    private boolean reserve(int length) {
        if (length <= BounceBuffers.OWN_BYTES) {
            return true;
        } else if (quota != null) {
            return !quota.hasWaiters();
        }
        quota = owner.assemblyMemory().reserve(this, length);
        reservedBytes = length;
        return quota != null;
    }

    @Override
    void onLanded(DirectBuffer bytes) {
        int length = (int) Math.min(chunkBytes, remote.size() - deliveredBytes);
        if (bytes.capacity() == length) {
            onChunk.accept(bytes);
        } else {
            Buffer chunk = assembly(length);
            chunk.append(bytes, 0, bytes.capacity());
            if (chunk.end < length) {
                return;
            }
            chunk.end = 0;
            owner.assemblyMemory().show(chunk.memory, length, onChunk);
        }
        deliveredBytes += length;
        if (deliveredBytes == chunkEnd) {
            freeMemory();
        }
    }

    private Buffer assembly(int length) {
        if (assembly == null) {
            try {
                assembly = owner.buffers().takeLong(length, BufferPool.NO_OWNER);
            } catch (OutOfMemoryError e) {
                throw new ResourceLimitException(
                        "cannot hold " + Errors.size(length) + " of remote memory on the heap. Use readChunks with"
                                + " smaller chunks or readInto, or raise -Xmx.",
                        e);
            }
        }
        return assembly;
    }

    @Override
    void onSuccess() {
        if (chunkBytes == 0) {
            onChunk.accept(CodecBuffer.forDecoder());
        }
    }

    @Override
    void release() {
        if (reservedBytes > 0) {
            owner.assemblyMemory().stopWaiting(this);
        }
        freeMemory();
    }

    private void freeMemory() {
        if (assembly != null) {
            owner.buffers().give(assembly);
            assembly = null;
        }
        if (quota != null) {
            quota.giveBack(reservedBytes);
            quota = null;
        }
    }

    @Override
    boolean isRead() {
        return true;
    }

    @Override
    RemoteRange range(int index) {
        return remote;
    }

    @Override
    String describe() {
        return "a READ of " + remote;
    }
}
