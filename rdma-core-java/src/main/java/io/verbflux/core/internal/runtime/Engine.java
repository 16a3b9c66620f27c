package io.verbflux.core.internal.runtime;

import io.verbflux.core.Device;
import io.verbflux.core.Idle;
import io.verbflux.core.MemoryRegion;
import io.verbflux.core.Provider;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.core.Resource;
import io.verbflux.core.internal.buffer.BufferBudget;
import io.verbflux.core.internal.counters.Counters;
import io.verbflux.core.internal.counters.Resources;
import io.verbflux.core.internal.eventloop.Control;
import io.verbflux.core.internal.eventloop.Loop;
import io.verbflux.core.internal.eventloop.LoopWatchdog;
import io.verbflux.core.internal.eventloop.RuntimeFailure;
import io.verbflux.core.internal.eventloop.RuntimeThread;
import io.verbflux.core.internal.eventloop.Tasks;
import io.verbflux.core.internal.rma.Region;
import io.verbflux.core.internal.verbs.Devices;
import io.verbflux.core.internal.verbs.EmbeddedSettings;
import io.verbflux.core.internal.verbs.PinnedBudget;
import io.verbflux.core.internal.verbs.Slabs;
import io.verbflux.core.internal.verbs.cm.AsyncEvents;
import io.verbflux.core.internal.verbs.cm.ConnectionManager;
import io.verbflux.core.internal.verbs.cm.RuntimeContext;
import io.verbflux.core.internal.verbs.cm.UserPd;
import io.verbflux.core.internal.verbs.queue.LoopAllocator;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel.MapMode;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The one implementation of {@link RdmaRuntime}. Any thread may call. */
public final class Engine implements RdmaRuntime {
    private static final long CLOSE_WAIT_NS = TimeUnit.SECONDS.toNanos(10);
    private static final long JOIN_NS = TimeUnit.MILLISECONDS.toNanos(50);
    private static final AtomicInteger STARTED = new AtomicInteger();

    private static final AtomicReference<@Nullable Engine> SHARED = new AtomicReference<>();

    private final String name;
    private final Idle idle;
    private final AtomicInteger drivenLoops = new AtomicInteger();
    private final RuntimeContext context;
    private final LoopAllocator loopAllocator;
    private final Thread watchdog;
    private volatile boolean closed;

    private Engine(String name, Idle idle, RuntimeContext context, Thread watchdog) {
        this.name = name;
        this.idle = idle;
        this.watchdog = watchdog;
        this.context = context;
        this.loopAllocator = new LoopAllocator(context);
    }

    /** Starting it blocks: it loads the native library, and opens devices and files. */
    public static RdmaRuntime shared() {
        Engine running = sharedIfRunning();
        return running != null ? running : startShared();
    }

    /** It never blocks. */
    public static @Nullable Engine sharedIfRunning() {
        Engine current = SHARED.get();
        return current == null || current.isClosed() ? null : current;
    }

    private static synchronized Engine startShared() {
        Engine current = sharedIfRunning();
        if (current == null) {
            current = of(RdmaRuntime.builder().build());
            SHARED.set(current);
        }
        return current;
    }

    public static Engine of(RdmaRuntime runtime) {
        if (runtime instanceof Engine engine) {
            return engine;
        }
        throw new IllegalArgumentException(
                runtime.getClass().getName() + " is not a runtime of verbflux. Use RdmaRuntime.builder() or shared().");
    }

    /** Null and 0 stand for the defaults. */
    public static RdmaRuntime start(
            @Nullable Provider provider, int loopCount, Idle idle, long maxPinnedBytes, long maxBufferedBytes) {
        Provider chosen = provider != null ? provider : RuntimeSettings.defaultProvider();
        Prerequisites.check();
        EmbeddedSettings.applySystemProperties();
        int number = STARTED.incrementAndGet();
        String name = "verbflux-" + number;
        RuntimeFailure failure = new RuntimeFailure();
        Control control = new Control(name + "-control", failure);
        Resources resources = new Resources();
        Devices devices;
        try {
            devices = new Devices(chosen, device -> UserPd.create(control, device, resources));
        } catch (RuntimeException e) {
            control.start(() -> {});
            control.close();
            throw e;
        }
        ConnectionManager manager = new ConnectionManager(control, devices, resources);
        PinnedBudget pinned = new PinnedBudget(maxPinnedBytes);
        BufferBudget buffered =
                new BufferBudget(maxBufferedBytes > 0 ? maxBufferedBytes : RuntimeSettings.defaultBufferedBytes());
        Counters counters = new Counters(pinned::usedBytes, buffered::reservedBytes);
        List<Loop> loops = new ArrayList<>();
        control.start(() -> {
            Tasks.run(manager::close);
            loops.forEach(Loop::stop);
            counters.close();
        });
        Thread watchdog;
        try {
            while (loops.size() < (loopCount > 0 ? loopCount : RuntimeSettings.defaultLoops())) {
                Loop loop = new Loop(name + "-loop-" + loops.size(), idle, failure);
                loop.start();
                loops.add(loop);
            }
            watchdog = new LoopWatchdog(name + "-watchdog", loops, failure, counters.newBlockageListener()).thread();
            watchdog.start();
        } catch (RuntimeException | OutOfMemoryError e) {
            control.close();
            throw e;
        }
        counters.publish(name + "-counters", number, resources, failure);
        return new Engine(
                name,
                idle,
                new RuntimeContext(
                        control,
                        List.copyOf(loops),
                        devices,
                        resources,
                        manager,
                        new AsyncEvents(control),
                        pinned,
                        new Slabs(pinned, resources),
                        buffered,
                        counters),
                watchdog);
    }

    /** Throws at once if closed. The caller may be standing in for a stopped loop, and would wait for itself. */
    public LoopAllocator loopAllocator() {
        if (isClosed()) {
            throw closedError();
        }
        return loopAllocator;
    }

    /** A loop that a transport drives, and what gives connections to it. Retiring that ends the loop. */
    public record DrivenLoop(Loop loop, LoopAllocator allocator) {}

    /** Starts loops besides the runtime's own, with its settings. They outlive it. {@code kind} is for their names. */
    public List<DrivenLoop> startDrivenLoops(String kind, int count) {
        RuntimeSettings.checkRange("the number of threads", count, 1, RuntimeSettings.MAX_LOOPS);
        LoopAllocator allocator = loopAllocator();
        RuntimeFailure failure = context.control().failure();
        List<Loop> started = new ArrayList<>();
        try {
            while (started.size() < count) {
                Loop loop = new Loop(name + "-" + kind + "-" + drivenLoops.getAndIncrement(), idle, failure);
                loop.start();
                started.add(loop);
            }
            new LoopWatchdog(
                            name + "-" + kind + "-watchdog",
                            started,
                            failure,
                            counters().newBlockageListener())
                    .thread()
                    .start();
        } catch (RuntimeException | OutOfMemoryError e) {
            started.forEach(Loop::stop);
            throw e;
        }
        return started.stream()
                .map(loop -> new DrivenLoop(loop, allocator.forDrivenLoop(loop)))
                .toList();
    }

    public boolean isClosed() {
        return closed || context.control().failure().why() != null;
    }

    private IllegalStateException closedError() {
        String why = context.control().failure().why();
        return why == null
                ? RuntimeContext.closed()
                : new IllegalStateException(
                        "this RdmaRuntime is closed, as " + why + ". Build another, and pass it to runOn.");
    }

    /** Tells the listener on a loop if the runtime fails, perhaps more than once. The result removes it. */
    public Runnable whenFailed(Consumer<RuntimeException> listener) {
        RuntimeFailure failure = context.control().failure();
        Runnable tell = () -> context.executeOnLoop(() -> Tasks.runCallback(() -> listener.accept(closedError())));
        failure.addListener(tell);
        return () -> failure.removeListener(tell);
    }

    /** Its own. Tests move their clocks. */
    public List<Loop> loops() {
        return context.loops();
    }

    public Counters counters() {
        return context.counters();
    }

    /** What is in use of {@code maxBufferedBytes}. */
    public long bufferedBytes() {
        return context.buffered().reservedBytes();
    }

    @Override
    public List<Device> devices() {
        return List.copyOf(context.devices().all());
    }

    @Override
    public MemoryRegion allocate(long bytes) {
        return Region.allocate(bytes, context, this::isClosed);
    }

    @Override
    public MemoryRegion map(Path file, MapMode mode) throws IOException {
        return Region.map(
                Objects.requireNonNull(file, "file"), Objects.requireNonNull(mode, "mode"), context, this::isClosed);
    }

    @Override
    public MemoryRegion register(ByteBuffer buffer) {
        return Region.register(Objects.requireNonNull(buffer, "buffer"), context, this::isClosed);
    }

    @Override
    public List<Resource> resources() {
        return context.resources().snapshot();
    }

    @Override
    public Optional<Resource> resource(long id) {
        return context.resources().find(id);
    }

    @Override
    public void close() {
        closed = true;
        SHARED.compareAndSet(this, null);
        context.control().close();
        if (!RuntimeThread.mayWait()) {
            return;
        }
        long deadlineNs = System.nanoTime() + CLOSE_WAIT_NS;
        await(context.control()::thread, deadlineNs);
        context.loops().forEach(loop -> await(loop::thread, deadlineNs));
        context.counters().thread().ifPresent(thread -> await(() -> thread, deadlineNs));
        if (context.loops().stream().noneMatch(loop -> loop.thread().isAlive())) {
            LockSupport.unpark(watchdog);
            await(() -> watchdog, deadlineNs);
        }
    }

    /** A loop's thread may be replaced meanwhile. */
    private void await(Supplier<Thread> thread, long deadlineNs) {
        try {
            while (thread.get().isAlive() && !context.control().hasAbandoned()) {
                if (deadlineNs - System.nanoTime() <= 0) {
                    Tasks.LOG.log(
                            Level.WARNING,
                            thread.get().getName() + " has not stopped yet. A callback may be blocking a loop.");
                    return;
                }
                TimeUnit.NANOSECONDS.timedJoin(thread.get(), JOIN_NS);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
