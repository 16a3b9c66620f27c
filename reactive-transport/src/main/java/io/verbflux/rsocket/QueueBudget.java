package io.verbflux.rsocket;

import io.verbflux.core.ResourceLimitException;
import java.util.Comparator;
import java.util.HashSet;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * One limit on the memory of many connections' queued frames. RSocket cannot be refused a frame, so beyond the limit the
 * connection that holds the most is ended. Any thread may call. No other lock is taken under this object's.
 */
final class QueueBudget {
    private final long limitBytes;

    /** Guarded by this, as are the accounts' fields. An account joins with its first queued frame. */
    private final Set<Account> accounts = new HashSet<>();

    private volatile long totalBytes;

    QueueBudget(long limitBytes) {
        this.limitBytes = limitBytes;
    }

    long limitBytes() {
        return limitBytes;
    }

    long totalBytes() {
        return totalBytes;
    }

    /** {@code evict} may run on any thread. It must drop the queued frames, and run no user code. */
    Account newAccount(Consumer<ResourceLimitException> evict) {
        return new Account(evict);
    }

    /** Ends connections until the others fit. The caller must hold no sender's lock, as this takes theirs. */
    void enforce() {
        for (Runnable eviction; (eviction = nextEviction()) != null; ) {
            eviction.run();
        }
    }

    /** It closes the account at once, or a second thread would end another connection for the same excess. */
    private synchronized @Nullable Runnable nextEviction() {
        if (totalBytes > limitBytes) {
            accounts.forEach(Account::refresh);
        }
        if (totalBytes <= limitBytes) {
            return null;
        }
        Account largest = accounts.stream()
                .max(Comparator.comparingLong(account -> account.heldBytes))
                .orElseThrow();
        ResourceLimitException cause = new ResourceLimitException(largest.heldBytes
                + " bytes of RSocket frames wait for the peer, the most of any connection. All of the JVM's queues hold "
                + totalBytes + ", which is over their limit of " + limitBytes + ". Request less at a time (limitRate),"
                + " keep fewer requests in flight, raise -Xmx, or give the transport a maxQueuedBytes of its own.");
        largest.close();
        return () -> largest.evict.accept(cause);
    }

    /** One connection's part. */
    final class Account {
        private final Consumer<ResourceLimitException> evict;
        private long heldBytes;
        private @Nullable LongSupplier unsentBytes;
        private boolean closed;

        private Account(Consumer<ResourceLimitException> evict) {
            this.evict = evict;
        }

        /** Sets what it holds. If it returns false, the caller must {@link #enforce} the limit. */
        boolean hold(long bytes) {
            synchronized (QueueBudget.this) {
                if (!closed) {
                    if (heldBytes == 0 && bytes > 0) {
                        accounts.add(this);
                    }
                    set(bytes);
                }
                return totalBytes <= limitBytes;
            }
        }

        /** Its frames have moved to the streams, and count until they leave those. The supplier must take no lock. */
        void holdUntilSent(LongSupplier unsent) {
            synchronized (QueueBudget.this) {
                unsentBytes = unsent;
            }
        }

        private void refresh() {
            if (unsentBytes != null) {
                set(Math.min(heldBytes, unsentBytes.getAsLong()));
            }
        }

        @SuppressWarnings("NonAtomicVolatileUpdate") // the callers hold the lock
        private void set(long bytes) {
            totalBytes += bytes - heldBytes;
            heldBytes = bytes;
        }

        boolean isClosed() {
            synchronized (QueueBudget.this) {
                return closed;
            }
        }

        /** Gives all back, and counts nothing from now on. */
        void close() {
            synchronized (QueueBudget.this) {
                set(0);
                closed = true;
                accounts.remove(this);
            }
        }
    }
}
