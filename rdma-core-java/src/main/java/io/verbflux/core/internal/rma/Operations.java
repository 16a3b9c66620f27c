package io.verbflux.core.internal.rma;

import static io.verbflux.core.internal.jni.CommandDescriptor.OPCODE_COMPARE_AND_SWAP;
import static io.verbflux.core.internal.jni.CommandDescriptor.OPCODE_FETCH_AND_ADD;

import io.verbflux.core.Access;
import io.verbflux.core.Feature;
import io.verbflux.core.MemoryRegion;
import io.verbflux.core.RemoteRegion;
import io.verbflux.core.TransferBatch;
import io.verbflux.core.UnsupportedFeatureException;
import io.verbflux.core.internal.rma.Transfer.Listener;
import io.verbflux.core.internal.verbs.Quirk;
import io.verbflux.core.internal.verbs.VerbsDevice;
import io.verbflux.core.internal.verbs.cm.RuntimeContext;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import org.agrona.DirectBuffer;

/**
 * Turns a call into a transfer, which the caller must start or cancel. It throws for all that can be checked on this
 * side, because what the peer refuses ends the connection. Any thread may call.
 */
public final class Operations {
    private static final int MAX_CHUNK_BYTES = Integer.MAX_VALUE - 8;
    private static final long[] ONE_BLOCK = {0};

    private final Transfers transfers;
    private final RuntimeContext context;
    private final int depth;

    public Operations(Transfers transfers, RuntimeContext context, int depth) {
        this.transfers = transfers;
        this.context = context;
        this.depth = depth;
    }

    /** The whole range as one chunk. {@code onChunk}'s buffer is valid during the call; an exception fails the read. */
    public BufferedRead read(RemoteRegion source, Consumer<DirectBuffer> onChunk, Listener listener) {
        RemoteRange remote = respondingTo(Access.READ, source);
        if (remote.size() > MAX_CHUNK_BYTES) {
            throw new IllegalArgumentException("cannot read " + remote.size() + " bytes as one value: the limit is "
                    + MAX_CHUNK_BYTES + ". Use readChunks or readInto.");
        }
        return new BufferedRead(transfers, remote, (int) remote.size(), onChunk, listener);
    }

    public BufferedRead readChunks(
            RemoteRegion source, int chunkBytes, Consumer<DirectBuffer> onChunk, Listener listener) {
        requirePositive("chunkBytes", chunkBytes);
        return new BufferedRead(transfers, respondingTo(Access.READ, source), chunkBytes, onChunk, listener);
    }

    public Transfer readInto(RemoteRegion source, MemoryRegion target, Listener listener) {
        RemoteRange remote = respondingTo(Access.READ, source);
        return readBlocks(remote, ONE_BLOCK, remote.size(), target, listener);
    }

    public Transfer readInto(
            RemoteRegion source, long[] offsets, int blockBytes, MemoryRegion target, Listener listener) {
        requirePositive("blockBytes", blockBytes);
        RemoteRange remote = respondingTo(Access.READ, source);
        for (int block = 0; block < offsets.length; block++) {
            Blocks.checkedOffset(offsets, block, blockBytes, remote);
        }
        return readBlocks(remote, offsets, blockBytes, target, listener);
    }

    private Transfer readBlocks(
            RemoteRange remote, long[] offsets, long blockBytes, MemoryRegion target, Listener listener) {
        Region local = Region.of(target, context).requireWritable("read into");
        long bytes = offsets.length * blockBytes;
        Ranges.requireRoom(bytes, local.size());
        return new DirectTransfer(
                transfers, true, new Blocks(remote, offsets, blockBytes, local.retain(bytes)), listener);
    }

    public Transfer write(MemoryRegion source, RemoteRegion target, Listener listener) {
        RemoteRange remote = RemoteRange.of(target).require(Access.WRITE);
        Region local = Region.of(source, context);
        Ranges.requireRoom(local.size(), remote.size());
        Blocks whole = new Blocks(remote, ONE_BLOCK, local.size(), local.retain(local.size()));
        return new DirectTransfer(transfers, false, whole, listener);
    }

    public Transfer readInto(TransferBatch batch, Listener listener) {
        requireReads();
        return new DirectTransfer(transfers, true, Batch.of(batch).begin(Access.READ, context), listener);
    }

    public Transfer write(TransferBatch batch, Listener listener) {
        return new DirectTransfer(transfers, false, Batch.of(batch).begin(Access.WRITE, context), listener);
    }

    public Transfer fetchAndAdd(
            RemoteRegion target, long offset, long delta, LongConsumer onOldValue, Listener listener) {
        Atomic.Request request = new Atomic.Request(OPCODE_FETCH_AND_ADD, delta, 0);
        return new Atomic(transfers, word(target, offset), request, onOldValue, listener);
    }

    public Transfer compareAndSwap(
            RemoteRegion target, long offset, long expected, long update, LongConsumer onOldValue, Listener listener) {
        Atomic.Request request = new Atomic.Request(OPCODE_COMPARE_AND_SWAP, expected, update);
        return new Atomic(transfers, word(target, offset), request, onOldValue, listener);
    }

    private RemoteRange word(RemoteRegion target, long offset) {
        RemoteRange remote = respondingTo(Access.ATOMIC, target);
        Ranges.check("an atomic", offset, Long.BYTES, remote.size());
        RemoteRange word = remote.slice(offset, Long.BYTES);
        long excess = word.address() & (Long.BYTES - 1);
        if (excess != 0) {
            throw new IllegalArgumentException("an atomic at offset " + offset + " is misaligned: its address, 0x"
                    + Long.toHexString(word.address()) + ", is " + excess + " past a multiple of 8.");
        }
        if (!transfers.pd().device().supports(Feature.ATOMICS)) {
            throw new UnsupportedFeatureException("the device " + transfers.pd().device()
                    + " has no atomics. Send a message, and have the peer make the change.");
        }
        return word;
    }

    private RemoteRange respondingTo(Access access, RemoteRegion region) {
        requireReads();
        return RemoteRange.of(region).require(access);
    }

    /** For the operations that the peer's device answers with data, which a depth of 0 would leave hanging. */
    private void requireReads() {
        if (depth == 0) {
            throw new IllegalStateException("this connection's initiator depth is 0, so it can have no READ or atomic"
                    + " in flight. Set initiatorDepth to 1 or more on this end.");
        }
        VerbsDevice device = transfers.pd().device();
        if (device.has(Quirk.READ_TARGETS_NEED_REMOTE_WRITE) && !device.readsThroughMemoryWindow()) {
            throw new UnsupportedFeatureException(
                    "cannot read on " + device + ": it has no memory windows, so the target"
                            + " would be open to every peer. Upgrade its driver, or have the peer write or send the bytes.");
        }
    }

    private static void requirePositive(String name, int value) {
        if (value < 1) {
            throw new IllegalArgumentException(name + " is " + value + ", and must be at least 1.");
        }
    }
}
