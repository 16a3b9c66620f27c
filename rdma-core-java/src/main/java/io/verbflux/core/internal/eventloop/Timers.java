package io.verbflux.core.internal.eventloop;

import java.util.ArrayDeque;
import java.util.PriorityQueue;
import java.util.concurrent.TimeUnit;

/** The clock and the deadlines of one thread. */
public final class Timers {
    private final PriorityQueue<Timer> queue = new PriorityQueue<>((a, b) -> Long.signum(a.deadlineNs - b.deadlineNs));
    private final ArrayDeque<Moment> unread = new ArrayDeque<>();
    private long skippedNs;

    /** {@link System#nanoTime}, and what a test has skipped. */
    public long nowNs() {
        return System.nanoTime() + skippedNs;
    }

    /**
     * For tests: moves the clock on, but not past the next deadline, as a periodic check that comes late counts as only
     * one. Returns by how much.
     */
    public long skip(long maxNs) {
        long nowNs = readClock();
        Timer next = queue.peek();
        long stepNs = next == null ? maxNs : Math.max(0, Math.min(maxNs, next.deadlineNs - nowNs));
        skippedNs += stepNs;
        return stepNs;
    }

    public Moment newMoment() {
        return new Moment();
    }

    /** A reusable timer, so that a repeating one allocates nothing. */
    public Timer newTimer(Runnable task) {
        return new Timer(task);
    }

    public Timer schedule(long delayNs, Runnable task) {
        Timer timer = new Timer(task);
        timer.start(delayNs);
        return timer;
    }

    /** Returns whether any was due. */
    public boolean runDue() {
        boolean ran = false;
        long nowNs = queue.isEmpty() && unread.isEmpty() ? 0 : readClock();
        for (Timer next; (next = queue.peek()) != null && next.deadlineNs - nowNs <= 0; ran = true) {
            queue.remove();
            next.running = false;
            Tasks.run(next.task);
        }
        return ran;
    }

    /** How long the thread may sleep, rounded up, or -1 without a deadline. */
    public int sleepMs() {
        long nowNs = readClock();
        Timer next = queue.peek();
        if (next == null) {
            return -1;
        }
        long ms = TimeUnit.NANOSECONDS.toMillis(next.deadlineNs - nowNs + 999_999);
        return (int) Math.max(0, Math.min(ms, Integer.MAX_VALUE));
    }

    private long readClock() {
        long nowNs = nowNs();
        for (Moment moment; (moment = unread.poll()) != null; ) {
            moment.isUnread = false;
            moment.timeNs = nowNs;
        }
        return nowNs;
    }

    /** When something last happened, or a little later: the time is that of the thread's next look at the clock. */
    public final class Moment {
        private long timeNs = nowNs();
        private boolean isUnread;

        private Moment() {}

        public void mark() {
            if (!isUnread) {
                isUnread = true;
                unread.add(this);
            }
        }

        public long elapsedNs() {
            return readClock() - timeNs;
        }
    }

    /** A task that runs once for each start. */
    public final class Timer {
        private final Runnable task;
        private long deadlineNs;
        private boolean running;

        private Timer(Runnable task) {
            this.task = task;
        }

        public boolean isRunning() {
            return running;
        }

        public void start(long delayNs) {
            startAt(nowNs() + delayNs);
        }

        /** Fires at a multiple of the period, at least half of it away, so that many timers share one wake-up. */
        public void startAligned(long periodNs) {
            long earliestNs = nowNs() + periodNs / 2;
            startAt(earliestNs - Math.floorMod(earliestNs, periodNs) + periodNs);
        }

        private void startAt(long newDeadlineNs) {
            cancel();
            deadlineNs = newDeadlineNs;
            running = true;
            queue.add(this);
        }

        public void cancel() {
            if (running) {
                running = false;
                queue.remove(this);
            }
        }
    }
}
