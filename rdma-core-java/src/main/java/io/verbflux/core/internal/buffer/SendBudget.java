package io.verbflux.core.internal.buffer;

import io.verbflux.core.ResourceLimitException;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Counts the encoded messages that a runtime's connections hold. A value that was requested must be taken, so this
 * decides how much is requested, and refuses one only to save the heap.
 *
 * <p>Each connection may always hold one value, and many connections can so overdraw the share. A server then stops
 * taking and requesting large messages, since it answers them. A client never does, or two ends could wait for each
 * other. Any thread may call.
 */
public final class SendBudget {
    /** A stream may hold this fraction of what is free. So any number of stalled streams leave some. */
    private static final int STREAM_FRACTION = 8;

    /** Beyond the servers' limit, their connections divide this fraction of it. So slow ones stop no modest one. */
    private static final int SPARE_FRACTION = 4;

    private static final AtomicLong IDS = new AtomicLong();

    private final long shareBytes;
    private final long serverLimitBytes;
    private final long hardLimitBytes;
    private final AtomicLong heldBytes = new AtomicLong();
    private final AtomicLong heldByServers = new AtomicLong();

    /** How many of the servers' connections hold more than a small message. */
    private final AtomicLong largeHolders = new AtomicLong();

    /** Guarded by this. */
    private final Set<Account> waiting = new LinkedHashSet<>();

    private volatile boolean anyWaits;
    private final AtomicLong wakeUps = new AtomicLong();

    SendBudget(long shareBytes, long serverLimitBytes, long hardLimitBytes) {
        this.shareBytes = shareBytes;
        this.serverLimitBytes = serverLimitBytes;
        this.hardLimitBytes = hardLimitBytes;
    }

    public long shareBytes() {
        return shareBytes;
    }

    /** The most that one request to a publisher should ever be able to bring. */
    public long maxOvershootBytes() {
        return serverLimitBytes;
    }

    /** The same for now. It falls to nothing as the runtime comes to hold twice that. */
    public long overshootBytes() {
        return Math.max(0, serverLimitBytes - Math.max(0, heldBytes.get() - serverLimitBytes));
    }

    /** Whether the runtime holds so much that the heap is in danger. */
    public boolean isOverHardLimit() {
        return heldBytes.get() > hardLimitBytes;
    }

    public ResourceLimitException overHardLimit() {
        return new ResourceLimitException(
                "peers have yet to take " + heldBytes.get() + " bytes of messages, and the limit is " + hardLimitBytes
                        + ". Start fewer sends at once, send shorter messages, or raise -Xmx or maxBufferedBytes.");
    }

    public long heldBytes() {
        return heldBytes.get();
    }

    /** The most that one stream should hold now. */
    public long streamLimitBytes() {
        return Math.max(0, shareBytes - heldBytes.get()) / STREAM_FRACTION;
    }

    /** The same for a call's messages that have no credit yet. They leave half of the share to others. */
    public long prefetchLimitBytes() {
        return Math.max(0, shareBytes / 2 - heldBytes.get()) / STREAM_FRACTION;
    }

    /** Counts such messages, or if negative stops counting them. They are no connection's fault, so on no account. */
    public void addPrefetched(long bytes) {
        heldBytes.addAndGet(bytes);
    }

    /** {@code wake} may run on any thread, and must only have the connection pumped. */
    public Account newAccount(boolean isServer, Runnable wake) {
        return new Account(isServer, wake);
    }

    private void wakeAll() {
        List<Account> woken;
        synchronized (this) {
            woken = List.copyOf(waiting);
            waiting.clear();
            anyWaits = false;
        }
        wakeUps.incrementAndGet();
        woken.forEach(account -> account.wake.run());
    }

    private synchronized void setWaiting(Account account, boolean waits) {
        if (waits) {
            waiting.add(account);
        } else {
            waiting.remove(account);
        }
        anyWaits = !waiting.isEmpty();
    }

    /** One connection's part. Only its loop calls, unless a method says otherwise. */
    public final class Account {
        private final long id = IDS.incrementAndGet();
        private final boolean isServer;
        private final Runnable wake;
        private final AtomicLong ownBytes = new AtomicLong();
        private boolean isWaiting;
        private boolean wasRefused;

        private Account(boolean isServer, Runnable wake) {
            this.isServer = isServer;
            this.wake = wake;
        }

        /** Names the connection as the owner of a buffer. Any thread may call. */
        public long id() {
            return id;
        }

        /** Any thread may call. */
        public SendBudget budget() {
            return SendBudget.this;
        }

        /** Counts bytes that it now holds, or if negative no longer holds. Any thread may call. */
        public void add(long bytes) {
            heldBytes.addAndGet(bytes);
            if (isServer) {
                long own = ownBytes.addAndGet(bytes);
                boolean isLarge = own > BufferBudget.SMALL_MESSAGE_BYTES;
                if (isLarge != (own - bytes > BufferBudget.SMALL_MESSAGE_BYTES)) {
                    largeHolders.addAndGet(isLarge ? 1 : -1);
                }
                if (heldByServers.addAndGet(bytes) <= serverLimitBytes && anyWaits) {
                    wakeAll();
                }
            }
        }

        /** Whether other connections hold so much that this one should leave a message of that length. Any thread may call. */
        public boolean isOverdrawn(int lengthBytes) {
            if (!isServer || lengthBytes <= BufferBudget.SMALL_MESSAGE_BYTES) {
                return false;
            }
            long own = ownBytes.get();
            return heldByServers.get() - own > serverLimitBytes
                    && own + lengthBytes > serverLimitBytes / SPARE_FRACTION / Math.max(1, largeHolders.get() + 1);
        }

        /** The opposite of {@link #isOverdrawn}. After a refusal, the connection is woken when it should ask again. */
        public boolean mayTake(int lengthBytes) {
            if (!isOverdrawn(lengthBytes)) {
                return true;
            }
            isWaiting = true;
            setWaiting(this, true);
            boolean refused = isOverdrawn(lengthBytes);
            wasRefused |= refused;
            return !refused;
        }

        /** Call it after each pump. One that did not ask again has stopped waiting. */
        public void afterPump() {
            if (isWaiting && !wasRefused) {
                isWaiting = false;
                setWaiting(this, false);
            }
            wasRefused = false;
        }

        public boolean isWaiting() {
            return isWaiting;
        }

        /**
         * Whether it holds more than a small message, while connections wait for memory. If nobody does, more than a
         * stream's floor counts: the limit has room for that much of every stream.
         */
        public boolean holdsUpOthers() {
            long allowedBytes = largeHolders.get() > 0 ? BufferBudget.SMALL_MESSAGE_BYTES : BufferBudget.FLOOR_BYTES;
            return anyWaits && ownBytes.get() > allowedBytes;
        }

        /** Grows whenever those that waited could go on. */
        public long wakeUps() {
            return wakeUps.get();
        }
    }
}
