package io.verbflux.core.internal.jni;

/**
 * Where datagrams for a port or a group go, as the connection manager reports it. Native byte order.
 *
 * <pre>
 *   0 | struct ibv_ah_attr, 32 bytes  |
 *  32 | queue pair number | Q_Key     |
 *  40 | the id of a group's join      |
 * </pre>
 */
public final class DestinationDescriptor {
    public static final int BYTES = 48;

    public static final int QP_NUMBER_OFFSET = 32;
    public static final int QUEUE_KEY_OFFSET = 36;
    public static final int JOIN_CONTEXT_OFFSET = 40;

    private DestinationDescriptor() {}
}
