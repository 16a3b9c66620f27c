package io.verbflux.rsocket;

import io.netty.buffer.ByteBufAllocator;
import io.rsocket.DuplexConnection;
import io.rsocket.transport.ClientTransport;
import io.verbflux.RdmaClient;
import io.verbflux.core.ConnectFailedException;
import io.verbflux.internal.TransportStreams;
import java.util.Objects;
import reactor.core.publisher.Mono;

/**
 * Lets an {@code RSocketConnector} connect over RDMA. It is immutable, so any thread may call. Responses arrive on the
 * connection's loop, which must not be blocked.
 */
@SuppressWarnings("exports") // Whoever uses this class requires RSocket too.
public final class RdmaClientTransport implements ClientTransport {
    private final RdmaClient client;
    private final Settings settings;

    private RdmaClientTransport(RdmaClient client, Settings settings) {
        this.client = client;
        this.settings = settings;
    }

    /** A transport that connects as {@code client} does. */
    public static RdmaClientTransport create(RdmaClient client) {
        return new RdmaClientTransport(Objects.requireNonNull(client, "client"), Settings.DEFAULT);
    }

    /**
     * A copy with this limit on the frames that wait for the peer, for each connection. A frame counts as its length
     * and 96 bytes. One frame too many ends the connection, and fails its requests with a
     * {@code ConnectionErrorException} that says so.
     *
     * <p>The JVM's connections that have no such limit share one of half the maximum heap. Beyond that, the one that
     * holds the most is ended.
     *
     * @throws IllegalArgumentException if it is below 1
     */
    public RdmaClientTransport maxQueuedBytes(long bytes) {
        return new RdmaClientTransport(client, settings.withMaxQueuedBytes(bytes));
    }

    RdmaClientTransport budget(QueueBudget budget) {
        return new RdmaClientTransport(client, settings.withBudget(budget));
    }

    RdmaClientTransport allocator(ByteBufAllocator allocator) {
        return new RdmaClientTransport(client, settings.withAllocator(allocator));
    }

    /**
     * The client's {@code maxMessageBytes}, up to RSocket's 16,777,215. RSocket fails a longer payload's request alone,
     * unless it may fragment.
     */
    @Override
    public int maxFrameLength() {
        return Settings.maxFrameLength(client.maxMessageBytes());
    }

    /**
     * Makes a connection for each subscriber, who must dispose it. What the network or the server refuses is a
     * {@link ConnectFailedException}.
     */
    @Override
    public Mono<DuplexConnection> connect() {
        return client.connect()
                .contextWrite(TransportStreams.askFor(Route.TRANSPORT_STREAMS))
                .map(connection -> new RdmaDuplexConnection(connection, true, settings));
    }
}
