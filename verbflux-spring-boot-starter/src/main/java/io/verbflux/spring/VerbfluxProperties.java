package io.verbflux.spring;

import io.verbflux.core.Idle;
import io.verbflux.core.Provider;
import io.verbflux.core.Transport;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.util.unit.DataSize;

/**
 * The {@code verbflux.*} properties. One that is not set has the builder's default. It is immutable, so any thread may call.
 *
 * @param runtime The threads and budgets that servers and pools share.
 * @param server The server of the RdmaRoute beans.
 * @param rsocket The server of the RSocket controllers.
 * @param webflux WebFlux and WebClient.
 * @param pools Pools by name. Each is a bean named after it with "Pool" at the end, and has its name as a qualifier.
 */
@ConfigurationProperties(prefix = "verbflux", ignoreUnknownFields = false)
public record VerbfluxProperties(
        @DefaultValue RuntimeSettings runtime,
        @DefaultValue ServerSettings server,
        @DefaultValue RSocketSettings rsocket,
        @DefaultValue WebFluxSettings webflux,
        @DefaultValue Map<String, PoolSettings> pools) {

    /**
     * The settings of the runtime.
     *
     * @param provider Where devices come from. By default RDMA cards, or else the embedded device.
     * @param loops How many polling threads share the connections. By default one for four cores, and 4 at most.
     * @param idle What a loop does while it has no work. By default it spins briefly, and then sleeps.
     * @param maxPinnedBytes The budget for pinned memory. By default the memlock limit.
     * @param maxBufferedBytes The budget for messages that wait. By default a quarter of the largest heap, up to 1GB.
     */
    public record RuntimeSettings(
            @Nullable Provider provider,
            @Nullable Integer loops,
            @Nullable Idle idle,
            @Nullable DataSize maxPinnedBytes,
            @Nullable DataSize maxBufferedBytes) {}

    /**
     * The settings of a server.
     *
     * @param host A name or an address of this host. 0.0.0.0 is every IPv4 address, and :: every address.
     * @param port The port, or 0 for any free one.
     * @param grace How long calls in flight have to finish at shutdown. Keep it below spring.lifecycle.timeout-per-shutdown-phase.
     * @param peerTimeout How long a client may be silent before it counts as dead. By default 10s.
     * @param maxMessageBytes The longest message. By default 16MB.
     * @param initiatorDepth How many READs and atomics this end wants in flight. By default 16.
     * @param trafficClass The traffic class byte on a RoCE network. By default the system's.
     * @param maxConnections The most connections at once. By default as many as the budgets hold.
     * @param maxHandshakes The most clients that may be waiting to be admitted. By default 1024.
     * @param maxCalls The most calls in flight, of all connections. By default 65536.
     * @param maxCallsPerConnection The most calls in flight on one connection. By default 16384.
     * @param ssl Its TLS.
     */
    public record ServerSettings(
            @DefaultValue("localhost") String host,
            @DefaultValue("0") int port,
            @DefaultValue("20s") Duration grace,
            @Nullable Duration peerTimeout,
            @Nullable DataSize maxMessageBytes,
            @Nullable Integer initiatorDepth,
            @Nullable Integer trafficClass,
            @Nullable Integer maxConnections,
            @Nullable Integer maxHandshakes,
            @Nullable Integer maxCalls,
            @Nullable Integer maxCallsPerConnection,
            @DefaultValue ServerSsl ssl) {}

    /**
     * A server's TLS.
     *
     * @param bundle The name of a bundle under spring.ssl.bundle. With one, the server takes only TLS.
     * @param requireClientCertificate Whether each client needs a certificate that the bundle trusts.
     * @param allowPlaintextGrants Whether the server may make grants, whose transfers are not encrypted.
     */
    public record ServerSsl(
            @Nullable String bundle,
            @DefaultValue("false") boolean requireClientCertificate,
            @DefaultValue("false") boolean allowPlaintextGrants) {}

    /**
     * A pool's TLS.
     *
     * @param bundle The name of a bundle under spring.ssl.bundle. With one, the pool uses TLS.
     * @param serverName The name that each server's certificate must have. By default its host in the list.
     */
    public record PoolSsl(@Nullable String bundle, @Nullable String serverName) {}

    /**
     * The settings of the RSocket server. It takes all others from the server of the routes.
     *
     * @param port The port, or 0 for any free one. The server starts only if this is set.
     * @param maxQueuedBytes The most that may wait for one client. By default all share half of the largest heap.
     */
    public record RSocketSettings(
            @Nullable Integer port, @Nullable DataSize maxQueuedBytes) {}

    /**
     * The settings of Reactor Netty.
     *
     * @param enabled Whether the WebFlux server, and each WebClient of Boot's builder, use RDMA in place of TCP.
     */
    public record WebFluxSettings(@DefaultValue("false") boolean enabled) {}

    /**
     * The settings of a pool.
     *
     * @param servers Each as HOST:PORT. A name stands for all of its addresses.
     * @param grace How long calls in flight have to finish at shutdown.
     * @param connectTimeout How long connecting may take, and a call may wait for a ready server. By default 10s.
     * @param peerTimeout How long a server may be silent before it counts as dead. By default 10s.
     * @param maxMessageBytes The longest message. By default 16MB.
     * @param initiatorDepth How many READs and atomics this end wants in flight. By default 16.
     * @param trafficClass The traffic class byte on a RoCE network. By default the system's.
     * @param transport The kind of queue pair. By default RC.
     * @param ssl Its TLS.
     */
    public record PoolSettings(
            @DefaultValue List<String> servers,
            @DefaultValue("5s") Duration grace,
            @Nullable Duration connectTimeout,
            @Nullable Duration peerTimeout,
            @Nullable DataSize maxMessageBytes,
            @Nullable Integer initiatorDepth,
            @Nullable Integer trafficClass,
            @Nullable Transport transport,
            @DefaultValue PoolSsl ssl) {}
}
