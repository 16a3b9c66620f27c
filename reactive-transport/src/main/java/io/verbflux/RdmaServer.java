package io.verbflux;

import io.verbflux.core.CallFailedException;
import io.verbflux.core.ConnectRequest;
import io.verbflux.core.ProtectionDomain;
import io.verbflux.core.RawOptions;
import io.verbflux.core.RdmaException;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.core.Tls;
import io.verbflux.core.internal.connection.ServerOptions;
import io.verbflux.core.internal.runtime.Engine;
import io.verbflux.internal.Blocking;
import io.verbflux.internal.ClientAcceptor;
import io.verbflux.internal.ReactiveServer;
import io.verbflux.internal.Runtimes;
import io.verbflux.internal.call.CallSettings;
import java.time.Duration;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/**
 * Describes a server, which needs a {@linkplain #onRequest route}, a {@linkplain #handle handler} or an {@linkplain #inbox
 * inbox}, and may have all three. It is immutable, so any thread may call: a setter returns a copy, or throws {@link IllegalArgumentException} for a value out of range.
 */
public final class RdmaServer {
    private final ServerOptions options;
    private final @Nullable RdmaRuntime runtime;
    private final ClientAcceptor acceptor;

    private RdmaServer(ServerOptions options, @Nullable RdmaRuntime runtime, ClientAcceptor acceptor) {
        this.options = options;
        this.runtime = runtime;
        this.acceptor = acceptor;
    }

    /** A server on any free port of {@code localhost}, which admits everyone. */
    public static RdmaServer create() {
        return new RdmaServer(ServerOptions.DEFAULT, null, ClientAcceptor.DEFAULT);
    }

    private RdmaServer with(ServerOptions changed) {
        return new RdmaServer(changed, runtime, acceptor);
    }

    private RdmaServer with(CallSettings changed) {
        return new RdmaServer(options, runtime, acceptor.withCalls(changed));
    }

    /**
     * A name or an address of this host. {@code 0.0.0.0} is every IPv4 address, and {@code ::} every address. Of a name's
     * addresses, it takes the first that this host has.
     */
    public RdmaServer host(String host) {
        return with(options.withCommon(options.common().withHost(host)));
    }

    /** The port, or 0 for any free one. */
    public RdmaServer port(int port) {
        return with(options.withCommon(options.common().withPort(port, 0)));
    }

    /** The runtime to run on: by default {@link RdmaRuntime#shared()}. */
    public RdmaServer runOn(RdmaRuntime runtime) {
        return new RdmaServer(options, Engine.of(Objects.requireNonNull(runtime, "runtime")), acceptor);
    }

    /**
     * How many READs and atomics this end wants in flight: by default 16, and 0 is valid. The devices may allow fewer.
     * What is agreed also sets how far this end's messages may run ahead of the peer's subscriber.
     */
    public RdmaServer initiatorDepth(int depth) {
        return with(options.withCommon(options.common().withInitiatorDepth(depth)));
    }

    /**
     * The longest message: by default 16 MiB. The smaller of the two ends' limits holds in both directions, and at most
     * half of a runtime's {@code maxBufferedBytes}.
     */
    public RdmaServer maxMessageBytes(int bytes) {
        return with(options.withCommon(options.common().withMaxMessageBytes(bytes)));
    }

    /** This end's limit, as {@link #maxMessageBytes(int)} set it. A connection may agree on less. */
    public int maxMessageBytes() {
        return options.common().maxMessageBytes();
    }

    /** How long a peer may be silent before it counts as dead: by default 10 s. A stalled subscriber is not silent. */
    public RdmaServer peerTimeout(Duration timeout) {
        return with(options.withCommon(options.common().withPeerTimeout(timeout)));
    }

    /**
     * Puts connections in this protection domain, and not in the one that their device shares. It must come from the
     * same runtime. A connection whose address leads to another device fails, naming both.
     */
    public RdmaServer protectionDomain(ProtectionDomain domain) {
        return with(options.withCommon(options.common().withProtectionDomain(domain)));
    }

    /**
     * The traffic class byte, 0 to 255, by which a RoCE network picks its lossless queue: the DSCP times four, plus the
     * ECN bits. By default the system's. The embedded device ignores it.
     */
    public RdmaServer trafficClass(int trafficClass) {
        return with(options.withCommon(options.common().withTrafficClass(trafficClass)));
    }

    /**
     * Turns framing and credits off, to talk to plain librdmacm clients. A raw server has no inboxes, and its {@link
     * #admit} gets a client's private data as the token, and has {@link #peerTimeout} to answer.
     */
    public RdmaServer raw(RawOptions raw) {
        return with(options.withCommon(options.common().withRaw(raw)));
    }

    /**
     * Runs TLS 1.3 under everything that its connections send, and refuses clients without it, and XRC. As with {@link
     * #admit}, it then needs {@link #allowUnscopedGrants()} for those. It throws for a raw server.
     */
    public RdmaServer secure(Tls tls) {
        return with(options.withCommon(options.common().withTls(tls))
                .withTrust(options.trust().guard()));
    }

    /**
     * Answers a route's {@linkplain RdmaCaller#request requests}. The handler is called on the connection's loop, so it
     * must not block. Its result has the {@link RdmaConnection} in its context, under that class, and is cancelled when
     * the caller cancels or is lost.
     *
     * <p>Its failure fails that call alone. It is logged, and the caller is not shown it, unless it is {@link
     * CallFailedException#rejected}. A second handler for one name and kind is an {@link IllegalArgumentException}.
     */
    public <Q, R> RdmaServer onRequest(Route<Q, R> route, Function<? super Q, ? extends Mono<? extends R>> handler) {
        return with(acceptor.calls().withHandler(route, CallInfo.Kind.REQUEST, handler));
    }

    /** As {@link #onRequest}, for {@linkplain RdmaCaller#stream streams}. The caller's demand reaches the result. */
    public <Q, R> RdmaServer onStream(
            Route<Q, R> route, Function<? super Q, ? extends Publisher<? extends R>> handler) {
        return with(acceptor.calls().withHandler(route, CallInfo.Kind.STREAM, handler));
    }

    /**
     * As {@link #onStream}, for {@linkplain RdmaCaller#channel channels}. The handler's argument has one subscriber, whose
     * demand and cancelling reach the caller's publisher. It completes only if that did. The call ends with the result.
     */
    public <Q, R> RdmaServer onChannel(
            Route<Q, R> route, Function<? super Flux<Q>, ? extends Publisher<? extends R>> handler) {
        return with(acceptor.calls().withHandler(route, CallInfo.Kind.CHANNEL, handler));
    }

    /** Wraps the handler of every route. The first interceptor is the outermost. */
    public RdmaServer intercept(CallInterceptor interceptor) {
        return with(acceptor.calls().withInterceptor(interceptor));
    }

    /**
     * The most calls in flight, of all connections: by default 65,536, and at most 4,194,304. One more fails at once with
     * {@code OVERLOADED}. So does one whose request would take those in flight over the runtime's {@code maxBufferedBytes}.
     */
    public RdmaServer maxCalls(int count) {
        return with(acceptor.calls().withMaxCalls(count));
    }

    /** The most calls in flight on one connection: by default 16,384, and from 64 to 4,194,304. More wait at their caller. */
    public RdmaServer maxCallsPerConnection(int count) {
        return with(acceptor.calls().withMaxCallsPerConnection(count));
    }

    /**
     * What to do with each admitted connection. It is called on the connection's loop. When its result completes, the
     * connection is disposed gracefully. To keep it open, end with {@link RdmaConnection#onDispose()}: a graceful end waits
     * for any other result, up to its grace. A failure is logged, and the peer gets an error that does not give it away. If the
     * result completes after the connection has ended, unread messages stay while they have a subscriber, and for
     * {@code peerTimeout} without one.
     */
    public RdmaServer handle(Function<? super RdmaConnection, ? extends Publisher<Void>> handler) {
        return new RdmaServer(options, runtime, acceptor.withHandler(Objects.requireNonNull(handler, "handler")));
    }

    /**
     * Adds an inbox, for {@link RdmaConnection#sendTo} and {@link BoundServer#receive}. There may be 255, each with its
     * own name of 1 to 255 bytes in UTF-8.
     */
    public RdmaServer inbox(String name) {
        return with(options.withInbox(Objects.requireNonNull(name, "name")));
    }

    /**
     * Decides who may connect. It is called on a loop, so it must not block. Nothing is delivered before its result is
     * true; false, no value and an error all refuse. A client that is not admitted within {@link #peerTimeout} of its request
     * is disconnected, and the result is cancelled.
     *
     * <p>Such a server does not trust everyone, so it needs {@link #allowXrc()} and {@link #allowUnscopedGrants()} for what
     * lets one client harm another.
     */
    public RdmaServer admit(Function<? super ConnectRequest, ? extends Mono<Boolean>> admit) {
        return new RdmaServer(
                options.withTrust(options.trust().guard()),
                runtime,
                acceptor.withAdmit(Objects.requireNonNull(admit, "admit")));
    }

    /**
     * Takes XRC clients although the server has an {@link #admit}. It then connects back to such a client before
     * {@code admit} has answered, and the client can use up other peers' receive buffers. Without this, the client fails
     * with {@code Reason.INCOMPATIBLE}.
     */
    public RdmaServer allowXrc() {
        return with(options.withTrust(options.trust().allowXrc()));
    }

    /**
     * Makes grants that are not {@linkplain Grant#isConnectionScoped() scoped to their connection} although the server has
     * an {@link #admit} or is {@link #secure}. Any client that learns or guesses such a grant's key can use its range. Without this, the grant
     * fails with an {@link io.verbflux.core.UnsupportedFeatureException}.
     */
    public RdmaServer allowUnscopedGrants() {
        return with(options.withTrust(options.trust().allowUnscopedGrants()));
    }

    /**
     * The most connections at once, counting closed ones until their messages are taken. By default, as many as the
     * runtime's budgets hold.
     */
    public RdmaServer maxConnections(int count) {
        return with(options.withMaxConnections(count));
    }

    /**
     * The most clients that may be waiting to be admitted: by default 1,024. One more is refused as overloaded, unless
     * another address has more than its share: then the oldest of those is disconnected. They
     * count against {@link #maxConnections} too.
     */
    public RdmaServer maxHandshakes(int count) {
        return with(options.withMaxHandshakes(count));
    }

    /**
     * Starts a server for each subscriber, who must dispose it. It signals on a loop. It fails with an {@link
     * RdmaException} if it cannot listen, and with an {@link IllegalStateException} if the runtime is closed, if there
     * is no route, handler or inbox, or if a raw server or one with over 253 inboxes has routes. Cancelling disposes a server that comes late.
     */
    public Mono<BoundServer> bind() {
        return Runtimes.use(runtime, chosen -> ReactiveServer.bind(chosen, options, acceptor));
    }

    /** Blocks for {@link #bind()} and throws its errors, so not on a non-blocking thread. */
    public BoundServer bindNow() {
        return Blocking.await(bind(), "bind");
    }
}
