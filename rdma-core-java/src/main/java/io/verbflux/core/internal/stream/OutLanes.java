package io.verbflux.core.internal.stream;

import java.util.List;
import java.util.function.Supplier;

/** A session's sending lanes together, as its ending sees them. Only the loop calls, unless a method says otherwise. */
final class OutLanes {
    private final List<OutLane> lanes;

    OutLanes(OutLane[] lanes) {
        this.lanes = List.of(lanes);
    }

    /** The lane to the peer's {@code receive}. */
    OutLane own() {
        return lanes.get(0);
    }

    /** Any thread may call. */
    void beginClosing(Supplier<RuntimeException> reason) {
        lanes.forEach(lane -> lane.beginClosing(reason));
    }

    /** Any thread may call. */
    void seal(Supplier<RuntimeException> reason) {
        lanes.forEach(lane -> lane.seal(reason));
    }

    /** Seals them unless a send is running, and returns whether it did. They must be closing. */
    boolean trySeal() {
        boolean idle = !hasSends();
        if (idle) {
            lanes.forEach(OutLane::seal);
        }
        return idle;
    }

    /** Returns whether any publisher was still going. They must be sealed. */
    boolean cutPublishers() {
        boolean cut = false;
        for (OutLane lane : lanes) {
            cut |= lane.cutPublishers();
        }
        return cut;
    }

    /** See {@link OutLane#abandon}. */
    boolean abandon(Supplier<RuntimeException> reason, boolean postedToo) {
        boolean told = false;
        for (OutLane lane : lanes) {
            told |= lane.abandon(reason, postedToo);
        }
        return told;
    }

    boolean hasSends() {
        return lanes.stream().anyMatch(OutLane::hasSends);
    }

    boolean hasBacklog() {
        return lanes.stream().anyMatch(OutLane::hasBacklog);
    }

    boolean isDelivered() {
        return lanes.stream().allMatch(OutLane::isDelivered);
    }

    boolean isUnfinished() {
        return lanes.stream().anyMatch(OutLane::isUnfinished);
    }

    /** Any thread may call. */
    void markFinished() {
        lanes.forEach(OutLane::markFinished);
    }

    long framedBytes() {
        return lanes.stream().mapToLong(OutLane::framedBytes).sum();
    }
}
