package io.verbflux.perf.internal.operator.soak;

import java.nio.ByteBuffer;
import java.util.SplittableRandom;
import java.util.zip.CRC32C;

/** Makes bytes that can be verified: a checksum of the rest, the stream, a sequence number, a flag for the last one, and random bytes. */
final class Payload {
    static final int STREAM_OFFSET = Integer.BYTES;
    static final int SEQUENCE_OFFSET = STREAM_OFFSET + Long.BYTES;
    static final int LAST_OFFSET = SEQUENCE_OFFSET + Long.BYTES;
    static final int MIN_BYTES = LAST_OFFSET + 1;

    private Payload() {}

    static byte[] make(long stream, long sequence, int length, boolean last) {
        byte[] bytes = new byte[length];
        new SplittableRandom(stream + sequence).nextBytes(bytes);
        ByteBuffer view = ByteBuffer.wrap(bytes)
                .putLong(STREAM_OFFSET, stream)
                .putLong(SEQUENCE_OFFSET, sequence)
                .put(LAST_OFFSET, (byte) (last ? 1 : 0));
        view.putInt(0, checksum(view));
        return bytes;
    }

    static int checksum(ByteBuffer payload) {
        CRC32C crc = new CRC32C();
        crc.update(payload.slice(STREAM_OFFSET, payload.limit() - STREAM_OFFSET));
        return (int) crc.getValue();
    }
}
