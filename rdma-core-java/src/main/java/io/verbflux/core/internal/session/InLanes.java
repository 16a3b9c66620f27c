package io.verbflux.core.internal.session;

import java.util.Arrays;
import java.util.function.Supplier;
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
        return Arrays.stream(lanes).anyMatch(lane -> !lane.isEmpty() && lane.hasSubscriber());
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
