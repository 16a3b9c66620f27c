package io.verbflux.core.internal.jni;

import org.agrona.concurrent.ringbuffer.RingBufferDescriptor;

/**
 * The memory that a loop shares with the polling core, and the result of a turn.
 *
 * <pre>
 *  +--------------------------------------+
 *  | state (int32), alone in 128 bytes    |
 *  | 256 receive commands                 |
 *  | 256 send commands                    |
 *  | the ring of completions, and trailer |
 *  +--------------------------------------+
 * </pre>
 */
public final class TurnDescriptor {
    public static final int MAX_COMMANDS = 256;

    public static final int STATE_OFFSET = 0;
    public static final int RECEIVES_OFFSET = 128;
    public static final int SENDS_OFFSET = RECEIVES_OFFSET + MAX_COMMANDS * CommandDescriptor.BYTES;
    public static final int RING_OFFSET = SENDS_OFFSET + MAX_COMMANDS * CommandDescriptor.BYTES;
    public static final int RING_BYTES = 16384 + RingBufferDescriptor.TRAILER_LENGTH;
    public static final int AREA_BYTES = RING_OFFSET + RING_BYTES;

    public static final int STATE_AWAKE = 0;
    public static final int STATE_WOKEN = 1;
    public static final int STATE_SLEEPING = 2;

    public static final int RESULT_COMPLETIONS = 1;
    public static final int RESULT_DRAINED = 2;
    public static final int RESULT_POST_FAILED = 4;

    /** The most that one turn takes from one completion queue. */
    public static final int POLL_BATCH = 64;

    private TurnDescriptor() {}
}
