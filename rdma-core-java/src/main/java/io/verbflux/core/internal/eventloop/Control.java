package io.verbflux.core.internal.eventloop;

import io.verbflux.core.internal.jni.NativeOs;
import io.verbflux.core.internal.os.Errors;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;

/**
 * A runtime's control thread. It does what takes milliseconds on hardware, so that no loop does, and it runs no user
 * code. Only that thread calls, unless a method says otherwise.
 */
public final class Control implements Executor {
    /** Something that holds verbs objects. The thread stops only after the last one has ended. */
    public interface Activity {
        /** The runtime is closing: end soon, and then call {@link Control#end}. */
        void abort();

        /**
         * The runtime has failed, and this has not ended after {@link #abort}: a step of that was lost, or is slow.
         * Tell whoever waits for it. It may still end later.
         */
        default void abandon() {}
    }

    /** A failed runtime abandons its activities when none has ended for this long. */
    private static final long ABANDON_NS = TimeUnit.SECONDS.toNanos(1);

    /** Then it stops without them, and their verbs objects stay. Destroying a queue pair can take 50 s. */
    private static final long GIVE_UP_NS = TimeUnit.SECONDS.toNanos(60);

    private static final long FAULT_PAUSE_NS = TimeUnit.MILLISECONDS.toNanos(10);

    private final int wakeFd;
    private final Thread thread;
    private final Timers timers = new Timers();
    private final RuntimeFailure failure;
    private final Timers.Timer abandonTimer = timers.newTimer(this::abandonAll);
    private Runnable afterLastActivity = () -> {};
    private Runnable disconnectAll = () -> {};
    private volatile boolean heapIsFull;
    private final Set<Activity> activities = new LinkedHashSet<>();
    private final List<Runnable> readers = new ArrayList<>();
    private int[] descriptors = {};
    private boolean[] ready = {};
    private List<Runnable> taken = new ArrayList<>();
    private boolean closing;
    private volatile boolean abandoned;

    /** Guarded by this. Not an ArrayDeque, which loses all its elements if the heap is full when it grows. */
    private List<Runnable> tasks = new ArrayList<>();

    private boolean stopped;

    /** Any thread may call, and then {@link #start}. */
    public Control(String name, RuntimeFailure failure) {
        this.failure = failure;
        this.wakeFd = (int) Errors.check(NativeOs.createEventFd(), "create the control thread's eventfd");
        this.thread = new RuntimeThread(this::run, name, failure);
        watch(wakeFd, () -> NativeOs.drainEventFd(wakeFd));
        failure.addListener(() -> execute(() -> {
            abandonTimer.start(ABANDON_NS);
            abortAll();
        }));
        failure.whileHeapIsFull(this::onFullHeap);
    }

    /**
     * Sets how this thread tells the peers if the runtime fails, and the heap has no room for ending its connections. That
     * must not allocate. Call it before {@link #start}.
     */
    public void disconnectWithoutHeapBy(Runnable task) {
        disconnectAll = task;
    }

    private synchronized void onFullHeap() {
        if (stopped) {
            return;
        }
        if (inControlThread()) {
            disconnectAll.run();
        } else {
            heapIsFull = true;
            NativeOs.writeEventFd(wakeFd);
        }
    }

    /** The thread runs {@code last} just before it stops. */
    public void start(Runnable last) {
        afterLastActivity = last;
        try {
            thread.start();
        } catch (OutOfMemoryError e) {
            NativeOs.close(wakeFd);
            throw e;
        }
    }

    /** Any thread may call. */
    public RuntimeFailure failure() {
        return failure;
    }

    /** Any thread may call. */
    public Thread thread() {
        return thread;
    }

    /** Any thread may call. */
    public boolean inControlThread() {
        return Thread.currentThread() == thread;
    }

    public Timers timers() {
        return timers;
    }

    /** Any thread may call. After the last activity, there is nothing left to act on, and the task is dropped. */
    @Override
    public void execute(Runnable task) {
        tryExecute(task);
    }

    /** The same, and returns false if the task is dropped. */
    public synchronized boolean tryExecute(Runnable task) {
        if (!stopped) {
            if (tasks.isEmpty()) {
                NativeOs.writeEventFd(wakeFd);
            }
            tasks.add(task);
        }
        return !stopped;
    }

    /** As {@link #execute}, but a thread that may wait does so. This one never waits, so that is short. */
    public void executeAndWait(Runnable task) {
        CompletableFuture<Boolean> done = new CompletableFuture<>();
        boolean accepted = tryExecute(() -> {
            Tasks.run(task);
            done.complete(true);
        });
        if (accepted && RuntimeThread.mayWait()) {
            done.join();
        }
    }

    /** Runs {@code start} on this thread, or else {@code ifClosed} on some thread. Any thread may call. */
    public void executeUnlessClosed(Runnable start, Runnable ifClosed) {
        if (!tryExecute(() -> (closing ? ifClosed : start).run())) {
            ifClosed.run();
        }
    }

    /** Calls {@code reader} whenever the descriptor is readable, or has failed. */
    public void watch(int fd, Runnable reader) {
        int[] more = Arrays.copyOf(descriptors, descriptors.length + 1);
        more[descriptors.length] = fd;
        readers.add(reader);
        descriptors = more;
    }

    /** Stops calling that descriptor's reader, from the next turn on. */
    public void unwatch(int fd) {
        Arrays.setAll(descriptors, i -> descriptors[i] == fd ? -1 : descriptors[i]);
    }

    public void begin(Activity activity) {
        assert inControlThread();
        activities.add(activity);
        if (closing) {
            execute(activity::abort);
        }
    }

    public void end(Activity activity) {
        assert inControlThread();
        activities.remove(activity);
        if (abandonTimer.isRunning()) {
            abandonTimer.start(ABANDON_NS);
        }
    }

    /** Aborts every activity, and stops after them. Any thread may call. */
    public void close() {
        execute(this::abortAll);
    }

    private void abortAll() {
        if (!closing) {
            closing = true;
            List.copyOf(activities).forEach(activity -> Tasks.run(activity::abort));
        }
    }

    private void abandonAll() {
        List.copyOf(activities).forEach(activity -> Tasks.run(activity::abandon));
        timers.schedule(GIVE_UP_NS, activities::clear);
        abandoned = true;
    }

    /** Whether the runtime has failed and its end is stuck, so that nobody should wait for it. Any thread may call. */
    public boolean hasAbandoned() {
        return abandoned;
    }

    private void run() {
        do {
            try {
                turn();
            } catch (Throwable t) {
                failure.fail(t);
                Backoff.sleep(FAULT_PAUSE_NS);
            }
        } while (!tryStop());
        Tasks.run(afterLastActivity);
    }

    /** With nothing to do it allocates nothing, so an idle runtime outlasts a full heap. */
    private void turn() {
        if (ready.length != descriptors.length) {
            ready = new boolean[descriptors.length];
        }
        Arrays.fill(ready, false);
        NativeOs.poll(descriptors, ready, timers.sleepMs());
        if (heapIsFull) {
            heapIsFull = false;
            disconnectAll.run();
        }
        for (int i = 0; i < ready.length; i++) {
            if (ready[i]) {
                Tasks.run(readers.get(i));
            }
        }
        takeTasks();
        for (int i = 0; i < taken.size(); i++) {
            Tasks.run(taken.get(i));
        }
        taken.clear();
        timers.runDue();
    }

    private synchronized void takeTasks() {
        List<Runnable> empty = taken;
        empty.clear();
        taken = tasks;
        tasks = empty;
    }

    private synchronized boolean tryStop() {
        stopped = closing && activities.isEmpty() && tasks.isEmpty();
        if (stopped) {
            NativeOs.close(wakeFd);
        }
        return stopped;
    }
}
