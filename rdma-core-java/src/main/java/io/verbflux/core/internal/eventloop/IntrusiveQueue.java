package io.verbflux.core.internal.eventloop;

import org.jspecify.annotations.Nullable;

/** A queue that is linked through its elements, so that a full heap cannot make it lose one. One thread calls. */
final class IntrusiveQueue<T extends IntrusiveQueue.Node<T>> {
    abstract static class Node<T> {
        @Nullable
        T next;
    }

    private @Nullable T first;
    private @Nullable T last;

    boolean isEmpty() {
        return first == null;
    }

    /** The element must be in no queue. */
    void add(T element) {
        if (last == null) {
            first = element;
        } else {
            last.next = element;
        }
        last = element;
    }

    @Nullable
    T poll() {
        T element = first;
        if (element != null) {
            first = element.next;
            element.next = null;
            if (first == null) {
                last = null;
            }
        }
        return element;
    }
}
