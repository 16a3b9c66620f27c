package io.verbflux.core.internal.protocol;

/**
 * The life cycle of a connection. {@link Lifecycle} holds it.
 *
 * <pre>{@code
 *   CONNECTING ---------------------------------------+
 *       v                                             |
 *   HANDSHAKING --+--------------+                    |
 *       v         | raw          |                    |
 *   ADMITTING ----|--------------+ refused,           | the connection
 *       v         |              | lost or            | manager's
 *   OPEN <--------+              | disposed           | handshake failed
 *       +------------------------+                    |
 *       v                        |                    |
 *   CLOSING <--------------------+                    |
 *       v                        |                    |
 *   DISCONNECTING <--------------+                    |
 *       v                                             |
 *   DRAINED                                           |
 *       v                                             |
 *   DISPOSED <----------------------------------------+
 *       v
 *   RELEASED
 * }</pre>
 */
public enum ConnectionState {
    /** The control thread creates the queue pairs and negotiates. There is no session yet. */
    CONNECTING,
    /** The parameters are settled, and the loop has a session, or is about to create it. */
    HANDSHAKING,
    /** The client has sent HELLO, and waits for the server's {@code admit}. */
    ADMITTING,
    /** The client is admitted, and messages flow. */
    OPEN,
    /** Either end has begun to close it. Sends and transfers that are running may finish. */
    CLOSING,
    /** Nothing more is sent. Frames that have already landed are still taken. */
    DISCONNECTING,
    /** Every completion has been seen. Subscribers get the messages that wait, and then the end. */
    DRAINED,
    /** Its verbs objects are gone. Unread messages still count against the budget. */
    DISPOSED,
    /** It no longer counts against the runtime's budget or the server's limit. */
    RELEASED;

    boolean mayMoveTo(ConnectionState next) {
        return switch (this) {
            case CONNECTING -> next == HANDSHAKING || next == DISPOSED;
            case HANDSHAKING -> next == ADMITTING || next == OPEN || next == CLOSING || next == DISCONNECTING;
            case ADMITTING -> next == OPEN || next == CLOSING || next == DISCONNECTING;
            case OPEN -> next == CLOSING || next == DISCONNECTING;
            case CLOSING -> next == DISCONNECTING;
            case DISCONNECTING -> next == DRAINED;
            case DRAINED -> next == DISPOSED;
            case DISPOSED -> next == RELEASED;
            case RELEASED -> false;
        };
    }
}
