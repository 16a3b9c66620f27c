package io.verbflux.core.internal.protocol;

/** What the two ends tell each other besides messages. A control frame needs no window. */
public enum ControlFrame {
    /** The client's first frame. The body is its admission token. */
    HELLO(1),
    /** The server admits the client. The body is an {@link InboxTable}. */
    WELCOME(2),
    /** No more messages follow. A body says that the sender had not finished, and why. */
    END(3),
    /** The sender is ready to disconnect. A body is the text of a failure, or of a refusal. */
    CLOSE(4),
    /** Asks the peer to finish sending, and each time for a {@link #PROGRESS}. The body is one byte of flags. */
    SHUTDOWN(5),
    /** Messages were taken or transfers have advanced, since the last one. The body is one byte of flags. */
    PROGRESS(6),
    /** A server accepts no more calls. The body is the stream id of the last that it did, or 0, in 8 bytes. */
    LAST_CALL(7),
    /** The next bytes of a TLS handshake, which comes before the HELLO. */
    TLS(8),

    /** The sender is about to revoke grants. The body is their ids, in 8 bytes each. */
    REVOKE(9),

    /** The sender uses those grants no more. The body is as in a {@link #REVOKE}. */
    REVOKED(10);

    /** In a {@link #SHUTDOWN}: publishers that are still running are to be cut. */
    public static final int FLAG_GRACE_OVER = 1;

    /** In a {@link #SHUTDOWN}: the sender has no subscriber, and drops the messages that it gets. */
    public static final int FLAG_NOT_READING = 2;

    /** In a {@link #PROGRESS}: the sender has taken messages, and sends too, so it may be answering them. */
    public static final int FLAG_ANSWERING = 1;

    public static final int MAX_TOKEN_BYTES = 8192;
    public static final int MAX_TLS_BYTES = 32 << 10;
    public static final int MAX_GRANT_IDS = 512;

    /** How many ids may have been sent in a {@link #REVOKE}, and not yet have come back. */
    public static final int MAX_UNANSWERED_IDS = 4096;

    private final int code;

    ControlFrame(int code) {
        this.code = code;
    }

    public int code() {
        return code;
    }

    public int maxBodyBytes() {
        return switch (this) {
            case HELLO -> MAX_TOKEN_BYTES;
            case WELCOME -> InboxTable.MAX_BYTES;
            case END, CLOSE -> PeerText.MAX_BYTES;
            case SHUTDOWN, PROGRESS -> 1;
            case LAST_CALL -> Long.BYTES;
            case TLS -> MAX_TLS_BYTES;
            case REVOKE, REVOKED -> MAX_GRANT_IDS * Long.BYTES;
        };
    }

    public static ControlFrame of(int code) {
        for (ControlFrame controlFrame : values()) {
            if (controlFrame.code == code) {
                return controlFrame;
            }
        }
        throw new ProtocolViolation("a control frame with the unknown code " + code);
    }
}
