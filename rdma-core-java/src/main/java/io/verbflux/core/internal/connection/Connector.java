package io.verbflux.core.internal.connection;

import io.verbflux.core.ConnectFailedException;
import io.verbflux.core.ConnectFailedException.Reason;
import io.verbflux.core.Provider;
import io.verbflux.core.RdmaException;
import io.verbflux.core.internal.eventloop.Control;
import io.verbflux.core.internal.eventloop.Timers;
import io.verbflux.core.internal.os.Errors;
import io.verbflux.core.internal.os.LocalLinks;
import io.verbflux.core.internal.protocol.ControlFrame;
import io.verbflux.core.internal.verbs.Pd;
import io.verbflux.core.internal.verbs.cm.Addresses;
import io.verbflux.core.internal.verbs.cm.RuntimeContext;
import io.verbflux.core.internal.verbs.cm.UserPd;
import io.verbflux.core.internal.verbs.queue.LoopAllocator;
import io.verbflux.core.internal.verbs.queue.QueuePair;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayDeque;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One call of {@code connect}: it tries each provider and each address of the host in turn, and then waits to be
 * admitted. The control thread runs it, and a loop tells the caller.
 */
public final class Connector implements Control.Activity, ClientHandshake.Outcome, HandshakeListener {
    private record Route(Provider provider, InetSocketAddress target) {}

    private final LoopAllocator loopAllocator;
    private final RuntimeContext context;
    private final Control control;
    private final ClientOptions options;
    private final byte[] token;
    private final Consumer<Connection> onConnected;
    private final Consumer<RuntimeException> onFailed;
    private final AtomicBoolean settled = new AtomicBoolean();
    private final long deadlineNs;

    private final ArrayDeque<Route> routes = new ArrayDeque<>();
    private final Timers.Timer deadline;
    private final Timers.Timer handshakeDeadline;
    private @Nullable Pd pd;
    private @Nullable ClientHandshake handshake;
    private @Nullable Route route;
    private @Nullable Endpoint endpoint;
    private @Nullable ConnectFailedException bestFailure;
    private String whyNotVerbs;

    /**
     * Exactly one of the callbacks runs, unless it is cancelled first. Any thread may call, and then {@link #start}.
     */
    public Connector(
            LoopAllocator loopAllocator,
            ClientOptions options,
            byte[] token,
            Consumer<Connection> onConnected,
            Consumer<RuntimeException> onFailed) {
        if (options.common().port() == 0) {
            throw new IllegalStateException("the client has no port. Set the server's with RdmaClient.port.");
        }
        if (token.length > ControlFrame.MAX_TOKEN_BYTES) {
            throw new IllegalArgumentException("the token has " + token.length + " bytes, over the limit of "
                    + ControlFrame.MAX_TOKEN_BYTES + ". Send a shorter one, such as a hash or a reference.");
        }
        if (token.length > 0 && options.common().raw() != null) {
            throw new IllegalStateException("a raw client cannot send a token. Put it in RawOptions.privateData,"
                    + " which a raw server's admit gets as the token.");
        }
        this.loopAllocator = loopAllocator;
        this.context = loopAllocator.context();
        this.control = context.control();
        this.options = options;
        this.token = token.clone();
        this.onConnected = onConnected;
        this.onFailed = onFailed;
        this.deadlineNs = System.nanoTime() + options.connectTimeout().toNanos();
        this.deadline = control.timers().newTimer(this::giveUp);
        this.handshakeDeadline = control.timers().newTimer(this::giveUpHandshake);
        this.whyNotVerbs = context.devices().whyNoVerbs();
    }

    /** Any thread may call. */
    public void start() {
        control.executeUnlessClosed(
                () -> {
                    control.begin(this);
                    UserPd own = options.common().pd();
                    try {
                        pd = own == null ? null : own.retain(control);
                    } catch (RuntimeException e) {
                        fail(e);
                        return;
                    }
                    deadline.start(deadlineNs - System.nanoTime());
                    Addresses.lookUp(options.common().host(), control, this::onAddresses);
                },
                this::abort);
    }

    /** Any thread may call. It does nothing once a callback has begun. */
    public void cancel() {
        if (settled.compareAndSet(false, true)) {
            control.execute(() -> cleanUp(true));
        }
    }

    @Override
    public void abort() {
        fail(RuntimeContext.closed());
    }

    private void onAddresses(List<InetAddress> found) {
        assert control.inControlThread();
        boolean keepsToThisHost = token.length > 0 && options.common().tls() == null && !options.allowsPlaintextToken();
        List<InetAddress> addresses = keepsToThisHost
                ? found.stream().filter(LocalLinks::isOfThisHost).toList()
                : found;
        if (addresses.isEmpty() && !found.isEmpty()) {
            fail(new IllegalStateException(
                    "the client would send its token to " + options.common().host()
                            + ", another host, in the clear. Give it secure(Tls), or else allowPlaintextToken()."));
            return;
        }
        InetSocketAddress local = options.localAddress();
        for (Provider provider : options.common().providers(context.devices())) {
            for (InetAddress address : addresses) {
                if (provider == Provider.VERBS && address.isLoopbackAddress() && mayFallBack()) {
                    whyNotVerbs = "no RDMA device has a route to a loopback address";
                } else if (local == null || local.getAddress().getClass() == address.getClass()) {
                    routes.add(new Route(
                            provider,
                            new InetSocketAddress(address, options.common().port())));
                }
            }
        }
        if (addresses.isEmpty()) {
            fail(unknownHost());
        } else if (routes.isEmpty()) {
            fail(new ConnectFailedException(
                    Reason.UNREACHABLE, "it has no address of the same IP version as the localAddress " + local + "."));
        } else {
            tryNext();
        }
    }

    private RuntimeException unknownHost() {
        try {
            Errors.checkDescriptors("look up " + options.common().host());
            return new ConnectFailedException(Reason.UNKNOWN_HOST, "the host is unknown. Check its spelling, and DNS.");
        } catch (RdmaException shortage) {
            return shortage;
        }
    }

    private boolean mayFallBack() {
        return options.common().mayFallBack(context.devices());
    }

    private void tryNext() {
        if (settled.get()) {
            return;
        }
        Route next = routes.remove();
        long leftNs = Math.max(1, deadlineNs - System.nanoTime());
        // A route that never answers must leave time for the others. Loopback always answers.
        if (!routes.isEmpty() && !next.target().getAddress().isLoopbackAddress()) {
            handshakeDeadline.start(leftNs / (1 + routes.size()));
        }
        int timeoutMs = (int) Math.min(Integer.MAX_VALUE, 1 + TimeUnit.NANOSECONDS.toMillis(leftNs));
        route = next;
        handshake = new ClientHandshake(loopAllocator, options, timeoutMs, this, this);
        handshake.start(next.provider(), next.target());
    }

    private void giveUp() {
        fail(handshake == null ? timedOut() : handshake.orLinkDown(timedOut()));
    }

    private void giveUpHandshake() {
        if (handshake != null) {
            handshake.fail(timedOut());
        }
    }

    private ConnectFailedException timedOut() {
        String blockedLoop = "a callback blocks one of its event loops (its log has the stack)";
        String causes;
        if (endpoint != null) {
            causes = "The server's admit is slow, or " + blockedLoop;
        } else if (route == null) {
            causes = "The name service has not answered";
        } else if (route.target().getAddress().isLoopbackAddress()) {
            causes = "The server is frozen, or " + blockedLoop;
        } else {
            causes = "The server is down or frozen, " + blockedLoop + ", or a firewall drops the packets";
        }
        return new ConnectFailedException(
                Reason.TIMED_OUT,
                (endpoint == null ? "no answer" : "connected, but not admitted")
                        + " within the connectTimeout of " + Options.text(options.connectTimeout())
                        + ". " + causes + ". Check that, or raise the timeout.");
    }

    @Override
    public void onFailed(RuntimeException failure) {
        assert control.inControlThread();
        handshakeDeadline.cancel();
        if (!(failure instanceof ConnectFailedException failed) || rank(failed) == 0) {
            fail(failure);
            return;
        }
        if (route != null && route.provider() == Provider.VERBS) {
            whyNotVerbs = "through verbs, " + failed.getMessage();
        }
        bestFailure = bestFailure == null || rank(failed) > rank(bestFailure) ? failed : bestFailure;
        if (routes.isEmpty()) {
            fail(bestFailure);
        } else {
            tryNext();
        }
    }

    /** How much a failure tells about the server, or 0 if the server has answered and no other route will help. */
    private static int rank(ConnectFailedException failure) {
        return switch (failure.reason()) {
            case UNREACHABLE -> 1;
            case TIMED_OUT -> 2;
            case NO_LISTENER -> 3;
            default -> 0;
        };
    }

    @Override
    public void onEstablished(Endpoint established, QueuePair queuePair) {
        assert control.inControlThread();
        handshakeDeadline.cancel();
        endpoint = established;
        if (mayFallBack()) {
            ProviderLog.connected(established.loopResources().pd().device(), whyNotVerbs);
        }
        established.withConnection(connection -> {
            connection.startSending(queuePair);
            connection.hello(token);
        });
    }

    @Override
    public void onHandshake(Connection connection, byte[] none) {
        if (settled.compareAndSet(false, true)) {
            control.execute(() -> cleanUp(false));
            onConnected.accept(connection);
        }
    }

    @Override
    public void onTlsFailed(ConnectFailedException failure) {
        fail(failure, false);
    }

    @Override
    public void onPeerClose(@Nullable String failure) {
        fail(
                failure != null
                        ? new ConnectFailedException(Reason.REFUSED, "the server refused: " + failure)
                        : new ConnectFailedException(Reason.UNREACHABLE, "the server is shutting down."));
    }

    @Override
    public void onEnded(RuntimeException cause) {
        fail(new ConnectFailedException(Reason.UNREACHABLE, "before it was admitted, " + cause.getMessage()));
    }

    /** Any thread may call. */
    private void fail(RuntimeException failure) {
        fail(failure, true);
    }

    private void fail(RuntimeException failure, boolean abandon) {
        if (settled.compareAndSet(false, true)) {
            String target =
                    Addresses.text(options.common().host(), options.common().port());
            RuntimeException named = failure instanceof ConnectFailedException failed
                    ? new ConnectFailedException(
                            failed.reason(),
                            "cannot connect to " + target + ": " + failed.getMessage(),
                            failed.getCause())
                    : failure;
            control.execute(() -> cleanUp(abandon));
            context.executeOnLoop(() -> onFailed.accept(named));
        }
    }

    private void cleanUp(boolean abandon) {
        assert control.inControlThread();
        deadline.cancel();
        handshakeDeadline.cancel();
        if (abandon && endpoint != null) {
            endpoint.withConnection(connection -> connection.closer().dispose("its connect was abandoned"));
        } else if (abandon) {
            giveUpHandshake();
        }
        if (pd != null) {
            pd.release();
        }
        control.end(this);
    }
}
