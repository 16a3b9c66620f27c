package io.verbflux.core.internal.tls;

import io.verbflux.core.internal.protocol.FrameDescriptor;
import io.verbflux.core.internal.protocol.SealedDescriptor;
import java.nio.ByteBuffer;
import org.agrona.concurrent.UnsafeBuffer;

/**
 * Where one thread seals and opens records, for all of its connections. Records are on the heap, where the JDK's ciphers
 * work fastest.
 */
final class RecordBuffers {
    static final int GROUP_BYTES = SealedDescriptor.MAX_GROUP_SENDS * FrameDescriptor.BUFFER_BYTES;

    /** An engine wants room for its longest record, however little it has to write. */
    static final int ENGINE_ROOM_BYTES = 34 << 10;

    private static final ThreadLocal<RecordBuffers> OF_THREAD = ThreadLocal.withInitial(RecordBuffers::new);

    final ByteBuffer unsealed = ByteBuffer.allocateDirect(GROUP_BYTES);
    final UnsafeBuffer unsealedFrames = new UnsafeBuffer(unsealed);
    final ByteBuffer sealed = ByteBuffer.allocate(GROUP_BYTES + ENGINE_ROOM_BYTES);

    final ByteBuffer arrived = ByteBuffer.allocate(SealedDescriptor.MAX_SEND_RECORD_BYTES);
    final ByteBuffer opened = ByteBuffer.allocateDirect(GROUP_BYTES + ENGINE_ROOM_BYTES);
    final UnsafeBuffer openedFrames = new UnsafeBuffer(opened);

    private RecordBuffers() {}

    static RecordBuffers ofThisThread() {
        return OF_THREAD.get();
    }
}
