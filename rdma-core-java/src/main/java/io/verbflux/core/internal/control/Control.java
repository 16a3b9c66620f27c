package io.verbflux.core.internal.control;

import io.verbflux.core.internal.device.Errors;
import io.verbflux.core.internal.jni.NativeOs;
import io.verbflux.core.internal.loop.RuntimeThread;
import io.verbflux.core.internal.loop.Tasks;
import io.verbflux.core.internal.loop.Timers;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/**
 * A runtime's control thread. It does what takes milliseconds on hardware, so that no loop does, and it runs no user
 * code. Only that thread calls, unless a method says otherwise.
 */
public final class Control implements Executor {
    /** Something that holds verbs objects. The thread stops only after the last one has ended. */
    public interface Activity {
        /** The runtime is closing: end soon, and then call {@link Control#end}. */
        void abort();
    }

    private final int wakeFd;
    private final Thread thread;
    private final Timers timers = new Timers();
    private Runnable afterLastActivity = () -> {};
    private final Set<Activity> activities = new LinkedHashSet<>();
    private final List<Runnable> readers = new ArrayList<>();
    private int[] descriptors = {};
    private boolean closing;

    /** Guarded by this. */
    private ArrayDeque<Runnable> tasks = new ArrayDeque<>();

    private boolean stopped;

    /** Any thread may call, and then {@link #start}. */
    public Control(String name) {
        this.wakeFd = (int) Errors.check(NativeOs.createEventFd(), "create the control thread's eventfd");
        this.thread = RuntimeThread.create(this::run, name);
        watch(wakeFd, () -> NativeOs.clear(wakeFd));
    }

    /** {@code last} is the thread's last act. */
    public void start(Runnable last) {
        afterLastActivity = last;
        thread.start();
    }

    /** Any thread may call. */
    public Thread thread() {
        return thread;
    }

    public Timers timers() {
        return timers;
    }

    /** Any thread may call. After the last activity, there is nothing left to act on, and the task is dropped. */
    @Override
    public void execute(Runnable task) {
        tryExecute(task);
    }

    private synchronized boolean tryExecute(Runnable task) {
        if (!stopped) {
            if (tasks.isEmpty()) {
                NativeOs.signal(wakeFd);
            }
            tasks.add(task);
        }
        return !stopped;
    }

    /** As {@link #execute}, but a thread that is not a runtime's waits for it. This one never waits, so that is short. */
    public void executeAndWait(Runnable task) {
        CompletableFuture<Boolean> done = new CompletableFuture<>();
        boolean taken = tryExecute(() -> {
            Tasks.run(task);
            done.complete(true);
        });
        if (taken && !(Thread.currentThread() instanceof RuntimeThread)) {
            done.join();
        }
    }

    /** Runs {@code start} on this thread, or else {@code ifClosed} on some thread. Any thread may call. */
    public void executeUnlessClosed(Runnable start, Runnable ifClosed) {
        if (!tryExecute(() -> (closing ? ifClosed : start).run())) {
            ifClosed.run();
        }
    }

    /** Calls {@code reader} whenever the descriptor is readable, until the thread stops. */
    public void watch(int fd, Runnable reader) {
        descriptors = Arrays.copyOf(descriptors, descriptors.length + 1);
        descriptors[descriptors.length - 1] = fd;
        readers.add(reader);
    }

    public void begin(Activity activity) {
        activities.add(activity);
        if (closing) {
            execute(activity::abort);
        }
    }

    public void end(Activity activity) {
        activities.remove(activity);
    }

    /** Aborts every activity, and stops after them. Any thread may call. */
    public void close() {
        execute(() -> {
            if (!closing) {
                closing = true;
                List.copyOf(activities).forEach(activity -> Tasks.run(activity::abort));
            }
        });
    }

    private void run() {
        do {
            boolean[] ready = new boolean[descriptors.length];
            NativeOs.poll(descriptors, ready, timers.sleepMs());
            for (int i = 0; i < ready.length; i++) {
                if (ready[i]) {
                    Tasks.run(readers.get(i));
                }
            }
            takeTasks().forEach(Tasks::run);
            timers.runDue();
        } while (!tryStop());
        afterLastActivity.run();
    }

    private synchronized ArrayDeque<Runnable> takeTasks() {
        ArrayDeque<Runnable> taken = tasks;
        tasks = new ArrayDeque<>();
        return taken;
    }

    private synchronized boolean tryStop() {
        stopped = closing && activities.isEmpty() && tasks.isEmpty();
        if (stopped) {
            NativeOs.close(wakeFd);
        }
        return stopped;
    }
}
