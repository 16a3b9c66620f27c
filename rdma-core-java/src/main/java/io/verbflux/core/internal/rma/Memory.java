package io.verbflux.core.internal.rma;

import io.verbflux.core.internal.eventloop.Control;
import io.verbflux.core.internal.eventloop.RuntimeThread;
import io.verbflux.core.internal.verbs.cm.Facilities;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The life of what a region and its slices share. Closing ends the grants at once. The registrations go after the last
 * transfer, and the bytes after them. Any thread may call, unless a method says otherwise.
 *
 * <p>The runtime learns of it with its first registration. Until then it can simply be collected.
 */
final class Memory implements Control.Activity {
    private final Backing backing;
    private final long address;
    private final Facilities facilities;
    private final BooleanSupplier runtimeIsClosed;
    private final Pins pins;
    private final CompletableFuture<@Nullable Void> released = new CompletableFuture<>();
    private final CompletableFuture<@Nullable Void> grantsEnded = new CompletableFuture<>();
    private volatile boolean closed;

    /** Belongs to the control thread. */
    private final Set<Permit> permits = new LinkedHashSet<>();

    // Guarded by this.
    private @Nullable Use firstUse;
    private boolean enlisted;
    private boolean releasing;

    Memory(Backing backing, Facilities facilities, BooleanSupplier runtimeIsClosed) {
        this.backing = backing;
        this.address = backing.address();
        this.facilities = facilities;
        this.runtimeIsClosed = runtimeIsClosed;
        this.pins = new Pins(backing, facilities);
    }

    long address() {
        return address;
    }

    boolean isReadOnly() {
        return backing.isReadOnly();
    }

    boolean belongsTo(Facilities runtime) {
        return facilities.control() == runtime.control();
    }

    Pins pins() {
        return pins;
    }

    void checkOpen() {
        if (closed || runtimeIsClosed.getAsBoolean()) {
            throw closedError();
        }
    }

    IllegalStateException closedError() {
        return new IllegalStateException("the region of " + backing.size() + " bytes is closed"
                + (runtimeIsClosed.getAsBoolean() ? ", as is its runtime" : "")
                + ". Keep it open until its transfers and grants are done.");
    }

    synchronized ByteBuffer view(long offset, int length) {
        checkOpen();
        return backing.view(offset, length);
    }

    synchronized Use beginUse(long offset, long length) {
        checkOpen();
        Use use = new Use(this, offset, length);
        use.next = firstUse;
        if (firstUse != null) {
            firstUse.previous = use;
        }
        firstUse = use;
        return use;
    }

    void endUse(Use use) {
        CompletableFuture<@Nullable Void> ended;
        boolean wasLast;
        synchronized (this) {
            if (use.previous == null) {
                firstUse = use.next;
            } else {
                use.previous.next = use.next;
            }
            if (use.next != null) {
                use.next.previous = use.previous;
            }
            use.previous = null;
            use.next = null;
            ended = use.ended;
            wasLast = closed && firstUse == null;
        }
        if (wasLast) {
            advanceClose();
        }
        if (ended != null) {
            ended.complete(null);
        }
    }

    synchronized CompletableFuture<Void> whenIdle(long offset, long length) {
        if (closed) {
            return CompletableFuture.allOf(released);
        }
        List<CompletableFuture<?>> ends = new ArrayList<>();
        for (Use use = firstUse; use != null; use = use.next) {
            if (use.overlaps(offset, length)) {
                if (use.ended == null) {
                    use.ended = new CompletableFuture<>();
                }
                ends.add(use.ended);
            }
        }
        return CompletableFuture.allOf(ends.toArray(CompletableFuture<?>[]::new));
    }

    /** The control thread calls, before it registers any of the memory. Throws if the region is closed. */
    synchronized void enlist() {
        checkOpen();
        if (!enlisted) {
            enlisted = true;
            facilities.control().begin(this);
        }
    }

    /** Only the control thread calls. */
    void add(Permit permit) {
        permits.add(permit);
    }

    /** Only the control thread calls. */
    void remove(Permit permit) {
        permits.remove(permit);
        if (closed && permits.isEmpty()) {
            advanceClose();
        }
    }

    void close() {
        abort();
        // The control thread runs no user code and waits for no peer, so this is short.
        if (RuntimeThread.mayWait()) {
            grantsEnded.join();
        }
    }

    @Override
    public void abort() {
        closed = true;
        advanceClose();
    }

    @Override
    public void abandon() {
        grantsEnded.complete(null);
        facilities.signal(() -> released.complete(null));
    }

    private void advanceClose() {
        boolean registered;
        synchronized (this) {
            registered = enlisted;
        }
        if (registered) {
            facilities.control().execute(this::takeDown);
            return;
        }
        grantsEnded.complete(null);
        if (claimRelease()) {
            backing.release();
            released.complete(null);
        }
    }

    private void takeDown() {
        try {
            List.copyOf(permits).forEach(permit -> permit.end(this::closedError));
            if (permits.isEmpty() && claimRelease()) {
                if (pins.close()) {
                    backing.release();
                }
                facilities.signal(() -> released.complete(null));
                facilities.control().end(this);
            }
        } finally {
            grantsEnded.complete(null);
        }
    }

    /** True once, when no transfer is left. */
    private synchronized boolean claimRelease() {
        if (releasing || firstUse != null) {
            return false;
        }
        releasing = true;
        return true;
    }
}
