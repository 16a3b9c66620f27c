package io.verbflux.core.internal.counters;

import io.verbflux.core.internal.eventloop.RuntimeFailure;
import io.verbflux.core.internal.eventloop.RuntimeThread;
import io.verbflux.core.internal.eventloop.Tasks;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.util.ArrayDeque;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.agrona.collections.LongHashSet;
import org.jspecify.annotations.Nullable;

/**
 * The one thread that touches a runtime's counters file. A page fault, a full file system or a truncated file can hold
 * up or end this thread, and so no loop. Any thread may call.
 */
final class CountersWriter {
    private static final long BUSY_PERIOD_NS = TimeUnit.MILLISECONDS.toNanos(100);
    private static final long IDLE_PERIOD_NS = TimeUnit.SECONDS.toNanos(1);

    private final CountersFile file;
    private final Resources resources;
    private final Counters counters;
    private final Thread thread;
    private final RecordImage copy = new RecordImage();

    /** What was taken but is not yet written, which a full heap only delays. */
    private @Nullable ConnectionCounters unwrittenConnection;

    private @Nullable LongHashSet unwrittenResources;

    /** Guarded by this, as are the next two. */
    private final ArrayDeque<ConnectionCounters> changedConnections = new ArrayDeque<>();

    private LongHashSet changedResources = new LongHashSet();
    private boolean idle;

    private volatile boolean stopped;

    CountersWriter(String name, CountersFile file, Resources resources, Counters counters, RuntimeFailure failure) {
        this.file = file;
        this.resources = resources;
        this.counters = counters;
        this.thread = new RuntimeThread(this::run, name, failure);
    }

    Thread thread() {
        return thread;
    }

    synchronized void onChanged(ConnectionCounters connection) {
        if (!connection.queued && !stopped) {
            connection.queued = true;
            changedConnections.add(connection);
            wake();
        }
    }

    synchronized void onResourceChanged(long id) {
        if (!stopped) {
            changedResources.add(id);
            wake();
        }
    }

    synchronized void wake() {
        if (idle) {
            idle = false;
            LockSupport.unpark(thread);
        }
    }

    void stop() {
        stopped = true;
        LockSupport.unpark(thread);
    }

    private void run() {
        try (file) {
            while (!stopped) {
                Thread.interrupted(); // it would close the file's channel
                LockSupport.parkNanos(tryWrite() || !becomeIdle() ? BUSY_PERIOD_NS : IDLE_PERIOD_NS);
            }
        } catch (Throwable t) {
            String why = t instanceof InternalError
                    ? "its file was truncated, or the disk is full"
                    : Objects.requireNonNullElse(t.getMessage(), t.toString());
            Tasks.LOG.log(Level.WARNING, "`verbflux stat` no longer sees this runtime: " + why);
        } finally {
            forget();
        }
    }

    /** Returns whether any record has changed, or may have. */
    private boolean tryWrite() throws IOException {
        try {
            return write();
        } catch (Error e) {
            if (!Tasks.isLackOfMemory(e)) {
                throw e;
            }
            return true;
        }
    }

    private boolean write() throws IOException {
        file.begin();
        int connections = countChangedConnections() + (unwrittenConnection == null ? 0 : 1);
        for (int i = 0; i < connections; i++) {
            ConnectionCounters connection = unwrittenConnection != null ? unwrittenConnection : takeChangedConnection();
            unwrittenConnection = connection;
            if (connection.isClosed()) {
                file.remove(connection.id());
            } else {
                connection.copyTo(copy);
                file.put(connection.id(), copy);
            }
            unwrittenConnection = null;
        }
        LongHashSet ids = unwrittenResources != null ? unwrittenResources : takeChangedResources();
        unwrittenResources = ids;
        if (ids != null) {
            ids.forEachLong(id -> resources
                    .find(id)
                    .ifPresentOrElse(found -> file.put(id, RecordImage.ofResource(found)), () -> file.remove(id)));
        }
        unwrittenResources = null;
        file.end(counters.pinnedBytes(), counters.bufferedBytes(), counters.blockage());
        return connections > 0 || ids != null;
    }

    private synchronized int countChangedConnections() {
        idle = false;
        return changedConnections.size();
    }

    private synchronized ConnectionCounters takeChangedConnection() {
        ConnectionCounters connection = changedConnections.remove();
        connection.queued = false;
        return connection;
    }

    private synchronized @Nullable LongHashSet takeChangedResources() {
        if (changedResources.isEmpty()) {
            return null;
        }
        LongHashSet taken = changedResources;
        changedResources = new LongHashSet();
        return taken;
    }

    private synchronized boolean becomeIdle() {
        idle = changedConnections.isEmpty() && changedResources.isEmpty();
        return idle;
    }

    private synchronized void forget() {
        stopped = true;
        changedConnections.clear();
        changedResources.clear();
    }
}
