package io.verbflux.core.internal.jni;

/** The kernel's RDMA netlink interface, with the numbers of {@code rdma_netlink.h}. */
public final class NativeNetlink {
    public static final int CMD_GET = 1;
    public static final int CMD_RES_CM_ID_GET = 11;
    public static final int CMD_RES_CQ_GET = 12;
    public static final int CMD_RES_MR_GET = 13;
    public static final int CMD_RES_PD_GET = 14;
    public static final int CMD_RES_SRQ_GET = 23;

    public static final int ATTR_DEV_INDEX = 1;
    public static final int ATTR_DEV_NAME = 2;
    public static final int ATTR_RES_PID = 28;
    public static final int ATTR_RES_SRC_ADDR = 33;
    public static final int ATTR_RES_DST_ADDR = 34;
    public static final int ATTR_RES_CM_ID = 30;
    public static final int ATTR_RES_CM_IDN = 63;
    public static final int ATTR_RES_CQ = 35;
    public static final int ATTR_RES_CQN = 61;
    public static final int ATTR_RES_MR = 40;
    public static final int ATTR_RES_MRN = 62;
    public static final int ATTR_RES_PD = 46;
    public static final int ATTR_RES_PDN = 60;
    public static final int ATTR_RES_SRQ = 88;
    public static final int ATTR_RES_SRQN = 90;

    public static final int ENOBUFS = 105;

    static {
        NativeLibrary.load();
    }

    private NativeNetlink() {}

    /** Puts the attributes of all the replies into {@code out}, and returns their length. -1 names no device. */
    public static native int dump(int command, int deviceIndex, byte[] out);

    /** The calling thread, as the kernel names the creator of a resource. */
    public static native int threadId();
}
