package io.verbflux.core.internal.eventloop;

import static io.verbflux.core.internal.jni.TurnDescriptor.RESULT_COMPLETIONS;
import static io.verbflux.core.internal.jni.TurnDescriptor.RESULT_DRAINED;
import static io.verbflux.core.internal.jni.TurnDescriptor.STATE_AWAKE;
import static io.verbflux.core.internal.jni.TurnDescriptor.STATE_OFFSET;
import static io.verbflux.core.internal.jni.TurnDescriptor.STATE_SLEEPING;
import static io.verbflux.core.internal.jni.TurnDescriptor.STATE_WOKEN;

import io.verbflux.core.Idle;
import io.verbflux.core.internal.jni.NativeLoop;
import io.verbflux.core.internal.jni.NativeOs;
import io.verbflux.core.internal.jni.TurnDescriptor;
import io.verbflux.core.internal.os.Errors;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import org.agrona.BufferUtil;
import org.agrona.concurrent.ManyToOneConcurrentArrayQueue;
import org.agrona.concurrent.ManyToOneConcurrentLinkedQueue;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/**
 * One polling thread. Each turn makes one call into the polling core, dispatches the completions, and runs the tasks
 * and actors that are ready. Only that thread calls, unless a method says otherwise.
 *
 * <p>Once it has stopped, whoever hands it work runs that work, one thread at a time. So messages that outlive their
 * runtime can still be taken, and no late subscriber hangs.
 *
 * <p>A turn that throws, or never returns from {@code System.exit}, fails the runtime. The loop then neither posts nor
 * polls, but goes on running tasks, which is all that ending its connections needs.
 */
public final class Loop implements Executor {
    private static final int TASKS_PER_TURN = 256;
    private static final int TURNS_PER_CLOCK_READ = 32;

    /** The least that Linux allows. A thread that wakes takes the core from one with a longer slice. */
    private static final long TIME_SLICE_NS = 100_000;

    /**
     * While more actors wait, the loop posts once this many requests are queued. Posting early lets many connections
     * reuse the same cached buffers.
     */
    private static final int SENDS_PER_POST = 4;

    /**
     * After this many the loop polls again, so that the buffers and credits of many connections come back while it
     * still sends.
     */
    private static final int SENDS_PER_TURN = 16;

    private static final long BROKEN_PAUSE_NS = TimeUnit.MILLISECONDS.toNanos(1);

    private record DrainWaiter(long lastTurn, Runnable task) {}

    private final long handle;
    private final UnsafeBuffer area;
    private final WorkRequests requests;
    private final Timers timers = new Timers();
    private final Idler idler;
    private final String name;
    private final RuntimeFailure failure;
    private volatile LoopThread thread;

    private final ManyToOneConcurrentLinkedQueue<Runnable> tasks = new ManyToOneConcurrentLinkedQueue<>();
    private final ManyToOneConcurrentArrayQueue<Actor> wokenActors = new ManyToOneConcurrentArrayQueue<>(8192);
    private final AtomicReference<@Nullable Thread> runnerAfterStop = new AtomicReference<>();
    private volatile boolean stopped;

    /** Read without synchronization: a thread can only find itself here if it wrote that itself. */
    private @Nullable Thread owner;

    private final IntrusiveQueue<Actor> ready = new IntrusiveQueue<>();
    private final IntrusiveQueue<Actor> deferred = new IntrusiveQueue<>();
    private final ArrayDeque<DrainWaiter> drainWaiters = new ArrayDeque<>();
    private @Nullable Runnable driver;
    private boolean hasWorked;
    private boolean running = true;
    private boolean broken;
    private boolean hasTasks;
    private int queues;
    private long turn;

    /** Any thread may call, and then {@link #start}. */
    public Loop(String name, Idle idle, RuntimeFailure failure) {
        this.name = name;
        this.failure = failure;
        ByteBuffer memory =
                BufferUtil.allocateDirectAligned(TurnDescriptor.AREA_BYTES, 128).slice();
        area = new UnsafeBuffer(memory);
        handle = Errors.check(NativeLoop.create(memory), "create a polling loop");
        requests = new WorkRequests(handle, area);
        idler = new Idler(idle, requests, timers, this::isWoken);
        thread = LoopThread.FACTORY.newThread(this::run, name, failure);
    }

    public void start() {
        try {
            thread.start();
        } catch (OutOfMemoryError e) {
            NativeLoop.destroy(handle);
            throw e;
        }
    }

    /** Goes on without the present thread, which must never run again. Any thread may call. */
    void replaceThread() {
        broken = true;
        LoopThread next = LoopThread.FACTORY.newThread(this::run, name, failure);
        next.start();
        thread = next;
    }

    /** Any thread may call. */
    String name() {
        return name;
    }

    /** Any thread may call. */
    public LoopThread thread() {
        return thread;
    }

    /** Any thread may call. */
    public boolean inLoop() {
        return Thread.currentThread() == owner;
    }

    public WorkRequests requests() {
        return requests;
    }

    public Timers timers() {
        return timers;
    }

    /** Runs the task later, never inside the caller's own task. Any thread may call; one thread's order is kept. */
    @Override
    public void execute(Runnable task) {
        tasks.offer(task);
        notifyLoop();
    }

    /** Has the actor run soon. Any thread may call. */
    public void schedule(Actor actor) {
        if (inLoop()) {
            enqueue(actor);
        } else if (!actor.woken.getAndSet(true)) {
            if (!wokenActors.offer(actor)) {
                tasks.offer(() -> receive(actor));
            }
            notifyLoop();
        }
    }

    private void enqueue(Actor actor) {
        if (!actor.scheduled) {
            actor.scheduled = true;
            (actor.lastTurn == turn ? deferred : ready).add(actor);
        }
    }

    private void receive(Actor actor) {
        actor.woken.getAndSet(false);
        enqueue(actor);
    }

    private void notifyLoop() {
        if (inLoop()) {
            hasTasks = true;
            return;
        }
        VarHandle.fullFence();
        if (stopped) {
            runAfterStop();
        } else if (!isWoken() && area.getAndSetInt(STATE_OFFSET, STATE_WOKEN) == STATE_SLEEPING) {
            synchronized (this) {
                NativeLoop.wake(handle);
            }
        }
    }

    private boolean isWoken() {
        return area.getIntVolatile(STATE_OFFSET) == STATE_WOKEN;
    }

    /** Polls this completion queue from now on. Returns 0 or {@code -errno}. */
    public int watch(long cq) {
        assert inLoop();
        int result = NativeLoop.watch(handle, cq);
        queues += result == 0 ? 1 : 0;
        return result;
    }

    public void unwatch(long cq) {
        assert inLoop();
        queues -= NativeLoop.unwatch(handle, cq) == 0 ? 1 : 0;
    }

    /**
     * Runs the task once every completion that exists now has been dispatched: when the queues were seen empty, or
     * under load after {@code queueEntries} were taken from each. Any thread may call.
     */
    public void afterDrain(int queueEntries, Runnable task) {
        execute(() -> {
            long turns = 1 + (long) queues * queueEntries / TurnDescriptor.POLL_BATCH;
            drainWaiters.add(new DrainWaiter(turn + turns, task));
        });
    }

    /** Any thread may call, once nothing is watched any more. */
    public void stop() {
        execute(() -> running = false);
    }

    private void run() {
        LoopThread self = (LoopThread) Thread.currentThread();
        NativeOs.requestTimeSlice(TIME_SLICE_NS);
        owner = self;
        while (running) {
            turnOrFail(self, true);
            Runnable next = driver;
            if (next != null) {
                driver = null;
                Tasks.run(next);
            }
        }
        owner = null;
        requests.discardRequests();
        synchronized (this) {
            NativeLoop.destroy(handle);
        }
        stopped = true;
        runAfterStop();
    }

    private void turnOrFail(LoopThread self, boolean mayWait) {
        try {
            hasWorked = broken ? turnWithoutPolling(hasWorked || !mayWait) : turn(self, hasWorked, mayWait);
        } catch (Throwable t) {
            broken = true;
            hasWorked = false;
            self.afterPoll();
            failure.fail(t);
        }
    }

    /** Gives the thread to a scheduler, which must {@link #drive} the loop until it returns. Any thread may call. */
    public void lend(Runnable scheduler) {
        execute(() -> driver = scheduler);
    }

    /** Makes one turn for that scheduler. Without work, it sleeps for at most that long, or until it is woken. */
    public void drive(int maxSleepMs) {
        idler.limitSleep(maxSleepMs);
        turnOrFail((LoopThread) Thread.currentThread(), maxSleepMs > 0);
    }

    /** Ends the sleep of this turn, or of the next. Any thread may call. */
    public void wake() {
        notifyLoop();
    }

    /** No completion will be dispatched any more, so the queues count as drained. */
    private boolean turnWithoutPolling(boolean justWorked) {
        if (!justWorked) {
            Backoff.sleep(BROKEN_PAUSE_NS);
        }
        turn++;
        requests.discardRequests();
        requests.flush();
        runDrainWaiters(true);
        timers.runDue();
        hasTasks = true;
        runTasksAndActors();
        Tasks.afterTask();
        return hasTasks || !ready.isEmpty() || !deferred.isEmpty() || !drainWaiters.isEmpty();
    }

    /** Returns whether there was work. */
    private boolean turn(LoopThread self, boolean justWorked, boolean mayWait) {
        turn++;
        boolean busy = !mayWait || hasTasks || !ready.isEmpty() || !deferred.isEmpty() || !drainWaiters.isEmpty();
        self.beforePoll();
        int result = busy ? requests.turn(0, 0) : idler.turn(queues > 0, justWorked);
        self.afterPoll();
        boolean worked = busy;
        if ((result & RESULT_COMPLETIONS) != 0) {
            requests.dispatchCompletions();
            worked = true;
        }
        if (!drainWaiters.isEmpty()) {
            runDrainWaiters((result & RESULT_DRAINED) != 0);
        }
        if (isWoken()) {
            area.getAndSetInt(STATE_OFFSET, STATE_AWAKE);
            hasTasks = true;
            worked = true;
        }
        if (!worked || turn % TURNS_PER_CLOCK_READ == 0) {
            timers.runDue();
        }
        runTasksAndActors();
        return worked;
    }

    private void runDrainWaiters(boolean drained) {
        for (DrainWaiter next; (next = drainWaiters.peek()) != null && (drained || next.lastTurn() <= turn); ) {
            Tasks.run(drainWaiters.remove().task());
        }
    }

    private void runTasksAndActors() {
        if (hasTasks) {
            runTasks();
        }
        for (Actor actor; (actor = deferred.poll()) != null; ) {
            ready.add(actor);
        }
        runReadyActors();
    }

    /** Those that it leaves are the first of the next turn. */
    private void runReadyActors() {
        int sent = 0;
        for (Actor actor; (actor = ready.poll()) != null; ) {
            actor.scheduled = false;
            actor.lastTurn = turn;
            Tasks.run(actor.work);
            int queued = requests.queuedSends();
            if (queued >= SENDS_PER_POST && !ready.isEmpty() && !stopped) {
                sent += queued;
                if (sent >= SENDS_PER_TURN) {
                    break;
                }
                requests.flush();
            }
        }
    }

    private void runTasks() {
        Runnable task;
        for (int i = 0; i < TASKS_PER_TURN && (task = tasks.poll()) != null; i++) {
            Tasks.run(task);
        }
        Actor actor;
        for (int i = 0; i < TASKS_PER_TURN && (actor = wokenActors.poll()) != null; i++) {
            receive(actor);
        }
        hasTasks = !tasks.isEmpty() || !wokenActors.isEmpty();
    }

    private void runAfterStop() {
        // The runner looks for tasks again after letting go, so nobody has to wait for it. One that exits is replaced.
        do {
            Thread runner = runnerAfterStop.compareAndExchange(null, Thread.currentThread());
            if (runner != null
                    && !(LoopThread.isExiting(runner)
                            && runnerAfterStop.compareAndSet(runner, Thread.currentThread()))) {
                return;
            }
            owner = Thread.currentThread();
            try {
                do {
                    turn++;
                    hasTasks = true;
                    runTasksAndActors();
                } while (hasTasks || !ready.isEmpty() || !deferred.isEmpty());
            } finally {
                owner = null;
                runnerAfterStop.set(null);
            }
        } while (!tasks.isEmpty() || !wokenActors.isEmpty());
    }
}
