package io.verbflux.core.internal.runtime;

import io.verbflux.core.Device;
import io.verbflux.core.Idle;
import io.verbflux.core.MemoryRegion;
import io.verbflux.core.Provider;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.core.Resource;
import io.verbflux.core.internal.control.AsyncEvents;
import io.verbflux.core.internal.control.ConnectionManager;
import io.verbflux.core.internal.control.Control;
import io.verbflux.core.internal.control.Facilities;
import io.verbflux.core.internal.control.UserPd;
import io.verbflux.core.internal.counters.Counters;
import io.verbflux.core.internal.credit.BufferBudget;
import io.verbflux.core.internal.device.Devices;
import io.verbflux.core.internal.device.EmbeddedSettings;
import io.verbflux.core.internal.device.Resources;
import io.verbflux.core.internal.loop.Loop;
import io.verbflux.core.internal.loop.RuntimeThread;
import io.verbflux.core.internal.loop.Tasks;
import io.verbflux.core.internal.memory.PinnedBudget;
import io.verbflux.core.internal.memory.Slabs;
import io.verbflux.core.internal.queue.Domains;
import io.verbflux.core.internal.region.Region;
import java.lang.System.Logger.Level;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** The one implementation of {@link RdmaRuntime}. Any thread may call. */
public final class Engine implements RdmaRuntime {
    private static final long CLOSE_WAIT_NS = TimeUnit.SECONDS.toNanos(10);
    private static final AtomicInteger STARTED = new AtomicInteger();
    private static @Nullable Engine shared;

    private final Facilities facilities;
    private final Domains domains;
    private volatile boolean closed;

    private Engine(Facilities facilities) {
        this.facilities = facilities;
        this.domains = new Domains(facilities);
    }

    public static synchronized RdmaRuntime shared() {
        if (shared == null || shared.closed) {
            shared = of(RdmaRuntime.builder().build());
        }
        return shared;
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
        Control control = new Control(name + "-control");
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
        BufferBudget buffered = new BufferBudget(maxBufferedBytes);
        Counters counters = new Counters(pinned::usedBytes, buffered::reservedBytes);
        List<Loop> loops = new ArrayList<>();
        control.start(() -> {
            manager.close();
            loops.forEach(Loop::stop);
            counters.close();
        });
        try {
            while (loops.size() < (loopCount > 0 ? loopCount : RuntimeSettings.defaultLoops())) {
                Loop loop = new Loop(name + "-loop-" + loops.size(), idle);
                loop.start();
                loops.add(loop);
            }
        } catch (RuntimeException | OutOfMemoryError e) {
            control.close();
            throw e;
        }
        counters.publish(name + "-counters", number, resources);
        return new Engine(new Facilities(
                control,
                List.copyOf(loops),
                devices,
                resources,
                manager,
                new AsyncEvents(control),
                pinned,
                new Slabs(pinned, resources),
                buffered,
                counters));
    }

    /** Throws at once if closed. The caller may be standing in for a stopped loop, and would wait for itself. */
    public Domains domains() {
        if (closed) {
            throw Facilities.closed();
        }
        return domains;
    }

    public Counters counters() {
        return facilities.counters();
    }

    /** An upper bound on the received bytes that wait or are half built. */
    public long bufferedBytes() {
        return facilities.buffered().reservedBytes();
    }

    @Override
    public List<Device> devices() {
        return List.copyOf(facilities.devices().all());
    }

    @Override
    public MemoryRegion allocate(long bytes) {
        return Region.allocate(bytes, facilities, () -> closed);
    }

    @Override
    public MemoryRegion register(ByteBuffer buffer) {
        return Region.register(Objects.requireNonNull(buffer, "buffer"), facilities, () -> closed);
    }

    @Override
    public List<Resource> resources() {
        return facilities.resources().snapshot();
    }

    @Override
    public Optional<Resource> resource(long id) {
        return facilities.resources().find(id);
    }

    @Override
    public void close() {
        closed = true;
        facilities.control().close();
        if (Thread.currentThread() instanceof RuntimeThread) {
            return;
        }
        long deadlineNs = System.nanoTime() + CLOSE_WAIT_NS;
        await(facilities.control().thread(), deadlineNs);
        facilities.loops().forEach(loop -> await(loop.thread(), deadlineNs));
        facilities.counters().thread().ifPresent(thread -> await(thread, deadlineNs));
    }

    private static void await(Thread thread, long deadlineNs) {
        try {
            TimeUnit.NANOSECONDS.timedJoin(thread, deadlineNs - System.nanoTime());
            if (thread.isAlive()) {
                Tasks.LOG.log(
                        Level.WARNING, thread.getName() + " has not stopped yet. A callback may be blocking a loop.");
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
