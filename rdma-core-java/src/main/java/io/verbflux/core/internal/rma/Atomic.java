package io.verbflux.core.internal.rma;

import java.util.function.LongConsumer;
import org.agrona.DirectBuffer;

/** A fetch-and-add or a compare-and-swap on one remote word. */
final class Atomic extends Transfer {
    /** The operands are the value to add or to compare with, and the value to swap in. */
    record Request(int opcode, long first, long second) {}

    private final RemoteRange word;
    private final Request request;
    private final LongConsumer onOldValue;

    Atomic(Transfers owner, RemoteRange word, Request request, LongConsumer onOldValue, Listener listener) {
        super(owner, listener);
        this.word = word;
        this.request = request;
        this.onOldValue = onOldValue;
    }

    @Override
    void prepare() {
        owner.transferResources().needBuffers(this);
    }

    @Override
    Step postNext(OutstandingRequests outstanding) {
        if (!outstanding.hasRoomWithBuffer()) {
            return Step.BLOCKED;
        }
        outstanding.postAtomic(this, request, word);
        return Step.FINISHED;
    }

    @Override
    void onLanded(DirectBuffer bytes) {
        onOldValue.accept(bytes.getLong(0));
    }

    @Override
    boolean isRead() {
        return false;
    }

    @Override
    RemoteRange range(int index) {
        return word;
    }

    @Override
    String describe() {
        return "an atomic on " + word;
    }
}
