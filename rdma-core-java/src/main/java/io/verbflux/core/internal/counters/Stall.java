package io.verbflux.core.internal.counters;

import java.util.List;

/** What a connection waits for. The codes are part of the file format. */
public enum Stall {
    /** Messages wait for window. */
    PEER_SUBSCRIBER(0),
    /** Messages wait for a receive credit. */
    PEER_LOOP(1),
    /** Messages wait for a send-queue slot or a send buffer. */
    DEVICE(2),
    /** Received messages wait for demand. */
    LOCAL_SUBSCRIBER(3),
    /** A long message waits for room in {@code maxBufferedBytes}. */
    LOCAL_MEMORY(4),
    /** Transfers wait behind as many READs and atomics as may be in flight. */
    READ_DEPTH(5);

    public static final List<Stall> ALL = List.of(values());

    private static final int FIRST_SLOT = 16;

    private final int code;

    Stall(int code) {
        this.code = code;
    }

    public int bit() {
        return 1 << code;
    }

    /** Where the nanoseconds spent waiting are, among the {@link Counter#SLOTS}. */
    public int slot() {
        return FIRST_SLOT + code;
    }
}
