package io.verbflux.core.internal.tls;

import static io.verbflux.core.internal.protocol.SealedDescriptor.HEADER_BYTES;
import static io.verbflux.core.internal.protocol.SealedDescriptor.MAX_SEND_RECORD_BYTES;

import io.verbflux.core.internal.protocol.FrameDescriptor;
import io.verbflux.core.internal.protocol.SealedDescriptor;
import java.nio.ByteBuffer;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLEngineResult;
import javax.net.ssl.SSLEngineResult.HandshakeStatus;
import javax.net.ssl.SSLException;
import org.agrona.concurrent.UnsafeBuffer;

/**
 * Seals a connection's frames, in the order of their posting. What the engine has to say by itself, a key update, waits
 * and goes ahead of the next frame. One thread calls, and runs nothing else between a group's first frame and last SEND.
 */
public final class RecordWriter {
    private static final byte[] NOTHING = {};

    /** What fits ahead of a frame that is only a header. */
    private static final int MAX_WAITING_BYTES = MAX_SEND_RECORD_BYTES - 256;

    private final SSLEngine engine;
    private final long peerConnectionId;
    private final RecordBuffers buffers = RecordBuffers.ofThisThread();
    private byte[] waiting = NOTHING;
    private int frames;
    private int frameBytes;

    public RecordWriter(SSLEngine engine, long peerConnectionId) {
        this.engine = engine;
        this.peerConnectionId = peerConnectionId;
    }

    /** Whether so many key updates wait that a full frame would not fit behind them. */
    public boolean needsShortFrame() {
        return waiting.length > SealedDescriptor.KEY_UPDATE_BYTES;
    }

    /** How many frames of the group have no SEND yet. */
    public int frames() {
        return frames;
    }

    /** Adds a copy of the frame to the group. */
    public void add(UnsafeBuffer frame, int length) {
        buffers.unsealedFrames.putBytes(frameBytes, frame, 0, length);
        buffers.unsealedFrames.putLong(frameBytes, length);
        frameBytes += length;
        frames++;
    }

    /** Seals the group. One {@link #writeSend} for each of its frames must follow. */
    public void seal() throws SSLException {
        ByteBuffer in = buffers.unsealed.clear().limit(frameBytes);
        ByteBuffer out = buffers.sealed.clear().put(waiting);
        waiting = NOTHING;
        frameBytes = 0;
        boolean hasMore = false;
        while (in.hasRemaining()) {
            hasMore = wrap(in, out);
        }
        if (out.flip().remaining() > frames * MAX_SEND_RECORD_BYTES) {
            throw new SSLException("the engine has made " + out.remaining() + " bytes of records from " + in.limit()
                    + ", which do not fit their buffers. Use an engine that pads less, and has records of 16 KiB");
        }
        if (hasMore) {
            takeOwnRecords(out.duplicate().clear().position(out.limit()).slice());
        }
    }

    /** Fills a send buffer with the next share of the sealed group, and returns its length. */
    public int writeSend(UnsafeBuffer send) {
        ByteBuffer records = buffers.sealed;
        int length = records.remaining() / frames--;
        send.putLong(FrameDescriptor.CONNECTION_ID_OFFSET, peerConnectionId);
        send.putByte(FrameDescriptor.TYPE_OFFSET, (byte)
                (frames == 0 ? SealedDescriptor.TYPE_SEALED : SealedDescriptor.TYPE_SEALED_PART));
        send.putBytes(HEADER_BYTES, records.array(), records.arrayOffset() + records.position(), length);
        records.position(records.position() + length);
        return HEADER_BYTES + length;
    }

    /** The engine has something to say, after a record that it has opened. */
    void takeOwnRecords() throws SSLException {
        takeOwnRecords(buffers.sealed.clear());
    }

    private void takeOwnRecords(ByteBuffer out) throws SSLException {
        out.put(waiting);
        for (boolean hasMore = true; hasMore; ) {
            hasMore = wrap(ByteBuffer.wrap(NOTHING), out);
            if (out.position() > MAX_WAITING_BYTES) {
                throw new SSLException("over " + MAX_WAITING_BYTES + " bytes of key updates wait for a frame");
            }
        }
        waiting = new byte[out.flip().remaining()];
        out.get(waiting);
    }

    /** Returns whether the engine has more of its own. */
    private boolean wrap(ByteBuffer in, ByteBuffer out) throws SSLException {
        SSLEngineResult result = engine.wrap(in, out);
        boolean hasMore = result.getHandshakeStatus() == HandshakeStatus.NEED_WRAP;
        if (result.getStatus() != SSLEngineResult.Status.OK
                || (result.bytesProduced() == 0 && (hasMore || in.hasRemaining()))) {
            throw new SSLException("the engine seals nothing: " + result.getStatus());
        }
        return hasMore;
    }
}
