package io.verbflux.core.internal.jni;

/**
 * An event of the connection manager. Native byte order.
 *
 * <pre>
 *   0 | type                                | status   |
 *   8 | id handle                                      |
 *  16 | listener handle                                |
 *  24 | depth | resources | private length  | unused   |
 *  32 | 256 bytes of private data                      |
 * 288 | a {@link DestinationDescriptor}, for datagrams |
 * </pre>
 */
public final class CmEventDescriptor {
    public static final int BYTES = 288 + DestinationDescriptor.BYTES;

    public static final int TYPE_OFFSET = 0;
    public static final int STATUS_OFFSET = 4;
    public static final int ID_OFFSET = 8;
    public static final int LISTENER_OFFSET = 16;
    public static final int DEPTH_OFFSET = 24;
    public static final int RESOURCES_OFFSET = 25;
    public static final int PRIVATE_LENGTH_OFFSET = 26;
    public static final int PRIVATE_DATA_OFFSET = 32;
    public static final int DESTINATION_OFFSET = 288;

    private CmEventDescriptor() {}
}
