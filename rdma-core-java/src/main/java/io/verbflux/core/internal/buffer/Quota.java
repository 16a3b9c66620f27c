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

    public synchronized boolean hasWaiters() {
        return !waiting.isEmpty();
    }

    /** Takes the bytes if they are free now, and nobody waits. */
    public boolean tryTake(long bytes) {
        return tryTake(bytes, 0);
    }

    /** The same, if that leaves {@code keptFreeBytes}. */
    public synchronized boolean tryTake(long bytes, long keptFreeBytes) {
        if (!waiting.isEmpty() || bytes > capacityBytes - keptFreeBytes - usedBytes) {
            return false;
        }
        usedBytes += bytes;
        return true;
    }

    public synchronized void giveBack(long bytes) {
        usedBytes -= bytes;
        for (Claim next; (next = waiting.peek()) != null && next.tryGrant(); ) {
            waiting.remove();
            next.onGranted.run();
        }
    }

    /** A reusable claim of one owner. {@code onGranted} runs on any thread, and must only wake that owner. */
    public Claim newClaim(Runnable onGranted) {
        return new Claim(onGranted);
    }

    /** One owner's place in the queue. A claim for more than the capacity is granted when nothing else is out. */
    public final class Claim {
        private final Runnable onGranted;
        private long bytes;
        private boolean granted;

        private Claim(Runnable onGranted) {
            this.onGranted = onGranted;
        }

        /**
         * Takes the bytes, which the owner must then {@linkplain #giveBack give back}. If it returns false, it has joined
         * the queue, and the owner asks for the same bytes again once it is woken.
         */
        public boolean acquire(long wantedBytes) {
            synchronized (Quota.this) {
                if (bytes == 0) {
                    bytes = wantedBytes;
                    if (!waiting.isEmpty() || !tryGrant()) {
                        waiting.add(this);
                    }
                }
                boolean acquired = granted;
                granted = false;
                bytes = acquired ? 0 : bytes;
                return acquired;
            }
        }

        private boolean tryGrant() {
            granted = usedBytes == 0 || bytes <= capacityBytes - usedBytes;
            usedBytes += granted ? bytes : 0;
            return granted;
        }

        /** Whether the last {@link #acquire} has returned false. Only the owner calls. */
        public boolean isPending() {
            return bytes != 0;
        }

        /** Gives up the place in the queue, and the bytes if they were granted meanwhile. */
        public void cancel() {
            if (isPending()) {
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
