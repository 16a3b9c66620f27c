package io.verbflux.core.internal.eventloop;

import java.util.ArrayDeque;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.IntSupplier;
import java.util.function.LongSupplier;

/**
 * Lets a loop's connections that have a long backlog send in bursts, a few connections at a time. When thousands each send
 * a few frames in turn, the state of each has left the cache at both ends before its next. And all other work waits for
 * the whole round. Only the loop calls.
 */
public final class BurstScheduler {
    /** With no more connections than this, nobody waits. */
    public static final int MAX_CACHED_CONNECTIONS = 1024;

    public static final int BURST_FRAMES = 64;
    /** How many may be in a burst at once. */
    static final int SLOTS = 16;
    /** When no burst has begun for this long, the oldest loses its slot, as its peer is slow. It may still finish. */
    static final long MAX_GAP_NS = 1_000_000;
    /** The same, in time in which the loop had nothing to do. */
    static final long MAX_IDLE_GAP_NS = 100_000;

    /** One connection. */
    public final class Member {
        private final Runnable wake;
        private int framesLeft;
        private boolean isWaiting;
        private boolean hasSlot;
        private boolean hasLeft;

        private Member(Runnable wake) {
            this.wake = wake;
        }

        /** Whether it may post another frame of its backlog. If not, it will be woken. */
        public boolean mayPost() {
            if (framesLeft == 0 && !isWaiting) {
                askForBurst(this);
            }
            return framesLeft != 0;
        }

        /** It has posted such a frame. */
        public void onPosted(boolean isLast) {
            if (framesLeft != 0 && (--framesLeft == 0 || isLast)) {
                framesLeft = 0;
                freeSlot(this);
            }
        }

        public boolean isWaiting() {
            return isWaiting;
        }

        /** It sends nothing more. */
        public void leave() {
            hasLeft = true;
            isWaiting = false;
            freeSlot(this);
        }
    }

    private final Actor actor = new Actor(this::run);
    private final Consumer<Actor> loop;
    private final LongSupplier clockNs;
    private final BooleanSupplier isCrowded;
    private final LongSupplier completions;
    private final ArrayDeque<Member> waiting = new ArrayDeque<>();
    private final ArrayDeque<Member> inSlots = new ArrayDeque<>();

    private long lastRunNs;
    private long completionsAtRun;
    private long gapNs;

    BurstScheduler(Consumer<Actor> loop, LongSupplier clockNs, LongSupplier completions, BooleanSupplier isCrowded) {
        this.loop = loop;
        this.clockNs = clockNs;
        this.completions = completions;
        this.isCrowded = isCrowded;
        lastRunNs = clockNs.getAsLong();
    }

    /** Any thread may call. */
    public static BurstScheduler on(Loop loop, IntSupplier connections) {
        return new BurstScheduler(
                loop::schedule,
                System::nanoTime,
                loop.requests()::completions,
                () -> connections.getAsInt() > MAX_CACHED_CONNECTIONS);
    }

    /** Any thread may call. */
    public Member newMember(Runnable wake) {
        return new Member(wake);
    }

    private void askForBurst(Member member) {
        if (member.hasLeft || !isCrowded.getAsBoolean()) {
            member.framesLeft = BURST_FRAMES;
        } else if (waiting.isEmpty() && inSlots.size() < SLOTS) {
            beginBurst(member);
        } else {
            waiting.add(member);
            member.isWaiting = true;
            loop.accept(actor);
        }
    }

    private void beginBurst(Member member) {
        inSlots.add(member);
        member.hasSlot = true;
        member.isWaiting = false;
        member.framesLeft = BURST_FRAMES;
        gapNs = 0;
    }

    private void freeSlot(Member member) {
        if (member.hasSlot) {
            member.hasSlot = false;
            inSlots.remove(member);
        }
    }

    /** It runs in each turn of the loop while any member waits. */
    private void run() {
        long nowNs = clockNs.getAsLong();
        boolean wasIdle = completions.getAsLong() == completionsAtRun;
        gapNs += (nowNs - lastRunNs) * (wasIdle ? MAX_GAP_NS / MAX_IDLE_GAP_NS : 1);
        lastRunNs = nowNs;
        completionsAtRun = completions.getAsLong();
        if (gapNs >= MAX_GAP_NS && inSlots.size() == SLOTS) {
            freeSlot(inSlots.element());
        }
        for (Member next; inSlots.size() < SLOTS && (next = waiting.poll()) != null; ) {
            if (!next.hasLeft) {
                beginBurst(next);
                next.wake.run();
            }
        }
        if (!waiting.isEmpty()) {
            loop.accept(actor);
        }
    }
}
