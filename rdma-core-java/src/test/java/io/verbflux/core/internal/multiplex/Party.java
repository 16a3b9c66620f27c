package io.verbflux.core.internal.multiplex;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.verbflux.core.ConnectionLostException;
import io.verbflux.core.Encoder;
import java.util.Arrays;
import org.agrona.DirectBuffer;
import org.agrona.MutableDirectBuffer;

/** The user of one end of a stream. It writes only when it is told that it may, and checks every event. */
final class Party implements StreamListener, Encoder<Integer> {
    static final byte[] REASON = {1, 2, 3};

    /** Of its messages, each of which begins and ends with its index. */
    final int[] lengths;

    Party peer;
    MultiplexedStream stream;

    /** How it ends: with its last message, or else after it, with this failure if there is one. */
    boolean endsWithLast;

    byte[] failure;
    boolean neverEnds;

    /** Whether it writes out of turn while there is spare room, as a hot publisher does. */
    boolean isHot;

    Runnable whenWritable = this::write;
    Runnable whenReceived = () -> {};
    Runnable whenEncoding = () -> {};

    long requested;
    int sent;
    int received;
    int events;
    int refusals;
    boolean outputEnded;
    boolean inputEnded;
    boolean hasReset;
    boolean wasReset;
    boolean wasLost;
    boolean wasCancelled;

    Party(int... lengths) {
        this.lengths = lengths;
    }

    static Party sending(int messages, int length) {
        int[] lengths = new int[messages];
        Arrays.fill(lengths, length);
        return new Party(lengths);
    }

    /** The loop calls. */
    boolean tryOpen(Multiplexer multiplexer, Party acceptor) {
        peer = acceptor;
        acceptor.peer = this;
        if (!multiplexer.mayOpen()) {
            throw new ConnectionLostException("the connection is ending");
        }
        stream = multiplexer.hasRoomToOpen(false)
                ? multiplexer.tryOpen(0, this, isLast(), requested, 0, false, this)
                : null;
        if (stream != null) {
            outputEnded = isLast();
            sent++;
        }
        return stream != null;
    }

    void accept(MultiplexedStream accepted) {
        stream = accepted;
        requested++;
        accepted.listen(this);
    }

    private boolean isLast() {
        return endsWithLast && sent == lengths.length - 1;
    }

    /** Writes until it is refused. */
    void write() {
        while (!outputEnded && sent < lengths.length) {
            boolean last = isLast();
            if (!tryWrite(last)) {
                refusals += stream.hasCredit() ? 1 : 0;
                return;
            }
            outputEnded = last;
            sent++;
        }
        if (!outputEnded && !neverEnds) {
            outputEnded = true;
            stream.end(failure);
        }
    }

    private boolean tryWrite(boolean last) {
        int length = lengths[sent];
        return stream.hasCredit()
                && ((isHot && stream.hasSpareRoom(length)) || stream.tryAcquire(length))
                && stream.write(sent, this, last) >= 0
                && stream.takeCredit(1) == 1;
    }

    @Override
    public void onCancel() {
        wasCancelled = true;
    }

    void request(long count) {
        requested = requested + count < 0 ? Long.MAX_VALUE : requested + count;
        stream.request(count);
    }

    boolean isComplete() {
        return inputEnded && outputEnded;
    }

    boolean isOver() {
        return isComplete() || hasReset || wasReset || wasLost;
    }

    private void onEvent() {
        events++;
        assertFalse(isOver(), "an event after the last");
    }

    @Override
    public void onMessage(DirectBuffer in, int offset, int length) {
        onEvent();
        assertFalse(inputEnded, "a message after the end");
        assertTrue(received < requested, "a message beyond demand");
        assertEquals(received, in.getInt(offset), "the index of the message");
        assertEquals(peer.lengths[received], length);
        assertEquals(received, in.getInt(offset + length - Integer.BYTES));
        received++;
        whenReceived.run();
    }

    @Override
    public void onWritable() {
        events++;
        assertFalse(hasReset || wasReset || wasLost, "a turn after the last event");
        whenWritable.run();
    }

    @Override
    public void onEnd(byte[] peersFailure) {
        onEvent();
        assertFalse(inputEnded, "a second end");
        assertEquals(peer.lengths.length, received, "the messages before the end");
        assertArrayEquals(peer.failure, peersFailure);
        inputEnded = true;
    }

    @Override
    public void onReset(byte[] reason) {
        onEvent();
        wasReset = true;
    }

    @Override
    public void onLost(Throwable cause) {
        onEvent();
        wasLost = true;
    }

    @Override
    public int maxLength(Integer index) {
        return lengths[index];
    }

    @Override
    public int encode(Integer index, MutableDirectBuffer out, int offset) {
        whenEncoding.run();
        out.putInt(offset, index);
        out.putInt(offset + lengths[index] - Integer.BYTES, index);
        return lengths[index];
    }
}
