package io.verbflux.core.internal.buffer;

import java.util.ArrayDeque;

/** Bytes that are claimed whole, first come first served. Any thread may call. */
public final class Quota {
    private final long capacityBytes;
    private final ArrayDeque<Claim> waiting = new ArrayDeque<>();
    private long usedBytes;

    public Quota(long capacityBytes) {
        this.capacityBytes = capacityBytes;
    }

    public long capacityBytes() {
        return capacityBytes;
    }

    public synchronized long usedBytes() {
        return usedBytes;
    }

    /** Takes the bytes if they are free now. */
    public synchronized boolean tryTake(long bytes) {
        if (bytes > capacityBytes - usedBytes) {
            return false;
        }
        usedBytes += bytes;
        return true;
    }

    public synchronized void giveBack(long bytes) {
        usedBytes -= bytes;
        for (Claim next; (next = waiting.peek()) != null && tryTake(next.bytes); ) {
            waiting.remove();
            next.granted = true;
            next.onGranted.run();
        }
    }

    /** A reusable claim of one owner. {@code onGranted} runs on any thread, and must only wake that owner. */
    public Claim newClaim(Runnable onGranted) {
        return new Claim(onGranted);
    }

    /** One owner's request for bytes: queued at first, and then granted. */
    public final class Claim {
        private final Runnable onGranted;
        private long bytes;
        private volatile boolean granted;

        private Claim(Runnable onGranted) {
            this.onGranted = onGranted;
        }

        /** Whether the bytes are the owner's. If not, it joins the queue, and calls again once it is woken. */
        public boolean acquire(long wantedBytes) {
            if (bytes == 0) {
                synchronized (Quota.this) {
                    bytes = wantedBytes;
                    granted = waiting.isEmpty() && tryTake(bytes);
                    if (!granted) {
                        waiting.add(this);
                    }
                }
            }
            return granted;
        }

        /** Gives up the bytes, or the place in the queue. */
        public void release() {
            if (bytes != 0) {
                synchronized (Quota.this) {
                    if (!granted) {
                        waiting.remove(this);
                    }
                    giveBack(granted ? bytes : 0);
                    granted = false;
                    bytes = 0;
                }
            }
        }
    }
}
