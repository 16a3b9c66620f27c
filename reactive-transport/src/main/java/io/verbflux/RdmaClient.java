package io.verbflux;

import io.verbflux.core.ConnectFailedException;
import io.verbflux.core.ProtectionDomain;
import io.verbflux.core.RawOptions;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.core.Tls;
import io.verbflux.core.Transport;
import io.verbflux.core.internal.connection.ClientOptions;
import io.verbflux.core.internal.runtime.Engine;
import io.verbflux.internal.Blocking;
import io.verbflux.internal.ReactiveConnection;
import io.verbflux.internal.Runtimes;
import io.verbflux.internal.call.Interceptors;
import io.verbflux.internal.pool.ReactivePool;
import io.verbflux.internal.pool.ServerLists;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import reactor.core.publisher.Mono;

/**
 * Makes connections and pools. It is immutable, so any thread may call: a setter returns a copy, or throws
 * {@link IllegalArgumentException} for a value out of range.
 */
public final class RdmaClient {
    private final ClientOptions options;
    private final @Nullable RdmaRuntime runtime;
    private final Mono<byte[]> token;
    private final Interceptors interceptors;

    private RdmaClient(
            ClientOptions options, @Nullable RdmaRuntime runtime, Mono<byte[]> token, Interceptors interceptors) {
        this.interceptors = interceptors;
        this.options = options;
        this.runtime = runtime;
        this.token = token;
    }

    /** A client of {@code localhost}, which still needs a {@link #port}. */
    public static RdmaClient create() {
        return new RdmaClient(ClientOptions.DEFAULT, null, Mono.empty(), Interceptors.NONE);
    }

    private RdmaClient with(ClientOptions changed) {
        return new RdmaClient(changed, runtime, token, interceptors);
    }

    /** The server's name, or its IPv4 or IPv6 address. Each address of a name is tried in turn. */
    public RdmaClient host(String host) {
        return with(options.withCommon(options.common().withHost(host)));
    }

    /** The server's port, from 1 to 65535. */
    public RdmaClient port(int port) {
        return with(options.withCommon(options.common().withPort(port, 1)));
    }

    /** The runtime to run on: by default {@link RdmaRuntime#shared()}. */
    public RdmaClient runOn(RdmaRuntime runtime) {
        return new RdmaClient(options, Engine.of(Objects.requireNonNull(runtime, "runtime")), token, interceptors);
    }

    /**
     * How many READs and atomics this end wants in flight: by default 16, and 0 is valid. The devices may allow fewer.
     * What is agreed also sets how far this end's messages may run ahead of the peer's subscriber.
     */
    public RdmaClient initiatorDepth(int depth) {
        return with(options.withCommon(options.common().withInitiatorDepth(depth)));
    }

    /**
     * The longest message: by default 16 MiB. The smaller of the two ends' limits holds in both directions, and at most
     * half of a runtime's {@code maxBufferedBytes}.
     */
    public RdmaClient maxMessageBytes(int bytes) {
        return with(options.withCommon(options.common().withMaxMessageBytes(bytes)));
    }

    /** This end's limit, as {@link #maxMessageBytes(int)} set it. A connection may agree on less. */
    public int maxMessageBytes() {
        return options.common().maxMessageBytes();
    }

    /** How long a peer may be silent before it counts as dead: by default 10 s. A stalled subscriber is not silent. */
    public RdmaClient peerTimeout(Duration timeout) {
        return with(options.withCommon(options.common().withPeerTimeout(timeout)));
    }

    /**
     * Puts connections in this protection domain, and not in the one that their device shares. It must come from the
     * same runtime. A connection whose address leads to another device fails, naming both.
     */
    public RdmaClient protectionDomain(ProtectionDomain domain) {
        return with(options.withCommon(options.common().withProtectionDomain(domain)));
    }

    /**
     * The traffic class byte, 0 to 255, by which a RoCE network picks its lossless queue: the DSCP times four, plus the
     * ECN bits. By default the system's. The embedded device ignores it.
     */
    public RdmaClient trafficClass(int trafficClass) {
        return with(options.withCommon(options.common().withTrafficClass(trafficClass)));
    }

    /**
     * Turns framing and credits off, to talk to a plain librdmacm server. A raw client has no token and no XRC, and its
     * private data is at most 56 bytes.
     */
    public RdmaClient raw(RawOptions raw) {
        return with(options.withCommon(options.common().withRaw(raw)));
    }

    /** By default {@link Transport#RC}. */
    public RdmaClient transport(Transport transport) {
        return with(options.withTransport(Objects.requireNonNull(transport, "transport")));
    }

    /**
     * Runs TLS 1.3 under everything that its connections send, and checks the server's certificate against the {@link
     * #host}. A pool checks each server's against its name in the list. It throws for a raw client, and on XRC.
     */
    public RdmaClient secure(Tls tls) {
        return with(options.withCommon(options.common().withTls(tls)));
    }

    /** Sends the {@link #token} to another host without TLS too. Whoever sees the packets can then use it. */
    public RdmaClient allowPlaintextToken() {
        return with(options.allowPlaintextToken());
    }

    /**
     * What the server's {@code admit} is shown: up to 8 KiB. Each connect subscribes to it anew. For a server on another
     * host it needs {@link #secure} or {@link #allowPlaintextToken()}, or connecting fails with an {@link
     * IllegalStateException}.
     */
    public RdmaClient token(Mono<byte[]> token) {
        return new RdmaClient(options, runtime, Objects.requireNonNull(token, "token"), interceptors);
    }

    /** The address to connect from, which picks the card. Its port may be 0. By default the route decides. */
    public RdmaClient localAddress(InetSocketAddress address) {
        return with(options.withLocalAddress(Objects.requireNonNull(address, "address")));
    }

    /** How long connecting may take, from having the token to being admitted: by default 10 s. A pool's call waits as long for a
     * ready server. */
    public RdmaClient connectTimeout(Duration timeout) {
        return with(options.withConnectTimeout(timeout));
    }

    /** Wraps every call of its connections and pools. The first interceptor is the outermost. */
    public RdmaClient intercept(CallInterceptor interceptor) {
        return new RdmaClient(options, runtime, token, interceptors.with(interceptor));
    }

    /**
     * A pool of every address of its {@link #host}, which the caller must dispose. It looks the name up every 5 s, through
     * the JVM's cache.
     *
     * @throws IllegalStateException if it has no {@link #port}, or is raw
     */
    public RdmaPool pool() {
        if (options.common().port() == 0) {
            throw new IllegalStateException(
                    "the client has no port. Set the server's with port, or give pool a list of servers.");
        }
        return pool(Mono.just(List.of(InetSocketAddress.createUnresolved(
                options.common().host(), options.common().port()))));
    }

    /**
     * A pool of the servers in the latest list, which the caller must dispose. It subscribes with the first call, and again
     * after an error. An {@linkplain InetSocketAddress#createUnresolved unresolved} address stands for all that its name
     * has, as in {@link #pool()}. A server that leaves the list gets no new calls, and finishes those that it has.
     *
     * @throws IllegalStateException if the client is raw
     */
    public RdmaPool pool(Publisher<? extends Collection<InetSocketAddress>> servers) {
        if (options.common().raw() != null) {
            throw new IllegalStateException("a raw client has no calls, and so no pool. Leave out raw.");
        }
        return new ReactivePool(
                ServerLists.follow(Objects.requireNonNull(servers, "servers")),
                this::connectTo,
                () -> runtime != null && Engine.of(runtime).isClosed(),
                options.connectTimeout(),
                interceptors);
    }

    private Mono<RdmaConnection> connectTo(InetSocketAddress server) {
        return with(options.withCommon(options.common().withServer(server))).connect();
    }

    /**
     * Makes a connection for each subscriber, who must dispose it. It is signalled on its loop once the server has
     * admitted it. Cancelling disposes a connection that comes late.
     *
     * <p>What the network or the server refuses is a {@link ConnectFailedException}. This end's own limits are a {@link
     * io.verbflux.core.ResourceLimitException}, and XRC on a device without it an {@link
     * io.verbflux.core.UnsupportedFeatureException}. A missing port, a closed runtime or a token on a raw client is an
     * {@link IllegalStateException}, and a token over 8 KiB an {@link IllegalArgumentException}.
     */
    public Mono<RdmaConnection> connect() {
        return token.defaultIfEmpty(new byte[0])
                .flatMap(bytes -> Runtimes.use(
                        runtime, chosen -> ReactiveConnection.connect(chosen, options, bytes, interceptors)));
    }

    /** Blocks for {@link #connect()} and throws its errors, so not on a non-blocking thread. */
    public RdmaConnection connectNow() {
        return Blocking.await(connect(), "connect");
    }
}
