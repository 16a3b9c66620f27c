package io.verbflux.core.internal.tls;

import static io.verbflux.core.internal.protocol.SealedDescriptor.HEADER_BYTES;
import static io.verbflux.core.internal.protocol.SealedDescriptor.MAX_GROUP_SENDS;

import io.verbflux.core.internal.protocol.FrameDescriptor;
import io.verbflux.core.internal.protocol.PeerText;
import io.verbflux.core.internal.protocol.ProtocolViolation;
import io.verbflux.core.internal.protocol.SealedDescriptor;
import java.nio.ByteBuffer;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLEngineResult;
import javax.net.ssl.SSLEngineResult.HandshakeStatus;
import javax.net.ssl.SSLException;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/** Opens a connection's sealed SENDs as they arrive, whatever the demand. One thread calls. */
public final class RecordOpener {
    /** Takes a frame that is known to be the peer's next. The buffer is valid during the call. */
    @FunctionalInterface
    public interface FrameSink {
        void onFrame(UnsafeBuffer frames, int offset, int length);
    }

    private final SSLEngine engine;
    private final RecordWriter writer;
    private final FrameSink sink;
    private final RecordBuffers buffers = RecordBuffers.ofThisThread();

    /** The SENDs of a group so far. Other connections' may come between them. */
    private @Nullable ByteBuffer parts;

    private int sends;

    public RecordOpener(SSLEngine engine, RecordWriter writer, FrameSink sink) {
        this.engine = engine;
        this.writer = writer;
        this.sink = sink;
    }

    /**
     * Takes a SEND of at least a frame header's length, and passes on the frames that it completes.
     *
     * @throws ProtocolViolation unless it is just what the peer sealed next
     */
    public void onSend(UnsafeBuffer memory, int offset, int length) {
        int type = memory.getByte(offset + FrameDescriptor.TYPE_OFFSET);
        boolean isLast = type == SealedDescriptor.TYPE_SEALED;
        if (++sends > MAX_GROUP_SENDS || (!isLast && type != SealedDescriptor.TYPE_SEALED_PART)) {
            throw new ProtocolViolation(
                    "a frame outside TLS, or a record over more than " + MAX_GROUP_SENDS + " frames");
        }
        ByteBuffer records = isLast && sends == 1 ? buffers.arrived.clear() : parts();
        memory.getBytes(
                offset + HEADER_BYTES,
                records.array(),
                records.arrayOffset() + records.position(),
                length - HEADER_BYTES);
        records.position(records.position() + length - HEADER_BYTES);
        if (isLast) {
            int frames = sends;
            sends = 0;
            dispatch(frames, open(records.flip()));
        }
    }

    private ByteBuffer parts() {
        if (parts == null) {
            parts = ByteBuffer.allocate(RecordBuffers.GROUP_BYTES);
        }
        return sends == 1 ? parts.clear() : parts;
    }

    /** Returns the length of the frames. */
    private int open(ByteBuffer records) {
        ByteBuffer out = buffers.opened.clear();
        try {
            while (records.hasRemaining()) {
                SSLEngineResult result = engine.unwrap(records, out);
                boolean hasOwnRecords = result.getHandshakeStatus() == HandshakeStatus.NEED_WRAP;
                if (result.getStatus() != SSLEngineResult.Status.OK
                        || (result.bytesConsumed() == 0 && !hasOwnRecords)) {
                    throw new SSLException("it is cut short, or closes TLS");
                } else if (hasOwnRecords) {
                    writer.takeOwnRecords();
                }
            }
        } catch (SSLException e) {
            throw new ProtocolViolation(
                    "a TLS record that does not open (" + PeerText.escape(String.valueOf(e.getMessage()))
                            + "). A frame was changed, replayed, dropped or forged on the way");
        }
        return out.position();
    }

    /** All are checked first, as the count of SENDs is not signed. */
    private void dispatch(int frames, int end) {
        UnsafeBuffer opened = buffers.openedFrames;
        int at = 0;
        for (int frame = 0; frame < frames && at >= 0; frame++) {
            long length = end - at < FrameDescriptor.HEADER_BYTES ? 0 : opened.getLong(at);
            boolean fits = length >= FrameDescriptor.HEADER_BYTES
                    && length <= Math.min(end - at, SealedDescriptor.FRAME_BYTES);
            at = fits ? at + (int) length : -1;
        }
        if (at != end) {
            throw new ProtocolViolation(
                    "TLS records that do not hold one frame for each of their " + frames + " SENDs");
        }
        for (at = 0; at < end; ) {
            int length = (int) opened.getLong(at);
            sink.onFrame(opened, at, length);
            at += length;
        }
    }

    /** Lets go of the memory for groups, unless one is half there. */
    public void trim() {
        if (sends == 0) {
            parts = null;
        }
    }
}
