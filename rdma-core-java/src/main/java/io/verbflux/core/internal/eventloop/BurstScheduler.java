package io.verbflux.core.internal.eventloop;

import java.util.ArrayDeque;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.IntSupplier;
import java.util.function.LongSupplier;

/**
 * Lets a loop's streams whose publishers always have more send in bursts, a few streams at a time. When thousands each send
 * a few frames in turn, the state of each has left the cache at both ends before its next. And all other work waits for the
 * whole round. A publisher's first burst needs no slot. Only the loop calls, unless a method says otherwise.
 */
public final class BurstScheduler {
    /** With no more connections than this, nobody waits. */
    public static final int MAX_CACHED_CONNECTIONS = 1024;

    public static final int BURST_BYTES = 256 << 10;
    /** How many may be in a burst at once. */
    static final int SLOTS = 16;
    /** A burst ends when the loop has worked this long since it began, so that a slow loop does not lengthen the wait. */
    static final long MAX_BUSY_NS = SLOTS * 200_000L;
    /** When the loop has had nothing to do for this long, the peer is slow. The burst goes on, but gives up its slot. */
    static final long MAX_IDLE_NS = MAX_BUSY_NS / 2;

    private final class Member extends IntrusiveQueue.Node<Member> implements SendAllowance {
        private final Runnable wake;
        private final BooleanSupplier isUrgent;
        private long bytesLeft;
        private boolean isWaiting;
        private boolean hasSlot;
        private long busyAtStartNs;
        private long idleAtStartNs;
        private boolean isQueued;

        Member(Runnable wake, BooleanSupplier isUrgent) {
            this.wake = wake;
            this.isUrgent = isUrgent;
        }

        @Override
        public boolean mayRequest(long bytesInARow) {
            if (bytesInARow < BURST_BYTES) {
                return true;
            }
            if (bytesLeft <= 0) {
                askForBurst(this);
            }
            return bytesLeft > 0;
        }

        @Override
        public void spend(long bytes) {
            bytesLeft -= bytes;
            if (bytesLeft <= 0) {
                freeSlot(this);
            }
        }

        @Override
        public void reset() {
            freeSlot(this);
            bytesLeft = 0;
            isWaiting = false;
        }

        @Override
        public boolean isWaiting() {
            return isWaiting;
        }

        void allowBurst() {
            bytesLeft = BURST_BYTES;
            isWaiting = false;
        }
    }

    private final Actor actor = new Actor(this::run);
    private final Consumer<Actor> loop;
    private final LongSupplier clockNs;
    private final LongSupplier completions;
    private final IntSupplier connections;
    /** It never grows. */
    private final ArrayDeque<Member> inSlots = new ArrayDeque<>(SLOTS);

    private final IntrusiveQueue<Member> queued = new IntrusiveQueue<>();
    /** The loop's time, by whether it had completions between two readings of the clock. */
    private long busyNs;

    private long idleNs;
    private long lastReadNs;
    private long lastCompletions;

    BurstScheduler(Consumer<Actor> loop, LongSupplier clockNs, LongSupplier completions, IntSupplier connections) {
        this.loop = loop;
        this.clockNs = clockNs;
        this.completions = completions;
        this.connections = connections;
        lastReadNs = clockNs.getAsLong();
    }

    /** Any thread may call. */
    public static BurstScheduler on(Loop loop, IntSupplier connections) {
        return new BurstScheduler(loop::schedule, System::nanoTime, loop.requests()::completions, connections);
    }

    /** For a stream, which does not wait while it is urgent. Any thread may call. */
    public SendAllowance newAllowance(Runnable wake, BooleanSupplier isUrgent) {
        return new Member(wake, isUrgent);
    }

    private void askForBurst(Member member) {
        if (connections.getAsInt() <= MAX_CACHED_CONNECTIONS || member.isUrgent.getAsBoolean()) {
            member.allowBurst();
        } else if (queued.isEmpty() && inSlots.size() < SLOTS) {
            advanceClock();
            giveSlot(member);
        } else {
            member.isWaiting = true;
            enqueue(member);
        }
    }

    private void enqueue(Member member) {
        if (!member.isQueued) {
            member.isQueued = true;
            queued.add(member);
            loop.accept(actor);
        }
    }

    private void giveSlot(Member member) {
        inSlots.add(member);
        member.hasSlot = true;
        member.busyAtStartNs = busyNs;
        member.idleAtStartNs = idleNs;
        member.allowBurst();
    }

    private void freeSlot(Member member) {
        if (member.hasSlot) {
            member.hasSlot = false;
            inSlots.remove(member);
        }
    }

    private void advanceClock() {
        long nowNs = clockNs.getAsLong();
        long completionsNow = completions.getAsLong();
        if (completionsNow == lastCompletions) {
            idleNs += nowNs - lastReadNs;
        } else {
            busyNs += nowNs - lastReadNs;
        }
        lastReadNs = nowNs;
        lastCompletions = completionsNow;
    }

    /** A burst that could not begin is kept, or a stream that also waits for memory might never send. */
    private void takeOverdueSlots() {
        for (Member oldest; (oldest = inSlots.peek()) != null; freeSlot(oldest)) {
            if (busyNs - oldest.busyAtStartNs >= MAX_BUSY_NS) {
                oldest.bytesLeft = oldest.bytesLeft == BURST_BYTES ? BURST_BYTES : 0;
            } else if (idleNs - oldest.idleAtStartNs < MAX_IDLE_NS) {
                return;
            }
        }
    }

    /** It runs again and again while any member is queued. */
    private void run() {
        advanceClock();
        takeOverdueSlots();
        for (Member member; inSlots.size() < SLOTS && (member = queued.poll()) != null; ) {
            member.isQueued = false;
            if (member.isWaiting) {
                giveSlot(member);
                member.wake.run();
            }
        }
        if (!queued.isEmpty()) {
            loop.accept(actor);
        }
    }
}
