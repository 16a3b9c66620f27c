package io.verbflux.core.internal.connection;

import io.verbflux.core.ResourceLimitException;
import io.verbflux.core.internal.buffer.BufferBudget;
import io.verbflux.core.internal.eventloop.Control;
import io.verbflux.core.internal.protocol.Depths;
import io.verbflux.core.internal.protocol.Floors;
import io.verbflux.core.internal.protocol.FrameDescriptor;
import io.verbflux.core.internal.protocol.Offer;
import io.verbflux.core.internal.protocol.Terms;
import io.verbflux.core.internal.verbs.VerbsDevice;
import io.verbflux.core.internal.verbs.cm.CmEvent;
import io.verbflux.core.internal.verbs.cm.Facilities;
import io.verbflux.core.internal.verbs.queue.Domain;
import io.verbflux.core.internal.verbs.queue.Domains;
import io.verbflux.core.internal.verbs.queue.Lease;
import java.security.SecureRandom;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The control thread's half of a connection, from its first verbs object to its last. Only that thread calls, unless a
 * method says otherwise.
 */
final class Endpoint implements Control.Activity {
    private static final SecureRandom TOKENS = new SecureRandom();

    private static final Lease.Tenant NOBODY = new Lease.Tenant() {
        @Override
        public void onDrained() {}

        @Override
        public void onQueuePairsGone() {}
    };

    private final Facilities facilities;
    private final long id;
    private final long token = TOKENS.nextLong();
    private final Lease lease;
    private final List<Runnable> afterGone = new ArrayList<>();
    private Consumer<String> onEarlyFailure = why -> {};
    private Trust trust = Trust.EVERYONE;
    private PeerLog log = PeerLog.CLIENTS;
    private boolean attached;
    private boolean closing;

    /** Belongs to the loop. */
    private @Nullable Connection connection;

    Endpoint(Domains domains, VerbsDevice device, Options options) {
        facilities = domains.facilities();
        id = facilities.resources().nextId();
        lease = new Lease(domains, device, options.pd(), options.initiatorDepth(), id, this::fail);
        facilities.control().begin(this);
    }

    /** Any thread may call. */
    long id() {
        return id;
    }

    /** Any thread may call. */
    Domain domain() {
        return lease.domain();
    }

    /** Must come before {@link #attach}. */
    void joinServer(Trust serversTrust, PeerLog serversLog) {
        trust = serversTrust;
        log = serversLog;
    }

    /** The loop may call too. */
    Trust trust() {
        return trust;
    }

    /** Any thread may call. */
    PeerLog log() {
        return log;
    }

    Lease lease() {
        return lease;
    }

    /** Runs the task on the control thread, when the last verbs object is gone. */
    void whenGone(Runnable task) {
        afterGone.add(task);
    }

    /** Runs a step of a server's handshake, unless it is too late to add anything. A step that throws ends it. */
    void guardHandshake(Runnable step) {
        try {
            if (!closing) {
                step.run();
            }
        } catch (RuntimeException e) {
            fail("the handshake failed: " + e.getMessage());
        }
    }

    /** Sets who hears of a failure that comes before there is a connection to tell. */
    void onEarlyFailure(Consumer<String> listener) {
        onEarlyFailure = listener;
    }

    Offer offer(Offer.Kind kind, Depths depths, Options options, int inboxes, int queueNumber, int returnPort) {
        int maxMessageBytes =
                Math.min(options.maxMessageBytes(), facilities.buffered().maxMessageBytes());
        return new Offer(
                kind,
                depths,
                FrameDescriptor.BUFFER_BYTES,
                maxMessageBytes,
                token,
                Floors.of(kind, inboxes),
                inboxes,
                queueNumber,
                returnPort);
    }

    /** Reserves what the terms promise, and creates the connection on its loop, after the buffers for it. */
    void attach(Plan plan) {
        Terms terms = plan.terms();
        lease.reserve(terms);
        BufferBudget budget = facilities.buffered();
        if (!budget.tryReserveLanes(plan.lanes())) {
            throw new ResourceLimitException("maxBufferedBytes has room for " + budget.maxLanes()
                    + " lanes, and a connection needs " + plan.lanes() + " more. Raise it.");
        }
        attached = true;
        domain().loop().execute(() -> connection = new Connection(this, plan));
    }

    /** Runs the action on the loop. It must come after {@link #attach}. Any thread may call. */
    void withConnection(Consumer<Connection> action) {
        domain().loop().execute(() -> action.accept(Objects.requireNonNull(connection)));
    }

    /** For the events of an id whose handshake is over. */
    void onEvent(CmEvent event) {
        if (Failures.isFatal(event)) {
            fail(Failures.ofEvent(event));
        }
    }

    /** Ends the connection, or what there is of it. What it has received can still be taken. */
    void fail(String why) {
        if (closing) {
            return;
        }
        closing = true;
        if (attached) {
            withConnection(lost -> lost.loseContact(why));
        } else {
            lease.close(NOBODY, this::onGone);
            onEarlyFailure.accept(why);
        }
    }

    @Override
    public void abort() {
        if (attached) {
            withConnection(Connection::abort);
        }
        fail(Objects.requireNonNullElse(facilities.whyFailed(), "its runtime was closed"));
    }

    @Override
    public void abandon() {
        lease.disconnect();
        if (attached) {
            withConnection(Connection::abandon);
        }
    }

    /** The loop calls, once, when the connection has stopped sending. */
    void closeQueues(Connection ended) {
        facilities.control().execute(() -> {
            closing = true;
            lease.close(ended, () -> {
                ended.execute(ended::onDisposed);
                onGone();
            });
        });
    }

    private void onGone() {
        afterGone.forEach(Runnable::run);
        facilities.control().end(this);
    }
}
