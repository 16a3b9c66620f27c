package io.verbflux.core.internal.rma;

import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/**
 * Says which of a connection's transfers posts next. A WRITE or an atomic comes after all before it, and before all
 * after it. The READs between two of those take turns: a READ that has posted a turn's worth goes among the long ones,
 * and those get half of the bytes while new ones wait. So short READs keep their order, and wait for no long one. Only
 * the loop calls.
 */
final class TransferQueue {
    private static final int TURN_BYTES = 1 << 20;

    /** Each pump asks them all again. */
    private static final int MAX_WAITING = 16;

    private final ArrayDeque<Transfer> newReads = new ArrayDeque<>(1);
    private final ArrayDeque<Transfer> longReads = new ArrayDeque<>(0);
    private final ArrayDeque<Transfer> waitingReads = new ArrayDeque<>(0);

    /** The first WRITE or atomic, and all that came after it. */
    private final ArrayDeque<Transfer> inOrder = new ArrayDeque<>(0);

    /** Where the last {@link #next} came from. */
    private ArrayDeque<Transfer> current = newReads;

    /** By how much the new READs are ahead of the long ones, while both wait. */
    private long leadBytes;

    private int size;

    boolean isEmpty() {
        return size == 0;
    }

    void add(Transfer transfer) {
        size++;
        transfer.turnBytes = 0;
        (transfer.isRead() && inOrder.isEmpty() ? newReads : inOrder).add(transfer);
    }

    /** Null if all wait. The methods below are about this transfer. */
    @Nullable
    Transfer next() {
        boolean takesNew = !newReads.isEmpty() && waitingReads.size() < MAX_WAITING;
        if (!takesNew || longReads.isEmpty()) {
            leadBytes = 0;
        }
        if (takesNew && leadBytes <= 0) {
            current = newReads;
        } else if (!longReads.isEmpty()) {
            current = longReads;
        } else if (waitingReads.isEmpty()) {
            current = inOrder;
        } else {
            return null;
        }
        return current.peek();
    }

    /** It has posted that much, which comes before {@link #remove} or {@link #goOn}. */
    void charge(long cost) {
        current.element().turnBytes += cost;
        leadBytes += current == newReads ? cost : -cost;
    }

    /** It has more to post. */
    void goOn() {
        if (current != inOrder && current.element().turnBytes >= TURN_BYTES) {
            current.element().turnBytes = 0;
            longReads.add(current.remove());
        }
    }

    /** Lets other READs pass it until {@link #retryWaiting}. Returns false if it must keep its place. */
    boolean setAside() {
        return current != inOrder && waitingReads.add(current.remove());
    }

    void retryWaiting() {
        for (Transfer last; (last = waitingReads.pollLast()) != null; ) {
            newReads.addFirst(last);
        }
    }

    void remove() {
        size--;
        current.remove();
        while (current == inOrder && !inOrder.isEmpty() && inOrder.element().isRead()) {
            newReads.add(inOrder.remove());
        }
    }
}
