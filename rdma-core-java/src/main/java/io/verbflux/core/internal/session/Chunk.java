package io.verbflux.core.internal.session;

import org.jspecify.annotations.Nullable;

/** Unpinned bytes: one frame's payload, or one message that is too long for a frame. */
final class Chunk {
    final byte[] bytes;

    /** The bytes from {@code start} to {@code end} are still to be sent or delivered. */
    int start;

    int end;

    /** Whether it holds all or part of a long message, and not length-prefixed short ones. */
    boolean fragmented;

    /** In a received first fragment, the length of the whole message. */
    int messageBytes;

    /** In an outbox, how many short messages it holds. */
    int messages;

    @Nullable
    Chunk next;

    Chunk(int capacityBytes) {
        bytes = new byte[capacityBytes];
    }

    Chunk reset(boolean fragmented) {
        this.fragmented = fragmented;
        start = 0;
        end = 0;
        messageBytes = 0;
        messages = 0;
        next = null;
        return this;
    }
}
