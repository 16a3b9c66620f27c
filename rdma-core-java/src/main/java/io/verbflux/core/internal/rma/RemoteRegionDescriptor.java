package io.verbflux.core.internal.rma;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.verbflux.core.Codec;
import io.verbflux.core.RemoteRegion;
import io.verbflux.core.internal.buffer.Bounds;
import org.agrona.DirectBuffer;
import org.agrona.MutableDirectBuffer;

/**
 * A remote region on the wire. Little-endian. The reserved bytes and rights are sent as zeros and ignored.
 *
 * <pre>
 *   0 | version | rights | reserved (2) | rkey (4) |
 *   8 | address                                    |
 *  16 | size                                       |
 * </pre>
 */
public final class RemoteRegionDescriptor implements Codec<RemoteRegion> {
    public static final Codec<RemoteRegion> CODEC = new RemoteRegionDescriptor();

    private static final int BYTES = 24;
    private static final byte VERSION = 1;

    private static final int RIGHTS_OFFSET = 1;
    private static final int RESERVED_OFFSET = 2;
    private static final int RKEY_OFFSET = 4;
    private static final int ADDRESS_OFFSET = 8;
    private static final int SIZE_OFFSET = 16;

    private RemoteRegionDescriptor() {}

    @Override
    public int maxLength(RemoteRegion value) {
        return BYTES;
    }

    @Override
    public int encode(RemoteRegion value, MutableDirectBuffer out, int offset) {
        RemoteRange range = RemoteRange.of(value);
        Bounds.checkWrite(out, offset, BYTES);
        out.putByte(offset, VERSION);
        out.putByte(offset + RIGHTS_OFFSET, (byte) range.rights());
        out.putShort(offset + RESERVED_OFFSET, (short) 0);
        out.putInt(offset + RKEY_OFFSET, range.rkey(), LITTLE_ENDIAN);
        out.putLong(offset + ADDRESS_OFFSET, range.address(), LITTLE_ENDIAN);
        out.putLong(offset + SIZE_OFFSET, range.size(), LITTLE_ENDIAN);
        return BYTES;
    }

    @Override
    public RemoteRegion decode(DirectBuffer in, int offset, int length) {
        if (length != BYTES) {
            throw new IllegalArgumentException("a remote region takes " + BYTES + " bytes, and this message has "
                    + length + ". Send it with RemoteRegion.codec().");
        }
        Bounds.checkRead(in, offset, BYTES);
        if (in.getByte(offset) != VERSION) {
            throw new IllegalArgumentException("this remote region has version " + (in.getByte(offset) & 0xFF)
                    + ", and only " + VERSION + " is known. Send it with RemoteRegion.codec(), or upgrade verbflux.");
        }
        return new RemoteRange(
                in.getLong(offset + ADDRESS_OFFSET, LITTLE_ENDIAN),
                in.getInt(offset + RKEY_OFFSET, LITTLE_ENDIAN),
                in.getLong(offset + SIZE_OFFSET, LITTLE_ENDIAN),
                in.getByte(offset + RIGHTS_OFFSET) & Rights.ALL);
    }
}
