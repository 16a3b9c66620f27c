package io.verbflux.core.internal.stream;

import static io.verbflux.core.internal.buffer.BufferBudget.SMALL_MESSAGE_BYTES;

import io.verbflux.core.internal.buffer.ArenaPool;
import io.verbflux.core.internal.buffer.Buffer;
import io.verbflux.core.internal.buffer.BufferPool;
import io.verbflux.core.internal.buffer.SendBudget;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The buffers that one stream's outgoing messages hold, from encoding until the peer has them, and so whether it has room
 * for more. A frame that is encoded in a send buffer holds none. Any thread may call.
 */
final class OutboundMemory {
    /** Two long messages keep the peer busy, so the second may take half of what is free, and not just an eighth. */
    private static final int SECOND_MESSAGE_FACTOR = 4;

    /** A message keeps the buffer that it was encoded in, unless that is this many times too long. */
    private static final int MAX_SLACK_FACTOR = 8;

    private final BufferPool pool;
    private final @Nullable ArenaPool arenas;
    private final SendBudget.Account account;
    private final int payloadBytes;
    private final AtomicInteger frames = new AtomicInteger();
    private final AtomicInteger longMessages = new AtomicInteger();
    private final AtomicLong longBytes = new AtomicLong();
    private volatile @Nullable ThreadRing ring;

    /** {@code arenas} is null if the peer does not pull. */
    OutboundMemory(BufferPool pool, @Nullable ArenaPool arenas, SendBudget.Account account, int payloadBytes) {
        this.pool = pool;
        this.arenas = arenas;
        this.account = account;
        this.payloadBytes = payloadBytes;
    }

    SendBudget.Account account() {
        return account;
    }

    Buffer takeFrame() {
        return count(pool.takeFrame(account.id()), 1);
    }

    @Nullable
    ThreadRing ring() {
        return ring;
    }

    /** Gives the stream a ring, if the runtime can spare the memory. The {@link ConcurrentOutboundBuffer}'s lock guards this and the next. */
    void tryAddRing(Supplier<ThreadRing> newRing) {
        if (pool.tryReserve(ThreadRing.BYTES)) {
            try {
                ring = newRing.get();
            } catch (OutOfMemoryError e) {
                pool.unreserve(ThreadRing.BYTES); // the stream works without
            }
        }
    }

    void removeRing() {
        if (ring != null) {
            ring = null;
            pool.unreserve(ThreadRing.BYTES);
        }
    }

    /** In an arena, if one has room. */
    Buffer takeLong(int bytes) {
        Buffer registered = arenas == null ? null : arenas.tryTake(bytes);
        return count(registered != null ? registered : pool.takeLong(bytes, account.id()), 1);
    }

    /** Whether a message of that length would endanger the heap. A small one does only if this stream is to blame. */
    boolean isOverHardLimit(int lengthBytes) {
        return lengthBytes > payloadBytes
                && (lengthBytes > SMALL_MESSAGE_BYTES
                        || longBytes.get() > account.budget().maxOvershootBytes())
                && account.budget().isOverHardLimit();
    }

    /** Returns the buffer in which an encoded message is to wait: that one, or a shorter copy that replaces it. */
    Buffer keepLong(Buffer message) {
        int length = message.end;
        if (length >= message.capacityBytes() / MAX_SLACK_FACTOR) {
            return message;
        }
        Buffer copy = takeLong(length);
        copy.append(message.memory, 0, length);
        give(message);
        return copy;
    }

    /** A copy of a long message in an arena, or null if none has room. If more arenas would help, they will come. */
    @Nullable
    Buffer tryRegister(Buffer message) {
        if (arenas == null) {
            return null;
        }
        Buffer copy = arenas.tryTake(message.end);
        arenas.growFor(message.capacityBytes());
        if (copy != null) {
            count(copy, 1).append(message.memory, 0, message.end);
        }
        return copy;
    }

    void give(Buffer buffer) {
        pool.give(count(buffer, -1));
    }

    /** For a buffer that the peer may still be reading. It goes with its arena. */
    void abandon(Buffer buffer) {
        count(buffer, -1);
    }

    private Buffer count(Buffer buffer, int sign) {
        if (buffer.isLong) {
            longMessages.addAndGet(sign);
            longBytes.addAndGet((long) sign * buffer.capacityBytes());
            account.add((long) sign * buffer.capacityBytes());
        } else {
            frames.addAndGet(sign);
            account.add((long) sign * payloadBytes);
        }
        return buffer;
    }

    private int heldFrames() {
        ThreadRing current = ring;
        return frames.get() + (current == null ? 0 : current.closedFrames());
    }

    long heldShareBytes() {
        return (long) frames.get() * payloadBytes + longBytes.get();
    }

    long heldBytes() {
        return (long) heldFrames() * payloadBytes + longBytes.get();
    }

    /**
     * Whether its frames and its long messages are below those limits, and below its part of the budget. One frame is
     * always allowed, so that no other stream can stop this one.
     */
    boolean hasRoom(long frameLimitBytes, long longLimitBytes) {
        int heldFrames = heldFrames();
        long heldLongBytes = longBytes.get();
        if (heldFrames <= 1 && heldLongBytes == 0) {
            return true;
        }
        long fairBytes = account.budget().streamLimitBytes();
        return (heldFrames <= 1 || (long) heldFrames * payloadBytes < Math.min(frameLimitBytes, fairBytes))
                && (heldLongBytes < Math.min(longLimitBytes, fairBytes)
                        || (longMessages.get() <= 1 && heldLongBytes <= SECOND_MESSAGE_FACTOR * fairBytes));
    }

    /** The most that one send should add to it when it is full. Long messages always leave a frame for short ones. */
    long excessLimitBytes() {
        return Math.max(account.budget().streamLimitBytes(), longBytes.get() == 0 ? 0 : payloadBytes);
    }

    /** As {@link #hasRoom}, with one limit for all that it holds. */
    boolean holdsLessThan(long limitBytes) {
        long heldBytes = heldBytes();
        return heldBytes <= payloadBytes
                || heldBytes < Math.min(limitBytes, account.budget().streamLimitBytes());
    }
}
