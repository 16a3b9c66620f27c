package io.verbflux.core.internal.rma;

import io.verbflux.core.Access;
import io.verbflux.core.Feature;
import io.verbflux.core.MemoryRegion;
import io.verbflux.core.UnsupportedFeatureException;
import io.verbflux.core.internal.eventloop.Control;
import io.verbflux.core.internal.protocol.ControlFrame;
import io.verbflux.core.internal.protocol.ProtocolViolation;
import io.verbflux.core.internal.verbs.Pd;
import io.verbflux.core.internal.verbs.queue.ConnectionResources;
import io.verbflux.core.internal.verbs.queue.LoopResources;
import io.verbflux.core.internal.verbs.queue.SendQueue;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The grants of one connection. The control thread calls, unless a method says otherwise. */
public final class Grants {
    /** What mlx5 can bind. No device reports its limit, and a failed bind breaks the queue pair. */
    private static final long MAX_MEMORY_WINDOW_BYTES = 1L << 31;

    /** How the peer is told of a grant's end, and how long its answer may take. */
    public record Announcing(BiConsumer<ControlFrame, byte[]> sender, long timeoutNs) {}

    private final ConnectionResources connectionResources;
    private final LoopResources loopResources;
    private final @Nullable String whyNoBinds;
    private final boolean mayBeUnscoped;
    private final Supplier<RuntimeException> lost;
    private final Binder binder;
    private final Set<MemoryGrant> grants = new LinkedHashSet<>();
    private final GrantIds ids = new GrantIds();
    private final @Nullable Announcing announcing;
    private boolean closeHookAdded;

    // These belong to the loop.
    private @Nullable GracefulRevocations revocations;
    private boolean peerIsGone;

    /**
     * Any thread may call.
     *
     * @param whyNoBinds null if the peer's requests arrive on the queue pair behind {@code sendQueue}
     * @param mayBeUnscoped whether to make a grant whose key works on other connections too
     * @param announcing null if the peer cannot be told of a grant's end
     * @param lost makes the failure for a connection that has ended, on the loop
     */
    public Grants(
            ConnectionResources connectionResources,
            SendQueue sendQueue,
            @Nullable String whyNoBinds,
            boolean mayBeUnscoped,
            @Nullable Announcing announcing,
            Supplier<RuntimeException> lost) {
        this.connectionResources = connectionResources;
        this.loopResources = connectionResources.loopResources();
        this.whyNoBinds = whyNoBinds;
        this.mayBeUnscoped = mayBeUnscoped;
        this.announcing = announcing;
        this.lost = lost;
        this.binder = new Binder(sendQueue, loopResources.context().control());
    }

    /** Throws what can be checked at once. Otherwise one callback runs, on the loop. Any thread may call. */
    public void grant(
            MemoryRegion memory, List<Access> access, Consumer<MemoryGrant> onGranted, Consumer<Throwable> onFailure) {
        Region region = Region.of(memory, loopResources.context());
        int rights = Rights.of(access);
        if (rights == 0 || region.size() == 0) {
            throw new IllegalArgumentException("cannot grant " + access + " on " + region.size()
                    + " bytes: a grant needs at least one byte, and one of READ, WRITE and ATOMIC.");
        }
        if (Rights.changeMemory(rights)) {
            region.requireWritable("grant " + access + " on");
        }
        if (access.contains(Access.ATOMIC) && !loopResources.pd().device().supports(Feature.ATOMICS)) {
            throw new UnsupportedFeatureException("cannot grant ATOMIC: the device "
                    + loopResources.pd().device() + " has no atomics. Have the peer send a message instead.");
        }
        MemoryGrant.Listener listener = new MemoryGrant.Listener(onGranted, onFailure);
        Runnable refuse = () -> executeOnLoop(() -> onFailure.accept(lost.get()));
        connectionResources.executeUnlessClosing(() -> open(region, rights, listener), refuse);
    }

    private void open(Region region, int rights, MemoryGrant.Listener listener) {
        assert control().inControlThread();
        MemoryGrant grant;
        try {
            grant = create(region, rights, listener);
        } catch (RuntimeException e) {
            executeOnLoop(() -> listener.onFailure().accept(e));
            return;
        }
        if (!closeHookAdded) {
            closeHookAdded = true;
            connectionResources.beforeQueuePairsGo(this::endAll);
        }
        grants.add(grant);
        grant.start();
    }

    private void endAll() {
        List<MemoryGrant> left = List.copyOf(grants);
        // These are not revocations: their keys can be used again at once.
        grants.clear();
        left.forEach(grant -> grant.endNow(lost));
        loopResources.pd().revokedKeys().onConnectionEnded(connectionResources.resourceId());
    }

    private MemoryGrant create(Region region, int rights, MemoryGrant.Listener listener) {
        region.memory().enlist();
        RegionRegistrations registrations = region.memory().registrations();
        Pd pd = loopResources.pd();
        String whyUnscoped = whyUnscoped(region);
        MemoryWindow memoryWindow = whyUnscoped == null
                ? MemoryWindow.tryCreate(
                        pd,
                        region.size(),
                        connectionResources.resourceId(),
                        loopResources.context().resources())
                : null;
        if (memoryWindow == null && !mayBeUnscoped) {
            throw new UnsupportedFeatureException(
                    "cannot keep a grant of " + region.size() + " bytes to its connection, as "
                            + (whyUnscoped != null
                                    ? whyUnscoped
                                    : "the device " + pd.device() + " has no memory window left: revoke other grants")
                            + ". Its key would work for every client of this server, which has an admit or TLS. If they all may use the range, give the server allowUnscopedGrants().");
        }
        try {
            RegionRegistrations.Pin pin = memoryWindow == null
                    ? registrations.withRights(pd, region.address(), region.size(), rights)
                    : registrations.underMemoryWindow(pd, region.address(), region.size());
            int key = memoryWindow == null ? pin.registration().rkey() : memoryWindow.key();
            boolean hasId = announcing != null && region.size() <= RemoteRegionDescriptor.MAX_BYTES_WITH_ID;
            RemoteRange remote =
                    new RemoteRange(region.address(), key, region.size(), rights, hasId ? ids.next() : GrantIds.NONE);
            return new MemoryGrant(this, region.memory(), remote, pin, memoryWindow, listener);
        } catch (RuntimeException e) {
            if (memoryWindow != null) {
                memoryWindow.close();
            }
            throw e;
        }
    }

    /**
     * Null if a memory window can scope it. The rules are those of a card on every provider, so that a laptop fails as
     * it would.
     */
    private @Nullable String whyUnscoped(Region region) {
        if (whyNoBinds != null) {
            return whyNoBinds + ": use a framed RC connection";
        } else if (region.size() > MAX_MEMORY_WINDOW_BYTES) {
            return "it is over 2 GiB: grant slices";
        } else if (!loopResources.pd().device().supports(Feature.MEMORY_WINDOWS)) {
            return "the device " + loopResources.pd().device() + " has no memory windows";
        }
        return region.memory().registrations().allowsMemoryWindows(loopResources.pd())
                ? null
                : "its buffer is read-only: use a writable one";
    }

    /** The loop calls, after requests have completed. */
    public void onProgress() {
        binder.pump();
    }

    /** The loop calls. */
    void revokeGracefully(MemoryGrant grant) {
        if (announcing == null || peerIsGone || grant.id() == GrantIds.NONE) {
            grant.revoke();
            return;
        }
        if (revocations == null) {
            revocations = new GracefulRevocations(announcing, loopResources.loop());
        }
        revocations.add(grant);
    }

    /** The loop calls, with the body of a REVOKED. */
    public void onRevoked(byte[] grantIds) {
        if (revocations == null) {
            throw new ProtocolViolation("a REVOKED out of turn");
        }
        revocations.onAnswers(GrantNotices.idsOf(grantIds));
    }

    /** The loop calls, once the connection sends nothing more. */
    public void stopWaitingForPeer() {
        peerIsGone = true;
        if (revocations != null) {
            revocations.revokeAll();
        }
    }

    void bind(Binder.Bind bind) {
        executeOnLoop(() -> binder.add(bind));
    }

    void remove(MemoryGrant grant) {
        assert control().inControlThread();
        if (grants.remove(grant)) {
            loopResources.pd().revokedKeys().add(grant.remote().rkey(), connectionResources.resourceId());
        }
    }

    /** Any thread may call. */
    ConnectionResources connectionResources() {
        return connectionResources;
    }

    /** Any thread may call. */
    Control control() {
        return loopResources.context().control();
    }

    /** Runs the task on the loop. Any thread may call. */
    void executeOnLoop(Runnable task) {
        loopResources.loop().execute(task);
    }
}
