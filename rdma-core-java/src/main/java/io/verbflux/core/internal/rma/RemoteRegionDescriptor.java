package io.verbflux.core.internal.rma;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.verbflux.core.Codec;
import io.verbflux.core.RemoteRegion;
import io.verbflux.core.internal.buffer.Bounds;
import org.agrona.DirectBuffer;
import org.agrona.MutableDirectBuffer;

/**
 * A remote region on the wire. Little-endian.
 *
 * <pre>
 *   0 | version (8 bits) | rights (3) | grant id, high (21) | rkey (32) |
 *   8 | address                                                         |
 *  16 | size (44 bits)                         | grant id, low (20)     |
 * </pre>
 *
 * That is version 2. Version 1 has no grant id: the high part is sent as zeros and ignored, and the size takes 64 bits.
 */
public final class RemoteRegionDescriptor implements Codec<RemoteRegion> {
    public static final Codec<RemoteRegion> CODEC = new RemoteRegionDescriptor();
    public static final int BYTES = 24;

    private static final int VERSION_WITHOUT_ID = 1;
    private static final int VERSION_WITH_ID = 2;
    private static final int RIGHTS_SHIFT = 8;
    private static final int HIGH_ID_SHIFT = 11;
    private static final int SIZE_BITS = 44;
    private static final int LOW_ID_BITS = Long.SIZE - SIZE_BITS;
    private static final int RKEY_OFFSET = 4;
    private static final int ADDRESS_OFFSET = 8;
    private static final int SIZE_OFFSET = 16;

    static final long MAX_BYTES_WITH_ID = (1L << SIZE_BITS) - 1;

    private RemoteRegionDescriptor() {}

    @Override
    public int maxLength(RemoteRegion value) {
        return BYTES;
    }

    @Override
    public int encode(RemoteRegion value, MutableDirectBuffer out, int offset) {
        RemoteRange range = RemoteRange.of(value);
        Bounds.checkWrite(out, offset, BYTES);
        long id = range.grantId();
        int version = id == GrantIds.NONE ? VERSION_WITHOUT_ID : VERSION_WITH_ID;
        int head = version | (range.rights() << RIGHTS_SHIFT) | ((int) (id >>> LOW_ID_BITS) << HIGH_ID_SHIFT);
        out.putInt(offset, head, LITTLE_ENDIAN);
        out.putInt(offset + RKEY_OFFSET, range.rkey(), LITTLE_ENDIAN);
        out.putLong(offset + ADDRESS_OFFSET, range.address(), LITTLE_ENDIAN);
        out.putLong(offset + SIZE_OFFSET, range.size() | (id << SIZE_BITS), LITTLE_ENDIAN);
        return BYTES;
    }

    @Override
    public RemoteRegion decode(DirectBuffer in, int offset, int length) {
        if (length != BYTES) {
            throw new IllegalArgumentException("a remote region takes " + BYTES + " bytes, and this has " + length
                    + ". Send it with RemoteRegion.codec() or toBytes().");
        }
        Bounds.checkRead(in, offset, BYTES);
        int head = in.getInt(offset, LITTLE_ENDIAN);
        int version = head & 0xFF;
        long size = in.getLong(offset + SIZE_OFFSET, LITTLE_ENDIAN);
        long id = GrantIds.NONE;
        if (version == VERSION_WITH_ID) {
            id = ((long) (head >>> HIGH_ID_SHIFT) << LOW_ID_BITS) | (size >>> SIZE_BITS);
            size &= MAX_BYTES_WITH_ID;
        } else if (version != VERSION_WITHOUT_ID) {
            throw new IllegalArgumentException("this remote region has version " + version + ", and only "
                    + VERSION_WITHOUT_ID + " and " + VERSION_WITH_ID
                    + " are known. Send it with RemoteRegion.codec() or toBytes(), or upgrade verbflux.");
        }
        return new RemoteRange(
                in.getLong(offset + ADDRESS_OFFSET, LITTLE_ENDIAN),
                in.getInt(offset + RKEY_OFFSET, LITTLE_ENDIAN),
                size,
                (head >>> RIGHTS_SHIFT) & Rights.ALL,
                id);
    }
}
