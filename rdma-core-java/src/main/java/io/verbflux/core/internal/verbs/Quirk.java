package io.verbflux.core.internal.verbs;

import java.util.Set;

/** A habit of some drivers that no capability reports, and that cannot be tried out. Each goes by the vendor. */
public enum Quirk {
    /**
     * A READ must not be posted behind a SEND or WRITE in flight. If Soft-RoCE repeats that request, and the second ACK
     * arrives while a packet of the READ's response is missing, it reports the READ as a success with only a part of its
     * bytes, and fails the queue pair.
     */
    READS_WAIT_FOR_ACKS,
    /** A flush can take buffers from a shared receive queue with no completion, and nothing tells which. */
    LOSES_SHARED_BUFFERS,
    /** An error is reported against the oldest request that has had no completion, even if that one succeeded. */
    BLAMES_OLDEST_REQUEST,
    /** A completion queue gets its new size only with a later poll, and cannot be resized again until then. */
    RESIZES_LATE,
    /** The answer to a READ lands as a WRITE would, so its target needs a key with that right. */
    READ_TARGETS_NEED_REMOTE_WRITE,
    /** An unsignalled request lends its pages to TCP, which still reads them after a later request has completed. */
    KEEPS_UNSIGNALLED_BUFFERS,
    /** A request completes before the READs ahead of it have, unless it is fenced. */
    OVERTAKES_READS,
    /** The event of a server's reply has the initiator depth and the responder resources in each other's place. */
    SWAPS_REPLY_DEPTHS;

    private static final int SOFT_ROCE = 0xFFFFFF;
    private static final int SOFT_IWARP = 0x626D74;
    private static final int BROADCOM = 0x14E4;
    private static final int INTEL = 0x8086;
    private static final int CHELSIO = 0x1425;
    private static final int MARVELL = 0x1077;

    static Set<Quirk> of(int vendorId, boolean iwarp) {
        return switch (vendorId) {
            case SOFT_ROCE -> Set.of(READS_WAIT_FOR_ACKS);
            case SOFT_IWARP -> Set.of(KEEPS_UNSIGNALLED_BUFFERS, OVERTAKES_READS, SWAPS_REPLY_DEPTHS);
            case BROADCOM -> Set.of(LOSES_SHARED_BUFFERS, BLAMES_OLDEST_REQUEST, RESIZES_LATE);
            case INTEL, CHELSIO, MARVELL -> iwarp ? Set.of(READ_TARGETS_NEED_REMOTE_WRITE) : Set.of();
            default -> Set.of();
        };
    }
}
