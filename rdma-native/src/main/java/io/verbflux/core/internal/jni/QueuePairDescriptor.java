package io.verbflux.core.internal.jni;

/** The types of queue pair, and positions in the result of {@link NativeVerbs#queryQp}. */
public final class QueuePairDescriptor {
    public static final int TYPE_RC = 2;
    public static final int TYPE_XRC_SEND = 9;
    public static final int TYPE_XRC_RECEIVE = 10;

    public static final int NUMBER = 0;
    public static final int MAX_RD_ATOMIC = 1;
    public static final int MAX_DEST_RD_ATOMIC = 2;
    public static final int FIELDS = 3;

    private QueuePairDescriptor() {}
}
