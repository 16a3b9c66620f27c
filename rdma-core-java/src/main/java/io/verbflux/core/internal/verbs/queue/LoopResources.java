package io.verbflux.core.internal.verbs.queue;

import io.verbflux.core.Resource;
import io.verbflux.core.ResourceLimitException;
import io.verbflux.core.internal.buffer.Arena;
import io.verbflux.core.internal.buffer.ArenaPool;
import io.verbflux.core.internal.buffer.BufferPool;
import io.verbflux.core.internal.counters.Resources;
import io.verbflux.core.internal.eventloop.BurstScheduler;
import io.verbflux.core.internal.eventloop.Loop;
import io.verbflux.core.internal.eventloop.Tasks;
import io.verbflux.core.internal.eventloop.Timers;
import io.verbflux.core.internal.jni.NativeVerbs;
import io.verbflux.core.internal.os.Errors;
import io.verbflux.core.internal.protocol.FrameDescriptor;
import io.verbflux.core.internal.verbs.ArenaMemory;
import io.verbflux.core.internal.verbs.Pd;
import io.verbflux.core.internal.verbs.cm.AsyncEvents;
import io.verbflux.core.internal.verbs.cm.RuntimeContext;
import java.lang.System.Logger.Level;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * What the connections on one protection domain and one loop share: a completion queue, send buffers and shared receive
 * queues. It lives as long as any of them. The control thread calls, unless a method says otherwise.
 */
public final class LoopResources {
    private static final long TRIM_PERIOD_NS = TimeUnit.SECONDS.toNanos(5);

    private final RuntimeContext context;
    private final Pd pd;
    private final Loop loop;
    private final Sizing sizing;
    private final CompletionQueue cq;
    private final SendBuffers sendBuffers;
    private final Peers peers = new Peers();
    private final BurstScheduler bursts;
    private final BufferPool buffers;
    private final ArenaPool pullArenas;
    private final Timers.Timer trimTimer;
    private final List<AsyncEvents.Subscription> events = new ArrayList<>();
    private final Map<Object, SharedQueue> queues = new HashMap<>();

    /** The users, each as the callback that tells it of a failure of these resources. */
    final Set<Consumer<String>> users = new LinkedHashSet<>();

    private long xrcd;
    private Resources.@Nullable Entry xrcdResource;
    private @Nullable ReadBuffers readBuffers;
    private boolean failed;

    LoopResources(RuntimeContext context, Pd pd, Loop loop, int loopIndex, int loops) {
        this.context = context;
        this.loop = loop;
        sizing = Sizing.of(pd.device(), context.pinned().limitBytes(pd.device()), loops);
        cq = new CompletionQueue(context, pd, sizing, loopIndex);
        this.pd = pd.retain();
        sendBuffers = new SendBuffers(this, sizing);
        bursts = BurstScheduler.on(loop, peers::count);
        buffers = new BufferPool(FrameDescriptor.BUFFER_BYTES - FrameDescriptor.HEADER_BYTES, context.buffered());
        pullArenas = ArenaPool.forPulling(this::openPullArena, context.buffered());
        trimTimer = loop.timers().newTimer(this::trim);
    }

    void start() {
        events.add(failOn(cq(), NativeVerbs.EVENT_CQ_ERROR, "a completion queue overran"));
        events.add(failOn(pd.device().handle(), NativeVerbs.EVENT_DEVICE_FATAL, "a fatal error occurred"));
        loop.execute(() -> {
            int result = loop.watch(cq());
            if (result < 0) {
                String why = String.valueOf(Errors.of(-result, "poll a queue").getMessage());
                context.control().execute(() -> fail(why));
            }
            trim();
        });
    }

    private void trim() {
        buffers.trim();
        pullArenas.trim();
        trimTimer.startAligned(TRIM_PERIOD_NS);
    }

    AsyncEvents.Subscription failOn(long subject, int eventType, String what) {
        return context.asyncEvents().listen(pd.device(), subject, type -> {
            if (type == eventType) {
                fail(what + " on " + pd.device() + ". See the kernel's log");
            }
        });
    }

    private void fail(String why) {
        failed = true;
        List.copyOf(users).forEach(user -> user.accept(why));
    }

    boolean hasFailed() {
        return failed;
    }

    /** Any thread may call. */
    public RuntimeContext context() {
        return context;
    }

    /** Any thread may call. */
    public Pd pd() {
        return pd;
    }

    /** Any thread may call. */
    public Loop loop() {
        return loop;
    }

    /** For the loop. */
    public Peers peers() {
        return peers;
    }

    /** Any thread may call. */
    public BurstScheduler bursts() {
        return bursts;
    }

    /** Unpinned memory for messages that wait. Any thread may call. */
    public BufferPool buffers() {
        return buffers;
    }

    /** Where long messages are pulled to. Any thread may call. */
    public ArenaPool pullArenas() {
        return pullArenas;
    }

    private void openPullArena(int bytes, Consumer<@Nullable Arena> done) {
        context.control().execute(() -> {
            ArenaMemory memory = users.isEmpty()
                    ? null
                    : ArenaMemory.tryOpen(pd, bytes, false, context.pinned(), context.resources());
            done.accept(
                    memory == null
                            ? null
                            : new Arena(
                                    memory.view(),
                                    memory.registration().lkey(),
                                    () -> context.control().execute(memory::close)));
        });
    }

    /** Runs the task on the loop, after every completion that exists now. Any thread may call. */
    public void afterDrain(Runnable task) {
        loop.afterDrain(cq.reserved(), task);
    }

    Sizing sizing() {
        return sizing;
    }

    long cq() {
        return cq.handle();
    }

    SendBuffers sendBuffers() {
        return sendBuffers;
    }

    /** Created on first use. Null while the pinned budget has no room for them. */
    public @Nullable ReadBuffers readBuffers() {
        assert context.control().inControlThread();
        if (readBuffers == null) {
            try {
                readBuffers = new ReadBuffers(this, sizing);
            } catch (ResourceLimitException e) {
                Tasks.LOG.log(Level.WARNING, "reading through one small buffer, which is slow: " + e.getMessage());
            }
        }
        return readBuffers;
    }

    void reserveCompletions(int entries) {
        cq.reserve(entries);
    }

    void releaseCompletions(int entries) {
        cq.release(entries);
    }

    long xrcd() {
        if (xrcd == 0) {
            xrcd = Errors.check(NativeVerbs.createXrcd(pd.device().handle()), "open an XRC domain on " + pd.device());
            xrcdResource = context.resources()
                    .describe(Resource.Kind.XRC_DOMAIN, pd.resource())
                    .publish();
        }
        return xrcd;
    }

    /** The queue for that key, which is created for its first user. */
    SharedQueue acquireQueue(Object key, boolean xrc) {
        assert context.control().inControlThread();
        SharedQueue queue = queues.computeIfAbsent(key, unused -> new SharedQueue(this, xrc ? xrcd() : 0));
        queue.users++;
        return queue;
    }

    /** Returns true if that was the last user, who must now take the queue down. */
    boolean releaseQueue(Object key) {
        assert context.control().inControlThread();
        SharedQueue queue = Objects.requireNonNull(queues.get(key));
        return --queue.users == 0 && queues.remove(key, queue);
    }

    /** Destroys them, once they have no users, and then runs {@code done}. */
    void close(Runnable done) {
        assert context.control().inControlThread();
        events.forEach(AsyncEvents.Subscription::cancel);
        loop.execute(() -> {
            trimTimer.cancel();
            buffers.close();
            pullArenas.close();
            loop.unwatch(cq());
            context.control().execute(() -> {
                sendBuffers.closeSlabs();
                if (readBuffers != null) {
                    context.slabs().close(readBuffers.slab());
                }
                if (xrcdResource != null) {
                    xrcdResource.retire(NativeVerbs.destroyXrcd(xrcd));
                }
                cq.destroy();
                pd.release();
                done.run();
            });
        });
    }
}
