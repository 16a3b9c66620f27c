package io.verbflux.perf.internal.operator.soak;

import java.nio.ByteBuffer;

/** Checks that one stream's {@link Payload}s are intact, in order and complete. One thread at a time may call. */
final class Verifier {
    private final String noun;
    private final long stream;
    private long next;
    private boolean ended;

    Verifier(String noun, long stream, long first) {
        this.noun = noun;
        this.stream = stream;
        this.next = first;
    }

    void check(ByteBuffer payload) {
        int length = payload.limit();
        if (length < Payload.MIN_BYTES || payload.getInt(0) != Payload.checksum(payload)) {
            throw corruption("has a wrong checksum over its " + length + " bytes");
        }
        if (payload.getLong(Payload.STREAM_OFFSET) != stream) {
            throw corruption("belongs to another stream");
        }
        long sequence = payload.getLong(Payload.SEQUENCE_OFFSET);
        if (sequence != next) {
            throw corruption("was due, but " + sequence + " came: the order is wrong");
        }
        ended = payload.get(Payload.LAST_OFFSET) != 0;
        next++;
    }

    /** Whether the sender's last one has come. */
    boolean hasEnded() {
        return ended;
    }

    /** Call this when the stream completes. */
    void checkEnded() {
        if (!ended) {
            throw corruption("was due, but the stream completed");
        }
    }

    private IllegalStateException corruption(String what) {
        return new IllegalStateException("corruption: " + noun + " " + next + " " + what);
    }
}
