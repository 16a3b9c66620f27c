package io.verbflux.core.internal.rma;

import io.verbflux.core.internal.verbs.Registration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Moves bytes between remote ranges and registered memory, with no buffer between. */
final class DirectTransfer extends Transfer {
    private final boolean reading;
    private final Segments segments;

    private boolean isRegistered;
    private int segment;
    private long remoteAddress;
    private long doneInSegment;

    /** That of the last request. */
    private @Nullable RegionReference local;

    private @Nullable Registration registration;

    DirectTransfer(Transfers owner, boolean reading, Segments segments, Listener listener) {
        super(owner, listener);
        this.reading = reading;
        this.segments = segments;
    }

    @Override
    void prepare() {
        if (segments.count() == 0) {
            return;
        }
        owner.transferResources().needSlots(this);
        List<Memory> unregistered = null;
        for (int i = 0; i < segments.references(); i++) {
            Memory memory = segments.reference(i).memory();
            if (memory.registrations().whole(owner.pd()) == null) {
                unregistered = unregistered == null ? new ArrayList<>() : unregistered;
                unregistered.add(memory);
            }
        }
        if (unregistered == null) {
            isRegistered = true;
        } else {
            register(unregistered);
        }
    }

    private void register(List<Memory> memories) {
        owner.transferResources()
                .onControl(
                        this, () -> memories.forEach(memory -> memory.register(owner.pd())), () -> isRegistered = true);
    }

    @Override
    Step postNext(OutstandingRequests outstanding) {
        int count = segments.count();
        if (count == 0) {
            return Step.FINISHED;
        }
        boolean confirming = segment == count;
        int at = confirming ? count - 1 : segment;
        RegionReference reference = segments.reference(segments.referenceOf(at));
        reference.memory().checkOpen();
        if (!isRegistered) {
            return Step.WAITING;
        } else if (!outstanding.hasRoom(reading || confirming)) {
            return Step.BLOCKED;
        }
        if (registration == null || reference != local) {
            local = reference;
            registration =
                    Objects.requireNonNull(reference.memory().registrations().whole(owner.pd()));
        }
        long address = segments.localAddress(at) + doneInSegment;
        int rkey = segments.rkey(at);
        if (confirming) {
            outstanding.postUnboundRead(this, address, registration.lkey(), remoteAddress, rkey, 0);
            return Step.FINISHED;
        }
        if (doneInSegment == 0) {
            remoteAddress = segments.remoteAddress(at);
        }
        long leftBytes = segments.bytes(at) - doneInSegment;
        int length = (int) Math.min(leftBytes, outstanding.maxRequestBytes());
        if (at == count - 1 && length == leftBytes) {
            for (int i = 0; i < segments.references(); i++) {
                segments.reference(i).memory().checkOpen();
            }
        }
        outstanding.postDirect(this, reading, address, registration, remoteAddress + doneInSegment, rkey, length);
        doneInSegment += length;
        if (length == leftBytes) {
            doneInSegment = 0;
            segment++;
            segment += segment < count ? outstanding.repeatFor(segments, segment) : 0;
        }
        return segment == count && !needsConfirming(outstanding) ? Step.FINISHED : Step.POSTED;
    }

    /** On iWARP, a WRITE completes before the peer has placed or refused it. An empty READ behind it does not. */
    private boolean needsConfirming(OutstandingRequests outstanding) {
        return !reading && owner.pd().device().isIwarp() && outstanding.allowsReads();
    }

    @Override
    void release() {
        segments.release();
    }

    @Override
    boolean isRead() {
        return reading;
    }

    @Override
    int ranges() {
        return segments.count();
    }

    @Override
    RemoteRange range(int index) {
        return segments.remote(index);
    }

    @Override
    String describe() {
        return (reading ? "a READ of " : "a WRITE to ") + segments.describe();
    }
}
