package io.verbflux.core.internal.jni;

import org.jspecify.annotations.Nullable;

/** The connection manager; {@code core/cm.h} documents it. */
public final class NativeCm {
    public static final int PORT_SPACE_TCP = 0x0106;

    public static final int OPTION_TOS = 0;
    public static final int OPTION_ADDRESS_FAMILY_ONLY = 2;
    public static final int OPTION_ACK_TIMEOUT = 3;

    public static final int WIRE_SHARED_MEMORY = 1;
    public static final int WIRE_TCP = 2;

    static {
        NativeLibrary.load();
    }

    private NativeCm() {}

    public static native long createChannel(int provider);

    public static native int channelFd(long channel);

    public static native int nextEvent(long channel, byte[] event);

    public static native int destroyChannel(long channel);

    public static native long createId(long channel, int portSpace);

    public static native int setOption(long id, int name, int value);

    public static native int bind(long id, byte[] address);

    public static native int listen(long id, int backlog);

    public static native int resolveAddress(long id, byte @Nullable [] source, byte[] target, int timeoutMs);

    public static native int resolveRoute(long id, int timeoutMs);

    /** Calls {@code rdma_accept} or {@code rdma_connect}. */
    public static native int establish(
            long id, boolean accept, int initiatorDepth, int responderResources, int rnrRetries, byte[] privateData);

    public static native int reject(long id, byte[] privateData);

    public static native int disconnect(long id);

    public static native int address(long id, boolean remote, byte[] address);

    public static native long device(long id);

    /** The position of the connection's wire in {@code enum vf_wire}. */
    public static native int wire(long id);

    public static native int destroyId(long id);
}
