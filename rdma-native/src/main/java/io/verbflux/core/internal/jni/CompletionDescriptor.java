package io.verbflux.core.internal.jni;

/**
 * A completion, as the polling core writes it after Agrona's record header. Native byte order.
 *
 * <pre>
 *   0 | wr_id                     |
 *   8 | status      | length      |
 *  16 | qp_num      | vendor_err  |
 *  24 | a datagram's sender: the  |
 *     | last 16 bytes of a {@link SenderDescriptor}
 *  40 | 16 unused bytes           |
 * </pre>
 */
public final class CompletionDescriptor {
    /** With Agrona's header. */
    public static final int RECORD_BYTES = 64;

    public static final int ID_OFFSET = 0;
    public static final int STATUS_OFFSET = 8;
    public static final int LENGTH_OFFSET = 12;
    public static final int QP_NUMBER_OFFSET = 16;
    public static final int SENDER_OFFSET = 24;

    public static final int STATUS_SUCCESS = 0;
    public static final int STATUS_LOCAL_LENGTH_ERROR = 1;
    public static final int STATUS_LOCAL_OPERATION_ERROR = 2;
    public static final int STATUS_LOCAL_PROTECTION_ERROR = 4;
    public static final int STATUS_FLUSHED = 5;

    /** A device gives it to a WRITE with immediate data that it refuses, and the polling core to all others. */
    public static final int STATUS_LOCAL_ACCESS_ERROR = 8;

    public static final int STATUS_REMOTE_INVALID_REQUEST = 9;
    public static final int STATUS_REMOTE_ACCESS_ERROR = 10;
    public static final int STATUS_REMOTE_OPERATION_ERROR = 11;
    public static final int STATUS_RETRIES_EXCEEDED = 12;
    public static final int STATUS_RNR_RETRIES_EXCEEDED = 13;

    private CompletionDescriptor() {}
}
