package io.verbflux.core.internal.rma;

import io.verbflux.core.internal.eventloop.Loop;
import io.verbflux.core.internal.verbs.Slab;
import io.verbflux.core.internal.verbs.Slabs;
import io.verbflux.core.internal.verbs.queue.Domain;
import io.verbflux.core.internal.verbs.queue.Lease;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Fetches from the control thread what a connection's transfers need, when the first of them needs it. So a connection
 * that only sends messages pays nothing, and a shortage fails only the transfers that run into it. The loop calls.
 */
final class Supplies {
    private final Lease lease;
    private final Flight flight;
    private final Runnable wake;

    // These two belong to the control thread.
    private boolean slotsReserved;
    private volatile @Nullable Landing landing;

    Supplies(Lease lease, Flight flight, Runnable wake) {
        this.lease = lease;
        this.flight = flight;
        this.wake = wake;
    }

    void needSlots(Transfer asker) {
        if (!flight.hasSlots()) {
            onControl(asker, this::reserveSlots, () -> flight.setSlots(lease.transferSlots()));
        }
    }

    void needBuffers(Transfer asker) {
        needSlots(asker);
        if (!flight.hasLanding()) {
            onControl(asker, this::openLanding, () -> flight.setLanding(Objects.requireNonNull(landing)));
        }
    }

    /** Runs {@code work} there and {@code then} here, or fails the asker. On a connection that is ending, neither. */
    void onControl(Transfer asker, Runnable work, Runnable then) {
        lease.executeUnlessClosing(() -> report(attempt(asker, work, then)), () -> {});
    }

    private static Runnable attempt(Transfer asker, Runnable work, Runnable then) {
        try {
            work.run();
            return then;
        } catch (RuntimeException e) {
            return () -> asker.fail(e);
        }
    }

    private void report(Runnable outcome) {
        Loop loop = lease.domain().loop();
        loop.execute(() -> {
            outcome.run();
            wake.run();
        });
    }

    private void reserveSlots() {
        if (!slotsReserved) {
            lease.reserveCompletions(lease.transferSlots());
            slotsReserved = true;
        }
    }

    private void openLanding() {
        if (landing == null) {
            Domain domain = lease.domain();
            Slabs slabs = domain.facilities().slabs();
            Slab own = slabs.open(domain.pd(), Landing.OWN_BYTES);
            lease.hold(() -> slabs.close(own));
            landing = new Landing(own, domain.readBuffers());
        }
    }
}
