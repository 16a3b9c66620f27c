package io.verbflux.core.internal.connection;

import io.verbflux.core.ConnectFailedException;
import io.verbflux.core.ConnectionLostException;
import io.verbflux.core.RdmaException;
import io.verbflux.core.ResourceLimitException;
import io.verbflux.core.internal.connection.raw.RawSettings;
import io.verbflux.core.internal.eventloop.Control;
import io.verbflux.core.internal.eventloop.Tasks;
import io.verbflux.core.internal.os.Errors;
import io.verbflux.core.internal.protocol.ConnectParams;
import io.verbflux.core.internal.protocol.HandshakeDescriptor;
import io.verbflux.core.internal.stream.Inbox;
import io.verbflux.core.internal.verbs.Pd;
import io.verbflux.core.internal.verbs.cm.Addresses;
import io.verbflux.core.internal.verbs.cm.CmEvent;
import io.verbflux.core.internal.verbs.cm.CmId;
import io.verbflux.core.internal.verbs.cm.RuntimeContext;
import io.verbflux.core.internal.verbs.cm.UserPd;
import io.verbflux.core.internal.verbs.queue.LoopAllocator;
import java.lang.System.Logger.Level;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A listening port, its inboxes and its connections. Any thread may call the public methods. */
public final class Server implements Control.Activity, CmId.Owner {
    private final LoopAllocator loopAllocator;
    private final RuntimeContext context;
    private final Control control;
    private final ServerOptions options;
    private final BiConsumer<Connection, byte[]> admission;
    private final List<Inbox> inboxes;
    private final ListeningPort port;
    private final PeerLog log = new PeerLog(System::nanoTime);
    private final CompletableFuture<@Nullable Void> stopped = new CompletableFuture<>();
    private final CompletableFuture<@Nullable Void> disposed = new CompletableFuture<>();
    private final AtomicReference<@Nullable RuntimeException> closeFailure = new AtomicReference<>();

    /** The connections that count against the limit: until they are gone and their messages are taken. */
    private final Set<Endpoint> counted = ConcurrentHashMap.newKeySet();

    private final PendingHandshakes handshakes = new PendingHandshakes();
    private final Set<PendingClient> pending = new LinkedHashSet<>();
    private volatile @Nullable Consumer<PendingClient> onPending;
    private final Set<Endpoint> live = new LinkedHashSet<>();

    /** The connections that are live, hold messages, or have a handler at work. */
    private final Set<Endpoint> unfinished = ConcurrentHashMap.newKeySet();

    /** The unfinished connections that the server's graceful end is waiting for. */
    private final Set<Endpoint> closing = new HashSet<>();

    private volatile @Nullable InetSocketAddress address;
    private volatile boolean accepting = true;
    private volatile boolean ending;
    private @Nullable Pd pd;
    private boolean binding;

    /** It follows {@link #ending}. In between, the last connection may go while its handler still has messages. */
    private boolean connectionsWereTold;

    private boolean finished;

    /** Of a run of refusals for one reason, only the first is a warning. */
    private String lastRefusal = "";

    /** {@code admission} is given each client and its token on the client's loop, and admits it or closes it. */
    public Server(LoopAllocator loopAllocator, ServerOptions options, BiConsumer<Connection, byte[]> admission) {
        this.loopAllocator = loopAllocator;
        this.context = loopAllocator.context();
        this.control = context.control();
        this.options = options;
        this.admission = admission;
        this.inboxes = options.inboxes().stream()
                .map(name -> new Inbox(name, context::executeOnLoop))
                .toList();
        this.port = new ListeningPort(context, options.common(), this);
    }

    /** A server whose clients each wait until they are accepted on a loop. {@code onPending} runs on the control thread. */
    public static Server deferring(
            LoopAllocator loopAllocator, ServerOptions options, Consumer<PendingClient> onPending) {
        Server server = new Server(loopAllocator, options, (connection, token) -> {});
        server.onPending = onPending;
        return server;
    }

    /** Runs one of the callbacks, on a loop. */
    public void bind(Runnable onBound, Consumer<RuntimeException> onFailed) {
        Consumer<RuntimeException> fail = failure -> context.executeOnLoop(() -> onFailed.accept(failure));
        control.executeUnlessClosed(
                () -> {
                    control.begin(this);
                    binding = true;
                    Addresses.lookUp(options.common().host(), control, addresses -> {
                        binding = false;
                        try {
                            listen(addresses);
                            context.executeOnLoop(onBound);
                        } catch (RuntimeException e) {
                            abort();
                            fail.accept(e);
                        }
                    });
                },
                () -> fail.accept(RuntimeContext.closed()));
    }

    private void listen(List<InetAddress> addresses) {
        assert control.inControlThread();
        String host = options.common().host();
        if (ending) {
            throw RuntimeContext.closed();
        }
        if (addresses.isEmpty()) {
            Errors.checkDescriptors("look up " + host);
            throw new RdmaException("cannot listen on " + host
                    + ": the host is unknown. Use a name or an address of this host, or 0.0.0.0 or :: for all.");
        }
        UserPd own = options.common().pd();
        pd = own == null ? null : own.retain(control);
        address = port.open(addresses);
    }

    public InetSocketAddress address() {
        return Objects.requireNonNull(address);
    }

    public Inbox inbox(String name) {
        return inboxes.stream()
                .filter(inbox -> inbox.name().equals(name))
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException("this server has no inbox named \"" + name
                        + "\". Its inboxes are " + options.inboxes() + "; declare them with RdmaServer.inbox."));
    }

    /** Waits until the port is free, unless a non-blocking thread calls. The result completes then, on a loop. */
    public CompletableFuture<@Nullable Void> stopAccepting() {
        accepting = false;
        control.executeAndWait(this::closePort);
        return stopped;
    }

    public void disposeGracefully(Duration grace) {
        end(() -> {
            for (Endpoint endpoint : unfinished) {
                closing.add(endpoint);
                endpoint.withConnection(connection -> close(endpoint, connection, grace));
            }
        });
    }

    private void close(Endpoint endpoint, Connection connection, Duration grace) {
        if (connection.isUnadmittedClient()) {
            // It has no messages to lose, and may not be ready for a CLOSE, which would be dropped.
            connection.closer().dispose("its server is shutting down");
        } else {
            connection.closer().closeAfterHandler(grace);
        }
        connection.closer().whenClosed(() -> {
            if (!connection.isUnadmittedClient()) {
                closeFailure.compareAndSet(null, connection.closer().lostMessages());
            }
            control.execute(() -> {
                closing.remove(endpoint);
                finishIfEmpty();
            });
        });
    }

    /** Closes the port, and leaves the connections to end by themselves. */
    public void disposeWhenEmpty() {
        end(() -> {});
    }

    public void dispose() {
        end(() -> Stream.concat(live.stream(), closing.stream())
                .forEach(endpoint ->
                        endpoint.withConnection(open -> open.closer().dispose("its server was disposed"))));
    }

    /** Runs the task on one of the runtime's loops. */
    public void execute(Runnable task) {
        context.executeOnLoop(task);
    }

    public boolean hasAccepted(Connection connection) {
        return unfinished.contains(connection.endpoint());
    }

    public boolean isEnding() {
        return ending;
    }

    /** Runs the task once the port and every connection are gone. */
    public void whenDisposed(Runnable task) {
        CompletableFuture<?> unused = disposed.thenRun(task);
    }

    /** Once it is disposed: the first failure among its connections' graceful ends. */
    public @Nullable RuntimeException closeFailure() {
        return closeFailure.get();
    }

    @Override
    public void abort() {
        String why = context.whyFailed();
        if (why != null) {
            closeFailure.set(new ConnectionLostException("the server did not end gracefully: " + why + "."));
        }
        dispose();
    }

    @Override
    public void abandon() {
        binding = false;
        connectionsWereTold = true;
        live.clear();
        closing.clear();
        finishIfEmpty();
    }

    private void end(Runnable endConnections) {
        accepting = false;
        ending = true;
        control.execute(() -> {
            closePort();
            endConnections.run();
            connectionsWereTold = true;
            finishIfEmpty();
        });
    }

    private void closePort() {
        port.close();
        List.copyOf(pending).forEach(client -> client.refuseNow("it has stopped accepting connections."));
        context.executeOnLoop(() -> stopped.complete(null));
    }

    private void finishIfEmpty() {
        assert control.inControlThread();
        if (!connectionsWereTold || binding || finished || !live.isEmpty() || !closing.isEmpty()) {
            return;
        }
        finished = true;
        closePort();
        // What the inboxes still hold can be taken later, but only a subscriber's reference keeps it in memory.
        counted.forEach(endpoint ->
                endpoint.withConnection(connection -> connection.closer().releaseBudget()));
        inboxes.forEach(Inbox::close);
        AtomicInteger busyLoops = new AtomicInteger(context.loops().size());
        context.loops()
                .forEach(loop -> loop.execute(() -> {
                    if (busyLoops.decrementAndGet() == 0) {
                        disposed.complete(null);
                    }
                }));
        if (pd != null) {
            pd.release();
        }
        control.end(this);
    }

    @Override
    public void onEvent(CmId listener, CmEvent event) {
        assert control.inControlThread();
        if (event.type() == CmEvent.Type.ADDR_CHANGE) {
            port.listenAgain(listener);
        } else if (event.type() == CmEvent.Type.DEVICE_REMOVAL) {
            Tasks.LOG.log(
                    Level.WARNING, "no longer listening through " + listener.provider() + ": its device was removed");
            if (!port.close(listener)) {
                dispose();
            }
        }
    }

    @Override
    public void onRequest(CmId id, CmEvent event) {
        assert control.inControlThread();
        Consumer<PendingClient> chooser = onPending;
        if (chooser == null) {
            accept(id, event, loopAllocator, options.common(), admission, why -> {});
            return;
        }
        try {
            checkedRequest(event);
            if (pending.size() + handshakes.size() >= options.maxHandshakes()) {
                throw new ResourceLimitException(
                        options.maxHandshakes() + " clients already wait to be accepted. Try later.");
            }
            PendingClient client =
                    new PendingClient(this, control, id, event, options.common().peerTimeout());
            pending.add(client);
            chooser.accept(client);
        } catch (RdmaException e) {
            refuse(id, e);
            id.destroy();
        }
    }

    void forget(PendingClient client) {
        pending.remove(client);
    }

    /** Null on a raw server. */
    private @Nullable ConnectParams checkedRequest(CmEvent event) {
        ConnectParams request =
                options.common().raw() == null ? HandshakeDescriptor.decodeParams(event.privateData()) : null;
        checkRequest(request);
        return request;
    }

    /** {@code onGone} is told why the client is refused, or that its connection is over. */
    void accept(
            CmId id,
            CmEvent event,
            LoopAllocator loops,
            Options common,
            BiConsumer<Connection, byte[]> onHello,
            Consumer<String> onGone) {
        Endpoint endpoint = null;
        try {
            RawSettings raw = common.raw();
            ConnectParams request = checkedRequest(event);
            InetAddress from = id.remoteAddress().getAddress();
            makeRoomFor(from);
            endpoint = new Endpoint(loops, id.device(), common);
            endpoint.joinServer(options.trust(), log);
            counted.add(endpoint);
            handshakes.add(endpoint, from);
            if (request != null) {
                new ServerHandshake(endpoint, id, request, common).start(inboxes, listenerFor(endpoint, onHello));
            } else if (raw != null) {
                new RawServerHandshake(endpoint, id, event, common, raw, listenerFor(endpoint, onHello)).start();
            }
            track(endpoint);
            endpoint.whenGone(() -> onGone.accept("the connection has ended"));
        } catch (RuntimeException e) {
            refuse(id, e);
            if (endpoint == null || !endpoint.connectionResources().ownsId()) {
                id.destroy();
            }
            if (endpoint != null) {
                counted.remove(endpoint);
                handshakes.remove(endpoint);
                endpoint.fail("it was refused");
            }
            onGone.accept(String.valueOf(e.getMessage()));
        }
    }

    private void checkRequest(@Nullable ConnectParams request) {
        if (request != null && request.kind() == ConnectParams.Kind.XRC_RETURN) {
            throw new ConnectFailedException(
                    ConnectFailedException.Reason.INCOMPATIBLE, "this port belongs to a server, not to a client.");
        }
        if (request != null && request.isSecure() != (options.common().tls() != null)) {
            throw new ConnectFailedException(
                    ConnectFailedException.Reason.INCOMPATIBLE,
                    request.isSecure()
                            ? "it does not use TLS, and the client does. Give the server secure(Tls) too."
                            : "it requires TLS, and the client does not use it. Give the client secure(Tls) too.");
        }
        if (request != null && request.isSecure() && request.kind() != ConnectParams.Kind.RC) {
            throw new ConnectFailedException(
                    ConnectFailedException.Reason.INCOMPATIBLE, "TLS does not work on XRC. Use Transport.RC.");
        }
        if (request != null
                && request.kind() == ConnectParams.Kind.XRC
                && !options.trust().takesXrc()) {
            throw new ConnectFailedException(
                    ConnectFailedException.Reason.INCOMPATIBLE,
                    "it has an admit, and so takes no XRC. Use Transport.RC, or give the server allowXrc().");
        }
        if (!accepting) {
            throw new ResourceLimitException("it has stopped accepting connections.");
        }
    }

    private void makeRoomFor(InetAddress from) {
        boolean atMaxConnections = counted.size() >= options.maxConnections();
        if (!atMaxConnections && handshakes.size() < options.maxHandshakes()) {
            return;
        }
        String limit = atMaxConnections
                ? "maxConnections of " + options.maxConnections()
                : "maxHandshakes of " + options.maxHandshakes() + " clients that wait to be admitted";
        Endpoint evicted = handshakes.evictFor(from);
        if (evicted == null) {
            throw new ResourceLimitException("it is at its " + limit + ". Try later, or raise that.");
        }
        counted.remove(evicted);
        evicted.withConnection(connection -> {
            String why = "its address holds the most of the server's " + limit;
            log.log(PeerLog.Kind.REFUSAL, Level.WARNING, "disconnecting " + connection.peerName() + ": " + why, null);
            connection.closer().dispose(why);
        });
    }

    private void track(Endpoint endpoint) {
        lastRefusal = "";
        live.add(endpoint);
        unfinished.add(endpoint);
        endpoint.whenGone(() -> {
            live.remove(endpoint);
            handshakes.remove(endpoint);
            finishIfEmpty();
        });
    }

    void refuse(CmId id, RuntimeException why) {
        String text = String.valueOf(why.getMessage());
        id.reject(HandshakeDescriptor.encodeRefusal(why instanceof ResourceLimitException, text));
        Level level = text.equals(lastRefusal) ? Level.DEBUG : Level.WARNING;
        lastRefusal = text;
        log.log(PeerLog.Kind.REFUSAL, level, "refused " + Addresses.text(id.remoteAddress()) + ": " + text, null);
    }

    private HandshakeListener listenerFor(Endpoint endpoint, BiConsumer<Connection, byte[]> onHello) {
        return new HandshakeListener() {
            @Override
            public void onHandshake(Connection connection, byte[] token) {
                onHello.accept(connection, token);
            }

            @Override
            public void onAdmitted() {
                handshakes.remove(endpoint);
            }

            @Override
            public void onEmptied() {
                counted.remove(endpoint);
            }

            @Override
            public void onFinished() {
                unfinished.remove(endpoint);
            }
        };
    }
}
