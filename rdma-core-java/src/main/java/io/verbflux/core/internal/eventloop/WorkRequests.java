package io.verbflux.core.internal.eventloop;

import static io.verbflux.core.internal.jni.CommandDescriptor.ACCESS_OFFSET;
import static io.verbflux.core.internal.jni.CommandDescriptor.ADDRESS_OFFSET;
import static io.verbflux.core.internal.jni.CommandDescriptor.BYTES;
import static io.verbflux.core.internal.jni.CommandDescriptor.ERRNO_OFFSET;
import static io.verbflux.core.internal.jni.CommandDescriptor.FIRST_OPERAND_OFFSET;
import static io.verbflux.core.internal.jni.CommandDescriptor.FLAGS_OFFSET;
import static io.verbflux.core.internal.jni.CommandDescriptor.FLAG_INLINE;
import static io.verbflux.core.internal.jni.CommandDescriptor.FLAG_SIGNALLED;
import static io.verbflux.core.internal.jni.CommandDescriptor.ID_OFFSET;
import static io.verbflux.core.internal.jni.CommandDescriptor.LENGTH_OFFSET;
import static io.verbflux.core.internal.jni.CommandDescriptor.LKEY_OFFSET;
import static io.verbflux.core.internal.jni.CommandDescriptor.OPCODE_OFFSET;
import static io.verbflux.core.internal.jni.CommandDescriptor.QUEUE_OFFSET;
import static io.verbflux.core.internal.jni.CommandDescriptor.REMOTE_ADDRESS_OFFSET;
import static io.verbflux.core.internal.jni.CommandDescriptor.REMOTE_QUEUE_OFFSET;
import static io.verbflux.core.internal.jni.CommandDescriptor.RKEY_OFFSET;
import static io.verbflux.core.internal.jni.CommandDescriptor.SECOND_OPERAND_OFFSET;
import static io.verbflux.core.internal.jni.TurnDescriptor.MAX_COMMANDS;
import static io.verbflux.core.internal.jni.TurnDescriptor.RECEIVES_OFFSET;
import static io.verbflux.core.internal.jni.TurnDescriptor.RESULT_POST_FAILED;
import static io.verbflux.core.internal.jni.TurnDescriptor.RING_BYTES;
import static io.verbflux.core.internal.jni.TurnDescriptor.RING_OFFSET;
import static io.verbflux.core.internal.jni.TurnDescriptor.SENDS_OFFSET;

import io.verbflux.core.internal.jni.CompletionDescriptor;
import io.verbflux.core.internal.jni.NativeLoop;
import java.util.Arrays;
import java.util.Objects;
import org.agrona.MutableDirectBuffer;
import org.agrona.UnsafeApi;
import org.agrona.collections.IntArrayList;
import org.agrona.concurrent.MessageHandler;
import org.agrona.concurrent.UnsafeBuffer;
import org.agrona.concurrent.ringbuffer.OneToOneRingBuffer;
import org.agrona.concurrent.ringbuffer.RingBufferDescriptor;
import org.jspecify.annotations.Nullable;

/**
 * Queues work requests for the next turn, and routes their completions back. A request's id is its owner's slot and
 * the owner's cookie. Only the loop calls. Memory is named by a null base and an address, since the compiler does
 * not always inline the accessors that take only an address.
 */
public final class WorkRequests {
    /** A request, and the completion of the answer to the one before it. */
    private static final int LIGHT_BATCH = 2;

    private static final int NO_CHAIN = -1;

    /** The ring's positions, which only this thread moves. */
    private static final int TRAILER_OFFSET = RING_OFFSET + RING_BYTES - RingBufferDescriptor.TRAILER_LENGTH;

    private static final int TAIL_OFFSET = TRAILER_OFFSET + RingBufferDescriptor.TAIL_POSITION_OFFSET;
    private static final int HEAD_OFFSET = TRAILER_OFFSET + RingBufferDescriptor.HEAD_POSITION_OFFSET;

    private final long loop;

    /** The shared area, which the ring keeps reachable. Offsets in it follow from counts that are bounded here. */
    private final long base;

    private final OneToOneRingBuffer ring;
    private final MessageHandler dispatcher = this::dispatch;
    private final IntArrayList freeSlots = new IntArrayList();
    private @Nullable Completions[] owners = new Completions[16];
    private int usedSlots;
    private int receives;
    private int sends;
    private int chainSlot = NO_CHAIN;
    private int batch;
    private long completions;
    private int completionAt;
    private boolean discarding;
    private boolean hasSent;

    WorkRequests(long loop, UnsafeBuffer area) {
        this.loop = loop;
        this.base = area.addressOffset();
        this.ring = new OneToOneRingBuffer(new UnsafeBuffer(area, RING_OFFSET, RING_BYTES));
    }

    /** Returns the slot that the owner names in its requests. */
    public int register(Completions owner) {
        int slot = freeSlots.isEmpty() ? usedSlots++ : freeSlots.removeAt(freeSlots.size() - 1);
        if (slot == owners.length) {
            owners = Arrays.copyOf(owners, 2 * slot);
        }
        owners[slot] = owner;
        return slot;
    }

    /** Call it only when no completion for the slot can come any more. */
    public void unregister(int slot) {
        owners[slot] = null;
        freeSlots.addInt(slot);
    }

    public void receive(long queue, int slot, int cookie, long address, int length, int lkey) {
        if (receives == MAX_COMMANDS) {
            flush();
        }
        long at = base + RECEIVES_OFFSET + (long) BYTES * receives++;
        describe(at, queue, slot, cookie, 0);
        setRange(at, address, length, lkey);
    }

    /** As {@link #send}, for an owner that wants the last of its requests in a row to be signalled. */
    public void sendInChain(long qp, int slot, int cookie, int opcode, int flags, int remoteQueue) {
        if (chainSlot == slot && sends < MAX_COMMANDS) {
            chainSlot = NO_CHAIN;
        }
        send(qp, slot, cookie, opcode, flags, remoteQueue);
        chainSlot = slot;
    }

    /** Signals the last request of the open chain. Another owner's request does that too, and so does posting. */
    public void endChain() {
        if (chainSlot != NO_CHAIN) {
            chainSlot = NO_CHAIN;
            signal();
        }
    }

    /** Queues a request for a send queue. The methods that follow fill in the rest of it. */
    public void send(long qp, int slot, int cookie, int opcode, int flags, int remoteQueue) {
        endChain();
        if (sends == MAX_COMMANDS) {
            flush();
        }
        hasSent = true;
        long at = base + SENDS_OFFSET + (long) BYTES * sends++;
        describe(at, qp, slot, cookie, opcode | flags << 8);
        UnsafeApi.putInt(null, at + REMOTE_QUEUE_OFFSET, remoteQueue);
    }

    /** How many more requests fit before those that are queued must be posted. */
    public int room() {
        return MAX_COMMANDS - sends;
    }

    /** Gives the ranges to one of the requests of the next {@link #repeat}, by its index among those. */
    public void prepareRepeat(int index, long address, int length, long remoteAddress, int rkey) {
        long at = base + SENDS_OFFSET + (long) BYTES * Objects.checkIndex(sends + index, MAX_COMMANDS);
        UnsafeApi.putLong(null, at + ADDRESS_OFFSET, address);
        UnsafeApi.putInt(null, at + LENGTH_OFFSET, length);
        UnsafeApi.putLong(null, at + REMOTE_ADDRESS_OFFSET, remoteAddress);
        UnsafeApi.putInt(null, at + RKEY_OFFSET, rkey);
    }

    /** Queues that many prepared requests. They are like the last READ or WRITE, but with the next cookies, and not inline. */
    public void repeat(int count) {
        Objects.checkFromIndexSize(sends - 1, count + 1, MAX_COMMANDS);
        long at = lastSend();
        long queue = UnsafeApi.getLong(null, at + QUEUE_OFFSET);
        long id = UnsafeApi.getLong(null, at + ID_OFFSET);
        int opcodeAndFlags = UnsafeApi.getInt(null, at + OPCODE_OFFSET) & ~(FLAG_INLINE << 8);
        int remoteQueue = UnsafeApi.getInt(null, at + REMOTE_QUEUE_OFFSET);
        int lkey = UnsafeApi.getInt(null, at + LKEY_OFFSET);
        for (int i = 1; i <= count; i++) {
            at += BYTES;
            describe(at, queue, (int) (id >>> 32), (int) id + i, opcodeAndFlags);
            UnsafeApi.putInt(null, at + REMOTE_QUEUE_OFFSET, remoteQueue);
            UnsafeApi.putInt(null, at + LKEY_OFFSET, lkey);
        }
        sends += count;
    }

    public void localRange(long address, int length, int lkey) {
        setRange(lastSend(), address, length, lkey);
    }

    public void remoteRange(long address, int rkey) {
        UnsafeApi.putLong(null, lastSend() + REMOTE_ADDRESS_OFFSET, address);
        UnsafeApi.putInt(null, lastSend() + RKEY_OFFSET, rkey);
    }

    /** An atomic's values, or the handles of a memory window and of its registration. */
    public void operands(long first, long second) {
        UnsafeApi.putLong(null, lastSend() + FIRST_OPERAND_OFFSET, first);
        UnsafeApi.putLong(null, lastSend() + SECOND_OPERAND_OFFSET, second);
    }

    public void memoryWindowAccess(int access) {
        UnsafeApi.putInt(null, lastSend() + ACCESS_OFFSET, access);
    }

    public void immediate(int data) {
        UnsafeApi.putInt(null, lastSend() + ACCESS_OFFSET, data);
    }

    /** Asks for a completion of the request that was queued last. */
    public void signal() {
        long at = lastSend() + FLAGS_OFFSET;
        UnsafeApi.putByte(null, at, (byte) (UnsafeApi.getByte(null, at) | FLAG_SIGNALLED));
    }

    private long lastSend() {
        return base + SENDS_OFFSET + BYTES * (sends - 1L);
    }

    private void describe(long at, long queue, int slot, int cookie, int opcodeAndFlags) {
        UnsafeApi.putLong(null, at + QUEUE_OFFSET, queue);
        UnsafeApi.putLong(null, at + ID_OFFSET, (long) slot << 32 | Integer.toUnsignedLong(cookie));
        UnsafeApi.putInt(null, at + OPCODE_OFFSET, opcodeAndFlags);
    }

    private void setRange(long at, long address, int length, int lkey) {
        UnsafeApi.putLong(null, at + ADDRESS_OFFSET, address);
        UnsafeApi.putInt(null, at + LENGTH_OFFSET, length);
        UnsafeApi.putInt(null, at + LKEY_OFFSET, lkey);
    }

    /** Whether a request was queued for a send queue since the last call. */
    boolean takeHasSent() {
        boolean sent = hasSent;
        hasSent = false;
        return sent;
    }

    int queuedSends() {
        return sends;
    }

    /** Posts what is queued now, and not with the next turn. */
    public void flush() {
        endChain();
        afterPosting(discarding ? 0 : NativeLoop.post(loop, receives, sends));
    }

    /** From now on, requests are dropped instead of posted. */
    void discardRequests() {
        discarding = true;
    }

    int turn(int spins, int timeoutMs) {
        endChain();
        return afterPosting(NativeLoop.turn(loop, receives, sends, spins, timeoutMs));
    }

    private int afterPosting(int result) {
        if (result < 0) {
            throw new IllegalStateException("the polling core refused a turn with errno " + -result);
        }
        if ((result & RESULT_POST_FAILED) != 0) {
            reportFailures(RECEIVES_OFFSET, receives);
            reportFailures(SENDS_OFFSET, sends);
        }
        receives = 0;
        sends = 0;
        return result;
    }

    private void reportFailures(int offset, int count) {
        for (long at = base + offset; at < base + offset + (long) BYTES * count; at += BYTES) {
            int errno = UnsafeApi.getShort(null, at + ERRNO_OFFSET);
            Completions owner = ownerOf(UnsafeApi.getLong(null, at + ID_OFFSET));
            if (errno != 0 && owner != null) {
                owner.onPostFailed(errno);
            }
        }
    }

    /** One read stops at the ring's end. */
    void dispatchCompletions() {
        batch = (int) (UnsafeApi.getLong(null, base + TAIL_OFFSET) - UnsafeApi.getLong(null, base + HEAD_OFFSET))
                / CompletionDescriptor.RECORD_BYTES;
        completions += batch;
        for (int left = batch; left > 0; ) {
            left -= ring.read(dispatcher);
        }
    }

    /** How many there have been. */
    long completions() {
        return completions;
    }

    /** Whether this turn brought so little that a quick answer is worth more than a long chain. */
    public boolean isLightTurn() {
        return batch <= LIGHT_BATCH;
    }

    @SuppressWarnings("UnusedVariable") // the signature is Agrona's
    private void dispatch(int type, MutableDirectBuffer record, int at, int length) {
        long address = base + RING_OFFSET + at;
        long id = UnsafeApi.getLong(null, address + CompletionDescriptor.ID_OFFSET);
        Completions owner = ownerOf(id);
        if (owner != null) {
            completionAt = at;
            try {
                owner.onCompletion(
                        (int) id,
                        UnsafeApi.getInt(null, address + CompletionDescriptor.STATUS_OFFSET),
                        UnsafeApi.getInt(null, address + CompletionDescriptor.LENGTH_OFFSET),
                        UnsafeApi.getInt(null, address + CompletionDescriptor.QP_NUMBER_OFFSET));
            } catch (Throwable t) {
                Tasks.onFault(t);
            }
            Tasks.afterTask();
        }
    }

    /** Copies what the completion that is being dispatched says about a datagram's sender. */
    public void copySender(byte[] to, int offset, int length) {
        ring.buffer().getBytes(completionAt + CompletionDescriptor.SENDER_OFFSET, to, offset, length);
    }

    private @Nullable Completions ownerOf(long id) {
        return owners[(int) (id >>> 32)];
    }
}
