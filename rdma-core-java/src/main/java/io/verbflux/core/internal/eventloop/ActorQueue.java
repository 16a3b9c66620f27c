package io.verbflux.core.internal.eventloop;

import org.jspecify.annotations.Nullable;

/** A queue that is linked through its actors, so that a full heap cannot make it lose one. One thread calls. */
final class ActorQueue {
    private @Nullable Actor first;
    private @Nullable Actor last;

    boolean isEmpty() {
        return first == null;
    }

    /** The actor must be in no queue. */
    void add(Actor actor) {
        if (last == null) {
            first = actor;
        } else {
            last.next = actor;
        }
        last = actor;
    }

    @Nullable
    Actor poll() {
        Actor actor = first;
        if (actor != null) {
            first = actor.next;
            actor.next = null;
            if (first == null) {
                last = null;
            }
        }
        return actor;
    }
}
