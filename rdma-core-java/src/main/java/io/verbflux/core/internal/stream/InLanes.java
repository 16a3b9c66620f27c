package io.verbflux.core.internal.stream;

import java.util.Arrays;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A session's receiving lanes together, as its ending sees them. Only the loop calls. */
final class InLanes {
    private final InLane[] lanes;

    InLanes(InLane[] lanes) {
        this.lanes = lanes;
    }

    /** The lane to {@code receive}. Any thread may call. */
    InLane own() {
        return lanes[0];
    }

    boolean hasSubscriber() {
        return Arrays.stream(lanes).anyMatch(InLane::hasSubscriber);
    }

    boolean isDraining() {
        return Arrays.stream(lanes).anyMatch(InLanes::holdsForSubscriber);
    }

    /** Any thread may call. */
    boolean hasInboxes() {
        return lanes.length > 1;
    }

    /** Whether an inbox's subscriber may yet answer one of the peer's messages, through the envelope's connection. */
    boolean mayInboxAnswer(boolean peerEnded) {
        return inboxes().anyMatch(lane -> peerEnded ? lane.isSubscriberBusy() : lane.hasSubscriber());
    }

    boolean isInboxDraining() {
        return inboxes().anyMatch(InLanes::holdsForSubscriber);
    }

    private Stream<InLane> inboxes() {
        return Arrays.stream(lanes).skip(1);
    }

    private static boolean holdsForSubscriber(InLane lane) {
        return !lane.isEmpty() && lane.hasSubscriber();
    }

    long deliveredMessages() {
        return Arrays.stream(lanes).mapToLong(InLane::deliveredMessages).sum();
    }

    boolean isMidMessage() {
        return Arrays.stream(lanes).anyMatch(InLane::isMidMessage);
    }

    long subscriberProgress() {
        return Arrays.stream(lanes).mapToLong(InLane::subscriberProgress).sum();
    }

    long arrivalProgress() {
        return Arrays.stream(lanes).mapToLong(InLane::arrivalProgress).sum();
    }

    void end(@Nullable Supplier<RuntimeException> failure) {
        for (InLane lane : lanes) {
            lane.end(failure == null ? null : failure.get());
        }
    }
}
