package io.verbflux.core.internal.verbs.queue;

import io.verbflux.core.internal.protocol.FrameDescriptor;
import java.util.Arrays;
import org.agrona.concurrent.UnsafeBuffer;

/**
 * The send buffers of one loop, or of one raw connection. Each connection has its own reserved, so it can always send,
 * and those with frames in flight share the rest equally. Only the loop takes and gives.
 */
public final class SendBuffers extends SlabPool {
    private static final int PRIVATE_BYTES = 64 * 1024;

    /** Copying these is several times as fast as {@code setMemory}, which the compiler does not know. */
    private static final byte[] ZEROS = new byte[FrameDescriptor.BUFFER_BYTES];

    private final int own;
    private final int shared;

    /**
     * A stack, so that the buffer used last, which is in the cache, is used next. One that was never used is not in it,
     * and its pages stay untouched until the stack is empty.
     */
    private int[] free = new int[Sizing.MAX_SLAB_BUFFERS];

    private UnsafeBuffer[] views = {};

    /** For each buffer, the sender whose bytes are the only ones in it, or 0. */
    private long[] owners = {};

    private long senderIds;
    private int total;
    private int everUsed;
    private int freeCount;
    private int sharedInUse;
    private int senders;

    SendBuffers(LoopResources loopResources, Sizing sizing) {
        this(
                loopResources,
                sizing.ownSendBuffers(),
                sizing.spareBuffers(),
                sizing.slabBuffers(),
                FrameDescriptor.BUFFER_BYTES);
    }

    private SendBuffers(LoopResources loopResources, int own, int shared, int slabBuffers, int bufferBytes) {
        super(loopResources, shared, slabBuffers, bufferBytes);
        this.own = own;
        this.shared = shared;
    }

    /** For one connection, whose peer may leave its SENDs waiting for ever. */
    static SendBuffers ofOneConnection(LoopResources loopResources, int bufferBytes) {
        int buffers = Math.max(2, Math.min(PRIVATE_BYTES / bufferBytes, SendQueue.MAX_FRAMES));
        return new SendBuffers(loopResources, 1, buffers - 1, buffers, bufferBytes);
    }

    /** The control thread calls. */
    void addSender() {
        reserve(own);
    }

    /** The control thread calls. */
    void removeSender() {
        unreserve(own);
    }

    @Override
    void onAdded(int buffer) {
        if (total++ == free.length) {
            free = Arrays.copyOf(free, 2 * free.length);
        }
        if (buffer >= views.length) {
            views = Arrays.copyOf(views, 2 * buffer + 1);
            owners = Arrays.copyOf(owners, views.length);
        }
        views[buffer] = new UnsafeBuffer(slabOf(buffer).memory(), offsetOf(buffer), bufferBytes);
    }

    /** Just that buffer. */
    UnsafeBuffer view(int buffer) {
        return views[buffer];
    }

    long newSenderId() {
        return ++senderIds;
    }

    /** That sender is about to write in the buffer. */
    void use(int buffer, long senderId) {
        if (owners[buffer] != senderId) {
            owners[buffer] = 0;
        }
    }

    /** Leaves no other sender's bytes in a frame's buffer, and returns its view. */
    UnsafeBuffer wipe(int buffer, long senderId) {
        if (owners[buffer] != senderId) {
            owners[buffer] = senderId;
            views[buffer].putBytes(0, ZEROS);
        }
        return views[buffer];
    }

    /** {@code held} is how many the connection has before the call. */
    boolean mayTake(int held) {
        return held < own || (sharedInUse < shared && (held - own + 1) * senders <= shared);
    }

    /** The same, for several in a row. {@code beforeLast} is how many it would have before the last of them. */
    boolean mayTakeUpTo(int held, int beforeLast) {
        int sharedBeforeLast = sharedInUse + beforeLast - Math.max(held, own);
        return beforeLast < own || (sharedBeforeLast < shared && (beforeLast - own + 1) * senders <= shared);
    }

    int take(int held) {
        count(held, 1);
        return freeCount > 0 ? free[--freeCount] : bufferAfter(everUsed++);
    }

    void give(int buffer, int held) {
        count(held - 1, -1);
        free[freeCount++] = buffer;
    }

    private void count(int others, int change) {
        if (others == 0) {
            senders += change;
        } else if (others >= own) {
            sharedInUse += change;
        }
    }
}
