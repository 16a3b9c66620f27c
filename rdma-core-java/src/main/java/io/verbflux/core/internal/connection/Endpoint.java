package io.verbflux.core.internal.connection;

import io.verbflux.core.Feature;
import io.verbflux.core.ResourceLimitException;
import io.verbflux.core.internal.buffer.BufferBudget;
import io.verbflux.core.internal.eventloop.Control;
import io.verbflux.core.internal.os.Errors;
import io.verbflux.core.internal.protocol.ConnectParams;
import io.verbflux.core.internal.protocol.ConnectionState;
import io.verbflux.core.internal.protocol.Depths;
import io.verbflux.core.internal.protocol.Floors;
import io.verbflux.core.internal.protocol.FrameDescriptor;
import io.verbflux.core.internal.protocol.Lifecycle;
import io.verbflux.core.internal.protocol.NegotiatedParams;
import io.verbflux.core.internal.protocol.SealedDescriptor;
import io.verbflux.core.internal.verbs.VerbsDevice;
import io.verbflux.core.internal.verbs.cm.CmEvent;
import io.verbflux.core.internal.verbs.cm.RuntimeContext;
import io.verbflux.core.internal.verbs.queue.ConnectionResources;
import io.verbflux.core.internal.verbs.queue.LoopAllocator;
import io.verbflux.core.internal.verbs.queue.LoopResources;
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
    private static final SecureRandom CONNECTION_IDS = new SecureRandom();

    private static final ConnectionResources.CloseListener NOBODY = new ConnectionResources.CloseListener() {
        @Override
        public void onDrained() {}

        @Override
        public void onQueuePairsGone() {}
    };

    private final RuntimeContext context;
    private final long resourceId;
    private final long connectionId = CONNECTION_IDS.nextLong();
    private final ConnectionResources connectionResources;
    private final Lifecycle lifecycle = new Lifecycle(ConnectionState.CONNECTING);
    private final List<Runnable> afterGone = new ArrayList<>();
    private Consumer<String> onEarlyFailure = why -> {};
    private Trust trust = Trust.EVERYONE;
    private PeerLog log = PeerLog.CLIENTS;

    /** Whether this thread has reported a failure or begun the teardown. The loop learns of the one a task later. */
    private boolean stopping;

    /** Belongs to the loop. */
    private @Nullable Connection connection;

    Endpoint(LoopAllocator loopAllocator, VerbsDevice device, Options options) {
        context = loopAllocator.context();
        resourceId = context.resources().nextId();
        connectionResources = new ConnectionResources(
                loopAllocator, device, options.pd(), options.initiatorDepth(), resourceId, this::fail);
        context.control().begin(this);
    }

    /** Any thread may call. */
    long resourceId() {
        return resourceId;
    }

    /** Any thread may call. */
    LoopResources loopResources() {
        return connectionResources.loopResources();
    }

    /** Must come before {@link #attach}. */
    void joinServer(Trust serversTrust, PeerLog serversLog) {
        assert context.control().inControlThread();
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

    /** Any thread may call. */
    Lifecycle lifecycle() {
        return lifecycle;
    }

    private boolean isAttached() {
        return lifecycle.hasReached(ConnectionState.HANDSHAKING);
    }

    /** The loop may call too. */
    ConnectionResources connectionResources() {
        return connectionResources;
    }

    /** Runs the task on the control thread, when the last verbs object is gone. */
    void whenGone(Runnable task) {
        assert context.control().inControlThread();
        afterGone.add(task);
    }

    /** Runs a step of a server's handshake, unless it is too late to add anything. A step that throws ends it. */
    void guardHandshake(Runnable step) {
        assert context.control().inControlThread();
        try {
            if (!stopping) {
                step.run();
            }
        } catch (RuntimeException e) {
            fail("the handshake failed: " + e.getMessage());
        }
    }

    /** Sets the listener for a failure that comes before {@link #attach}. */
    void onEarlyFailure(Consumer<String> listener) {
        assert context.control().inControlThread();
        onEarlyFailure = listener;
    }

    ConnectParams connectParams(
            ConnectParams.Kind kind, Depths depths, Options options, int inboxes, int queueNumber, int returnPort) {
        int maxMessageBytes =
                Math.min(options.maxMessageBytes(), context.buffered().maxMessageBytes());
        boolean isSecure = options.tls() != null;
        int tlsOrPull = isSecure ? ConnectParams.FEATURE_TLS : canScopeKeys(kind) ? ConnectParams.FEATURE_PULL : 0;
        return new ConnectParams(
                kind,
                depths,
                isSecure ? SealedDescriptor.FRAME_BYTES : FrameDescriptor.BUFFER_BYTES,
                maxMessageBytes,
                connectionId,
                Floors.of(kind, inboxes),
                inboxes,
                queueNumber,
                returnPort,
                ConnectParams.FEATURE_CALLS | ConnectParams.FEATURE_REVOKE | tlsOrPull,
                options.transportStreams());
    }

    /** An XRC target cannot bind a memory window. On iWARP cards, READs run one at a time and hold up frames. */
    private boolean canScopeKeys(ConnectParams.Kind kind) {
        VerbsDevice device = loopResources().pd().device();
        return kind == ConnectParams.Kind.RC && !device.isIwarp() && device.supports(Feature.MEMORY_WINDOWS);
    }

    /** Reserves the buffers that the handshake promised, and then creates the connection on its loop. */
    void attach(ConnectionSetup setup) {
        assert context.control().inControlThread();
        NegotiatedParams params = setup.params();
        connectionResources.reserve(params);
        BufferBudget budget = context.buffered();
        if (!budget.tryReserveStreams(setup.streams())) {
            throw new ResourceLimitException("maxBufferedBytes has room for " + budget.maxStreams()
                    + " streams: " + budget.streams() + " are open, and a connection needs " + setup.streams()
                    + " more. Raise it from " + Errors.size(budget.maxBytes()) + ".");
        }
        lifecycle.reach(ConnectionState.HANDSHAKING);
        loopResources().loop().execute(() -> connection = new Connection(this, setup));
    }

    /** Runs the action on the loop. It must come after {@link #attach}. Any thread may call. */
    void withConnection(Consumer<Connection> action) {
        loopResources().loop().execute(() -> action.accept(Objects.requireNonNull(connection)));
    }

    /** For the events of an id whose handshake is over. */
    void onEvent(CmEvent event) {
        assert context.control().inControlThread();
        if (Failures.isFatal(event)) {
            fail(Failures.ofEvent(event));
        }
    }

    /** Ends the connection, or what there is of it. What it has received can still be taken. */
    void fail(String why) {
        assert context.control().inControlThread();
        if (stopping) {
            return;
        }
        stopping = true;
        if (isAttached()) {
            withConnection(lost -> lost.closer().loseContact(why));
        } else {
            connectionResources.close(NOBODY, () -> {
                lifecycle.reach(ConnectionState.DISPOSED);
                onGone();
            });
            onEarlyFailure.accept(why);
        }
    }

    @Override
    public void abort() {
        assert context.control().inControlThread();
        if (isAttached()) {
            withConnection(attached -> attached.closer().abort());
        }
        fail(Objects.requireNonNullElse(context.whyFailed(), "its runtime was closed"));
    }

    @Override
    public void abandon() {
        assert context.control().inControlThread();
        connectionResources.disconnect();
        if (isAttached()) {
            withConnection(attached -> attached.closer().abandon());
        }
    }

    /** The loop calls, once, when the connection has stopped sending. */
    void closeQueues(ConnectionCloser closer) {
        assert loopResources().loop().inLoop();
        context.control().execute(() -> {
            stopping = true;
            connectionResources.close(closer, () -> {
                loopResources().loop().execute(closer::onDisposed);
                onGone();
            });
        });
    }

    private void onGone() {
        afterGone.forEach(Runnable::run);
        context.control().end(this);
    }
}
