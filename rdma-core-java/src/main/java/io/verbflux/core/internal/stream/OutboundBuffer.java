package io.verbflux.core.internal.stream;

import static io.verbflux.core.internal.protocol.FrameDescriptor.HEADER_BYTES;
import static io.verbflux.core.internal.protocol.FrameDescriptor.LENGTH_PREFIX_BYTES;

import io.verbflux.core.Encoder;
import io.verbflux.core.internal.buffer.Buffer;
import io.verbflux.core.internal.buffer.BufferList;
import java.util.Objects;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/**
 * One stream's encoded messages that are not sent yet: closed buffers, and behind them the open frame. With nothing in
 * front of it and credit in hand, the open frame is the send buffer itself. Only the loop calls, unless a method says
 * otherwise.
 *
 * <p>The loop appends to the open frame without any atomic instruction. Other threads append to the {@link
 * ConcurrentOutboundBuffer}. The loop moves those messages behind its own before it appends, so the order is the order
 * of emission. A position counts messages from the start of the stream.
 */
final class OutboundBuffer {
    static final int SEALED = -1;

    /** For callers to keep, so that most messages need not come through this object. */
    final OpenFrame open;

    private final SendHost host;
    private final Framing framing;
    private final OutboundMemory memory;
    private final ConcurrentOutboundBuffer concurrent;
    private final int payloadBytes;
    private final int maxMessageBytes;
    private final BufferList closed = new BufferList();
    private final BufferList incoming = new BufferList();

    /** Where the open frame is, if it is on the heap. */
    private @Nullable Buffer openBuffer;

    private boolean isInPlace;

    /** Whether the loop is inside this stream's request to a publisher. Another step always follows that. */
    private boolean isOwnTurn;

    /** Whether the encoder asks for much more room than it uses, so that frames would close half empty. */
    private boolean isLoose;

    private long closedMessages;
    private long framedMessages;

    OutboundBuffer(SendHost host, Framing framing, OutboundMemory memory, int payloadBytes, int maxMessageBytes) {
        this.host = host;
        this.framing = framing;
        this.memory = memory;
        this.payloadBytes = payloadBytes;
        this.maxMessageBytes = maxMessageBytes;
        this.open = new OpenFrame(payloadBytes, maxMessageBytes);
        this.concurrent = new ConcurrentOutboundBuffer(host, open, memory, payloadBytes, maxMessageBytes);
    }

    /** Takes no more messages, but for those that are being encoded. Any thread may call. */
    void seal() {
        concurrent.seal();
    }

    void setOwnTurn(boolean ownTurn) {
        isOwnTurn = ownTurn;
    }

    /**
     * Encodes and keeps a message, and returns its length or {@link #SEALED}. Any thread may call. This is one method so
     * that it is too long for the compiler to inline. A caller that has tried its last frame first then
     * stays short enough to be inlined into its publisher's loop.
     */
    <T> int append(T value, Encoder<? super T> encoder, int maxLength) {
        ThreadRing ring = memory.ring();
        if (ring != null && (ring.frame().takes(maxLength) || ring.frame().tryMakeRoom(maxLength))) {
            return ring.frame().append(value, encoder, maxLength, maxLength, false);
        }
        int room = Math.min(maxLength, maxMessageBytes);
        if (room > payloadBytes - LENGTH_PREFIX_BYTES || !host.inLoop()) {
            return concurrent.append(value, encoder, maxLength);
        }
        open.checkNotNested();
        if (!open.isWriter()) {
            if (concurrent.isSealed()) {
                return SEALED;
            }
            concurrent.pollRing(); // what is taken over here counts on its own call for a pump
            takeOver();
        }
        if (!open.prepare(room)) {
            if (isLoose && open.end() != 0 && open.fits(payloadBytes / 8)) {
                int length = concurrent.append(value, encoder, maxLength);
                isLoose = length < room / 2;
                return length;
            }
            closeFrame(true);
            if (isOwnTurn && closed.first() == closed.last() && !closed.isEmpty()) {
                framing.tryPost(this, true);
            }
            if (!closed.isEmpty() || !tryOpenInPlace(isOwnTurn)) {
                openOn(memory.takeFrame());
            }
        }
        // Behind closed buffers, a pump would find the stream as stalled as the last one left it.
        if (open.end() == 0 && !isOwnTurn && closed.first() == closed.last()) {
            host.wake();
        }
        int length = open.append(value, encoder, maxLength, room, false);
        isLoose = length < room / 2;
        return length;
    }

    /** That of its ring, if it has one, and else the loop's. Any thread may call. */
    OpenFrame frameOfThisThread() {
        ThreadRing ring = memory.ring();
        return ring != null && ring.frame().isWriter() ? ring.frame() : open;
    }

    /** Begins a run. One that has filled a send buffer goes on in the next. Any thread may call. */
    boolean tryBeginRun(long header, int maxLength) {
        boolean goesOn = open.isWriter() && isInPlace && !open.isBusy() && open.endsWithRun(header);
        if (goesOn && maxLength < OpenFrame.SPILL_FROM_BYTES && !open.fits(maxLength)) {
            closeFrame(true);
            if (tryOpenInPlace(false)) {
                open.allowFirst();
                host.wake();
            }
        }
        return open.tryBeginRun(header, maxLength);
    }

    private boolean tryOpenInPlace(boolean hasTurn) {
        UnsafeBuffer sendBuffer = framing.tryClaim(this, hasTurn);
        isInPlace = sendBuffer != null;
        if (sendBuffer != null) {
            open.moveTo(sendBuffer, HEADER_BYTES, 0, 0);
        }
        return isInPlace;
    }

    private void openOn(Buffer frame) {
        openBuffer = frame;
        open.moveTo(frame.memory, 0, frame.end, frame.messages);
    }

    /** Posts the open frame if it is in place, and else queues it. {@code moreComes} counts as a backlog. */
    void closeFrame(boolean moreComes) {
        int length = open.end();
        int messages = open.messages();
        Buffer frame = openBuffer;
        openBuffer = null;
        open.close();
        closedMessages += messages;
        if (isInPlace) {
            isInPlace = false;
            if (framing.postClaimed(length, messages, moreComes || concurrent.hasBuffers())) {
                framedMessages += messages;
            }
        } else if (frame != null && length != 0) {
            frame.end = length;
            frame.messages = messages;
            closed.add(frame);
        } else if (frame != null) {
            memory.give(frame);
        }
    }

    /** The position after the last message that any thread has appended. */
    long endPosition() {
        concurrent.pollRing();
        if (!concurrent.hasBuffers()) {
            return appendedMessages();
        }
        int inRing = concurrent.drainAheadOfRingTo(incoming);
        addIncoming();
        if (inRing == 0) {
            takeOver(); // or it would still seem to hold messages
        }
        return appendedMessages() + inRing;
    }

    /**
     * Takes over what other threads appended. While a frame is in flight it leaves a half-filled one with them, as taking
     * each message as it comes would slow them down. That frame's completion calls for a pump.
     */
    void absorbToSend() {
        if (!concurrent.hasBuffers()) {
            concurrent.pollRing();
            return;
        }
        boolean ringIsNext = concurrent.drainFullTo(incoming);
        addIncoming();
        if (ringIsNext) {
            absorbFromRing();
        } else if (framing.lastPosted() <= host.completed()) {
            takeOver();
        }
    }

    /** A ring's frame stays there until it can be posted, and then goes straight into a send buffer. */
    private void absorbFromRing() {
        if (appendedMessages() != framedMessages || !framing.hasCredit()) {
            return;
        }
        closeFrame(true);
        UnsafeBuffer sendBuffer = framing.tryClaim(this, true);
        isInPlace = sendBuffer != null;
        if (sendBuffer == null || !concurrent.tryCopyFromRing(sendBuffer, HEADER_BYTES)) {
            closeFrame(true);
            takeOver();
        }
    }

    private void takeOver() {
        concurrent.drainTo(incoming);
        addIncoming();
    }

    private void addIncoming() {
        for (Buffer buffer; (buffer = incoming.poll()) != null; ) {
            if (buffer.isLong) {
                closeFrame(true);
                closed.add(buffer);
                closedMessages++;
            } else if (open.tryAppendAll(buffer)) {
                memory.give(buffer);
            } else {
                closeFrame(true);
                openOn(buffer);
            }
        }
    }

    /** The position after the last absorbed message. */
    long appendedMessages() {
        return closedMessages + open.messages();
    }

    /** The position up to which messages have been posted or announced. */
    long framedMessages() {
        return framedMessages;
    }

    boolean isEmpty() {
        return appendedMessages() == framedMessages && !concurrent.hasBuffers();
    }

    /** Whether nothing waits, and nothing that was begun before a seal is still to come. */
    boolean isSettled() {
        return !concurrent.isAwaited() && isEmpty();
    }

    /** Whether messages wait on the heap for credit. */
    boolean isBlocked() {
        return !isInPlace && (openBuffer != null || !closed.isEmpty()) && !framing.hasCredit();
    }

    boolean isInPlace() {
        return isInPlace;
    }

    /** The oldest closed buffer. */
    @Nullable
    Buffer first() {
        return closed.first();
    }

    /** The buffer that is sent next, which may be the open frame. It must be neither empty nor in place. */
    Buffer next() {
        if (closed.isEmpty()) {
            closeFrame(false);
        }
        return Objects.requireNonNull(closed.first());
    }

    /** Counts that many of the first buffer's messages as sent. With its last, the buffer becomes the caller's. */
    void consume(int messages) {
        Buffer buffer = Objects.requireNonNull(closed.first());
        framedMessages += messages;
        buffer.messages -= messages;
        if (buffer.messages == 0) {
            closed.poll();
        }
    }

    /** Drops what was not sent. It must be sealed. */
    void clear() {
        if (isInPlace) {
            isInPlace = false;
            open.close();
            framing.postClaimed(0, 0, false);
        }
        closeFrame(false);
        concurrent.refuseAll();
        concurrent.drainTo(closed);
        for (Buffer buffer; (buffer = closed.poll()) != null; ) {
            memory.give(buffer);
        }
        closedMessages = framedMessages;
    }

    void trim() {
        concurrent.trim();
        if (openBuffer == null && !isInPlace) {
            open.trim();
        }
    }
}
