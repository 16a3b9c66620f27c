package io.verbflux.core.internal.wire;

/** What the two ends tell each other besides messages. A signal needs no window. */
public enum Signal {
    /** The client's first word. The body is its token. */
    HELLO(1),
    /** The server admits the client. The body is a {@link Directory}. */
    WELCOME(2),
    /** No more messages follow. */
    END(3),
    /** No more messages follow, and none are wanted. A body is the text of a failure, or of a refusal. */
    CLOSE(4);

    public static final int MAX_TOKEN_BYTES = 8192;

    private final int code;

    Signal(int code) {
        this.code = code;
    }

    public int code() {
        return code;
    }

    public int maxBodyBytes() {
        return switch (this) {
            case HELLO -> MAX_TOKEN_BYTES;
            case WELCOME -> Directory.MAX_BYTES;
            case END -> 0;
            case CLOSE -> PeerText.MAX_BYTES;
        };
    }

    public static Signal of(int code) {
        for (Signal signal : values()) {
            if (signal.code == code) {
                return signal;
            }
        }
        throw new ProtocolViolation("a signal with the unknown code " + code);
    }
}
