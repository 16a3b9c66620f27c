package io.verbflux.core.internal.rma;

import io.verbflux.core.Access;
import io.verbflux.core.Feature;
import io.verbflux.core.MemoryRegion;
import io.verbflux.core.UnsupportedFeatureException;
import io.verbflux.core.internal.eventloop.Control;
import io.verbflux.core.internal.verbs.Pd;
import io.verbflux.core.internal.verbs.queue.Domain;
import io.verbflux.core.internal.verbs.queue.Lease;
import io.verbflux.core.internal.verbs.queue.SendQueue;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The grants of one connection. The control thread calls, unless a method says otherwise. */
public final class Grants {
    /** What mlx5 can bind. No device reports its limit, and a failed bind breaks the queue pair. */
    private static final long MAX_WINDOW_BYTES = 1L << 31;

    private final Lease lease;
    private final Domain domain;
    private final @Nullable String whyNoBinds;
    private final boolean mayBeUnscoped;
    private final Supplier<RuntimeException> lost;
    private final Binder binder;
    private final Set<Permit> permits = new LinkedHashSet<>();
    private boolean watchingLease;

    /**
     * Any thread may call.
     *
     * @param whyNoBinds null if the peer's requests arrive on the queue pair behind {@code sendQueue}
     * @param mayBeUnscoped whether to make a grant whose key works on other connections too
     * @param lost makes the failure for a connection that has ended, on the loop
     */
    public Grants(
            Lease lease,
            SendQueue sendQueue,
            @Nullable String whyNoBinds,
            boolean mayBeUnscoped,
            Supplier<RuntimeException> lost) {
        this.lease = lease;
        this.domain = lease.domain();
        this.whyNoBinds = whyNoBinds;
        this.mayBeUnscoped = mayBeUnscoped;
        this.lost = lost;
        this.binder = new Binder(
                sendQueue, domain.loop().requests(), domain.facilities().control());
    }

    /** Throws what can be checked at once. Otherwise one callback runs, on the loop. Any thread may call. */
    public void grant(
            MemoryRegion memory, List<Access> access, Consumer<Permit> onGranted, Consumer<Throwable> onFailure) {
        Region region = Region.of(memory, domain.facilities());
        int rights = Rights.of(access);
        if (rights == 0 || region.size() == 0) {
            throw new IllegalArgumentException("cannot grant " + access + " on " + region.size()
                    + " bytes: a grant needs at least one byte, and one of READ, WRITE and ATOMIC.");
        }
        if (Rights.changeMemory(rights)) {
            region.requireWritable("grant " + access + " on");
        }
        if (access.contains(Access.ATOMIC) && !domain.pd().device().supports(Feature.ATOMICS)) {
            throw new UnsupportedFeatureException("cannot grant ATOMIC: the device "
                    + domain.pd().device() + " has no atomics. Have the peer send a message instead.");
        }
        Permit.Listener listener = new Permit.Listener(onGranted, onFailure);
        Runnable refuse = () -> signal(() -> onFailure.accept(lost.get()));
        lease.executeUnlessClosing(() -> open(region, rights, listener), refuse);
    }

    private void open(Region region, int rights, Permit.Listener listener) {
        Permit permit;
        try {
            permit = create(region, rights, listener);
        } catch (RuntimeException e) {
            signal(() -> listener.onFailure().accept(e));
            return;
        }
        if (!watchingLease) {
            watchingLease = true;
            lease.beforeQueuePairsGo(() -> List.copyOf(permits).forEach(left -> left.endNow(lost)));
        }
        permits.add(permit);
        permit.start();
    }

    private Permit create(Region region, int rights, Permit.Listener listener) {
        region.memory().enlist();
        Pins pins = region.memory().pins();
        Pd pd = domain.pd();
        String whyUnscoped = whyUnscoped(region);
        Window window = whyUnscoped == null
                ? Window.tryCreate(
                        pd,
                        region.size(),
                        lease.connectionId(),
                        domain.facilities().resources())
                : null;
        if (window == null && !mayBeUnscoped) {
            throw new UnsupportedFeatureException(
                    "cannot keep a grant of " + region.size() + " bytes to its connection, as "
                            + (whyUnscoped != null
                                    ? whyUnscoped
                                    : "the device " + pd.device() + " has no memory window left: revoke other grants")
                            + ". Its key would work for every client of this server, which has an admit. If they all may use the range, give the server allowUnscopedGrants().");
        }
        try {
            Pins.Pin pin = window == null
                    ? pins.withRights(pd, region.address(), region.size(), rights)
                    : pins.underWindow(pd, region.address(), region.size());
            return new Permit(this, region, rights, pin, window, listener);
        } catch (RuntimeException e) {
            if (window != null) {
                window.close();
            }
            throw e;
        }
    }

    /** Null if a window can scope it. The rules are those of a card on every provider, so that a laptop fails as it would. */
    private @Nullable String whyUnscoped(Region region) {
        if (whyNoBinds != null) {
            return whyNoBinds + ": use a framed RC connection";
        } else if (region.size() > MAX_WINDOW_BYTES) {
            return "it is over 2 GiB: grant slices";
        } else if (!domain.pd().device().supports(Feature.MEMORY_WINDOWS)) {
            return "the device " + domain.pd().device() + " has no memory windows";
        }
        return region.memory().pins().allowsWindows(domain.pd()) ? null : "its buffer is read-only: use a writable one";
    }

    /** The loop calls, after requests have completed. */
    public void onProgress() {
        binder.pump();
    }

    void bind(Binder.Bind bind) {
        signal(() -> binder.add(bind));
    }

    void remove(Permit permit) {
        permits.remove(permit);
    }

    /** Any thread may call. */
    Control control() {
        return domain.facilities().control();
    }

    /** Runs the task on the loop. Any thread may call. */
    void signal(Runnable task) {
        domain.loop().execute(task);
    }
}
