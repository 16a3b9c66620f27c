package io.verbflux.core.internal.rma;

import io.verbflux.core.internal.eventloop.Control;
import io.verbflux.core.internal.eventloop.RuntimeThread;
import io.verbflux.core.internal.verbs.Pd;
import io.verbflux.core.internal.verbs.cm.RuntimeContext;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The bytes, registrations and grants that a region and its slices share. Closing ends the grants at once. The
 * registrations go after the last transfer, and the bytes after them. Any thread may call, unless a method says
 * otherwise.
 *
 * <p>The runtime learns of it with its first registration. Until then it can simply be collected.
 */
final class Memory implements Control.Activity {
    private final Backing backing;
    private final long address;
    private final RuntimeContext context;
    private final BooleanSupplier runtimeIsClosed;
    private final RegionRegistrations registrations;
    private final CompletableFuture<@Nullable Void> released = new CompletableFuture<>();
    private final CompletableFuture<@Nullable Void> grantsEnded = new CompletableFuture<>();
    private volatile boolean closed;

    /** Belongs to the control thread. */
    private final Set<MemoryGrant> grants = new LinkedHashSet<>();

    // Guarded by this.
    private @Nullable RegionReference firstReference;
    private boolean enlisted;
    private boolean releasing;

    Memory(Backing backing, RuntimeContext context, BooleanSupplier runtimeIsClosed) {
        this.backing = backing;
        this.address = backing.address();
        this.context = context;
        this.runtimeIsClosed = runtimeIsClosed;
        this.registrations = new RegionRegistrations(backing, context);
    }

    long address() {
        return address;
    }

    boolean isReadOnly() {
        return backing.isReadOnly();
    }

    boolean belongsTo(RuntimeContext runtime) {
        return context.control() == runtime.control();
    }

    RegionRegistrations registrations() {
        return registrations;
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

    synchronized void retain(RegionReference reference, long offset, long length) {
        checkOpen();
        reference.offset = offset;
        reference.length = length;
        reference.next = firstReference;
        if (firstReference != null) {
            firstReference.previous = reference;
        }
        firstReference = reference;
    }

    void release(RegionReference reference) {
        CompletableFuture<@Nullable Void> ended;
        boolean wasLast;
        synchronized (this) {
            if (reference.previous == null) {
                firstReference = reference.next;
            } else {
                reference.previous.next = reference.next;
            }
            if (reference.next != null) {
                reference.next.previous = reference.previous;
            }
            reference.previous = null;
            reference.next = null;
            ended = reference.ended;
            reference.ended = null;
            wasLast = closed && firstReference == null;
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
        for (RegionReference reference = firstReference; reference != null; reference = reference.next) {
            if (reference.overlaps(offset, length)) {
                if (reference.ended == null) {
                    reference.ended = new CompletableFuture<>();
                }
                ends.add(reference.ended);
            }
        }
        return CompletableFuture.allOf(ends.toArray(CompletableFuture<?>[]::new));
    }

    /** The control thread calls, before it registers any of the memory. Throws if the region is closed. */
    synchronized void enlist() {
        assert context.control().inControlThread();
        checkOpen();
        if (!enlisted) {
            enlisted = true;
            context.control().begin(this);
        }
    }

    /** For transfers in that protection domain. Only the control thread calls. */
    void register(Pd pd) {
        enlist();
        registrations.registerWhole(pd);
    }

    /** Only the control thread calls. */
    void add(MemoryGrant grant) {
        assert context.control().inControlThread();
        grants.add(grant);
    }

    /** Only the control thread calls. */
    void remove(MemoryGrant grant) {
        assert context.control().inControlThread();
        grants.remove(grant);
        if (closed && grants.isEmpty()) {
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
        context.executeOnLoop(() -> released.complete(null));
    }

    private void advanceClose() {
        boolean registered;
        synchronized (this) {
            registered = enlisted;
        }
        if (registered) {
            context.control().execute(this::takeDown);
            return;
        }
        grantsEnded.complete(null);
        if (claimRelease()) {
            backing.release();
            released.complete(null);
        }
    }

    private void takeDown() {
        assert context.control().inControlThread();
        try {
            List.copyOf(grants).forEach(grant -> grant.end(this::closedError));
            if (grants.isEmpty() && claimRelease()) {
                if (registrations.close()) {
                    backing.release();
                }
                context.executeOnLoop(() -> released.complete(null));
                context.control().end(this);
            }
        } finally {
            grantsEnded.complete(null);
        }
    }

    /** True once, when no transfer is left. */
    private synchronized boolean claimRelease() {
        if (releasing || firstReference != null) {
            return false;
        }
        releasing = true;
        return true;
    }
}
