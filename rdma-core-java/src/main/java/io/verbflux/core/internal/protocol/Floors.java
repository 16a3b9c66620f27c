package io.verbflux.core.internal.protocol;

/**
 * The credits that a receiver gives at the start and never takes back.
 *
 * @param queue buffers in the connection's own receive queue
 * @param inboxQueue buffers in each inbox's receive queue, on XRC
 * @param window buffers' worth of messages in each stream
 */
public record Floors(int queue, int inboxQueue, int window) {
    /**
     * Two let a request and its reply alternate without waiting for a grant. The receive credits are one more, so that
     * a reply can go out before the request's buffer is posted again.
     */
    public static final Floors DEFAULT = new Floors(3, 1, 2);

    /** The frames that a whole batch of 64-byte messages fills. */
    public static final int BATCH_FRAMES = 5;

    /**
     * With many connections, each peer has only its floor. So a server with inboxes gives enough for a batch, which on
     * XRC the inboxes divide.
     */
    public static Floors of(ConnectParams.Kind kind, int inboxes) {
        if (inboxes == 0) {
            return DEFAULT;
        }
        return kind == ConnectParams.Kind.RC
                ? new Floors(BATCH_FRAMES, 1, DEFAULT.window)
                : new Floors(1, Math.max(1, (BATCH_FRAMES - 1) / inboxes), DEFAULT.window);
    }

    public int ofQueue(int index) {
        return index == 0 ? queue : inboxQueue;
    }
}
