package io.verbflux.core.internal.protocol;

/**
 * One connection's {@link ConnectionState}, which all its parts share. Any thread may call.
 *
 * <p>The state only moves forward, and may skip states. Which ones it passed through is kept, as it matters to the
 * end: whether the client was admitted, and whether anyone began to close. An event can come late, as when a WELCOME
 * had landed before the link failed. It is then recorded, and the state stays.
 */
public final class Lifecycle {
    private static final ConnectionState[] STATES = ConnectionState.values();

    /** One bit for each state. The highest is the present one. */
    private volatile int reached;

    public Lifecycle(ConnectionState first) {
        reached = bit(first);
    }

    public ConnectionState state() {
        return STATES[Integer.SIZE - 1 - Integer.numberOfLeadingZeros(reached)];
    }

    /** Whether it is or has been in that very state. */
    public boolean hasReached(ConnectionState state) {
        return (reached & bit(state)) != 0;
    }

    /** Whether either end has begun to close it, or the session has seen its last completion. */
    public boolean isClosingOrDrained() {
        return hasReached(ConnectionState.CLOSING) || hasReached(ConnectionState.DRAINED);
    }

    /** Moves on to that state, or only records it if it is not ahead of the present one. */
    public synchronized void reach(ConnectionState next) {
        assert next.compareTo(state()) <= 0 || state().mayMoveTo(next) : "from " + state() + " to " + next;
        skipTo(next);
    }

    /** As {@link #reach}, for a failed runtime, which may have lost the steps before it. */
    @SuppressWarnings("NonAtomicVolatileUpdate") // under the lock
    public synchronized void skipTo(ConnectionState next) {
        reached |= bit(next);
    }

    @SuppressWarnings("EnumOrdinal") // the order of the states is their meaning
    private static int bit(ConnectionState state) {
        return 1 << state.ordinal();
    }
}
