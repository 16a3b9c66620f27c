package io.verbflux.core.internal.wire;

/**
 * The credits that a receiver gives at the start and never takes back.
 *
 * @param link buffers in the connection's own receive queue
 * @param inboxLink buffers in each inbox's receive queue, on XRC
 * @param window buffers' worth of messages in each lane
 */
public record Floors(int link, int inboxLink, int window) {
    /**
     * Two let a request and its reply alternate without waiting for a grant. The link has one more, so that a reply can
     * go out before the request's buffer is posted again.
     */
    public static final Floors DEFAULT = new Floors(3, 1, 2);

    /** On XRC, a server's inboxes carry the load, so they get most of about five buffers for each peer. */
    public static Floors of(Offer.Kind kind, int inboxes) {
        return kind == Offer.Kind.RC || inboxes == 0 ? DEFAULT : new Floors(1, Math.max(1, 4 / inboxes), DEFAULT.window);
    }

    public int ofLink(int index) {
        return index == 0 ? link : inboxLink;
    }
}
