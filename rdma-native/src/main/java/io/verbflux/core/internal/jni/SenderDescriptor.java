package io.verbflux.core.internal.jni;

/**
 * Where a datagram came from: the header that precedes it in its buffer, and then the end of its completion. The header
 * is as on the wire, and the rest in native byte order. RoCE over IPv4 has an IPv4 header in bytes 20 to 39.
 *
 * <pre>
 *   0 | version, class, flow, length, hop limit           |
 *   8 | source GID, 16 bytes                              |
 *  24 | destination GID, 16 bytes                         |
 *  40 | queue pair number  | wc_flags                     |
 *  48 | P_Key index | LID  | level | path bits | unused   |
 * </pre>
 */
public final class SenderDescriptor {
    public static final int BYTES = 56;
    public static final int HEADER_BYTES = 40;

    public static final int GIDS_OFFSET = 8;
    public static final int IPV4_OFFSET = 20;
    public static final int IPV4_ADDRESSES_OFFSET = 32;
    public static final int QP_NUMBER_OFFSET = 40;
    public static final int FLAGS_OFFSET = 44;
    public static final int LID_OFFSET = 50;

    public static final int FLAG_HAS_HEADER = 1;

    private SenderDescriptor() {}
}
