package io.verbflux.perf.internal.client;

import static java.util.Objects.requireNonNull;

import io.verbflux.RdmaClient;
import io.verbflux.RdmaConnection;
import io.verbflux.core.Codecs;
import io.verbflux.core.Decoder;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.core.Tls;
import io.verbflux.core.Transport;
import io.verbflux.perf.internal.protocol.NumberedMessage;
import io.verbflux.perf.internal.protocol.Reply;
import io.verbflux.perf.internal.protocol.Request;
import io.verbflux.perf.internal.protocol.Service;
import io.verbflux.perf.internal.text.Address;
import io.verbflux.perf.internal.text.Text;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Opens connections to a {@code serve}, and closes them all. For one thread. */
public final class ServiceClient implements AutoCloseable {
    /** How long a server may take over anything that is not timed. */
    public static final Duration TIMEOUT = Duration.ofSeconds(60);

    private static final int CONNECTS_AT_ONCE = 16;

    private final RdmaRuntime runtime;
    private final RdmaClient client;
    private final List<RdmaConnection> connections = Collections.synchronizedList(new ArrayList<>());

    public ServiceClient(RdmaRuntime runtime, Address server) {
        this(runtime, server, null);
    }

    /** With TLS, unless that is null. */
    public ServiceClient(RdmaRuntime runtime, Address server, @Nullable Tls tls) {
        RdmaClient plain =
                RdmaClient.create().runOn(runtime).host(server.host()).port(server.port());
        this.runtime = runtime;
        this.client = tls == null ? plain : plain.secure(tls);
    }

    public RdmaRuntime runtime() {
        return runtime;
    }

    public RdmaConnection open(Service service) {
        return open(new Request(service, 0), Function.identity());
    }

    /** Connects with the given changes to the client, and returns once the server has accepted the request. */
    public RdmaConnection open(Request request, Function<RdmaClient, RdmaClient> settings) {
        RdmaConnection connection = settings.apply(client).connectNow();
        connections.add(connection);
        Reply reply = answer(connection.send(Mono.just(request), Request.CODEC), connection, Reply.CODEC);
        if (reply.refusal() != null) {
            throw new IllegalStateException("the server refused: " + reply.refusal());
        }
        return connection;
    }

    /** Opens connections that make no request. */
    public List<RdmaConnection> connectPeers(int count, Transport transport) {
        Mono<RdmaConnection> connect = client.transport(transport).connect().doOnNext(connections::add);
        return requireNonNull(Flux.range(0, count)
                .flatMap(i -> connect, CONNECTS_AT_ONCE)
                .collectList()
                .block());
    }

    /** The provider that the connections got. */
    public String provider() {
        return Text.name(connections.get(0).negotiated().provider());
    }

    public String wire() {
        return Text.name(connections.get(0).negotiated().wire());
    }

    /** Sends from the caller's thread, and waits for room. */
    public static void trySendUntilTaken(RdmaConnection connection, NumberedMessage message) {
        while (!connection.trySend(message, NumberedMessage.ENCODER)) {
            if (connection.isDisposed()) {
                throw new IllegalStateException("the connection ended");
            }
            yieldCore();
        }
    }

    /** Spins, unless another thread needs this core. */
    @SuppressWarnings("ThreadPriorityCheck") // Parking would take 50 us, far more than what is measured.
    public static void yieldCore() {
        Thread.yield();
    }

    /** Sends a mark and waits for the answer. */
    public static <T> T ask(RdmaConnection connection, Decoder<T> decoder) {
        return answer(connection.send(Mono.just(""), Codecs.utf8()), connection, decoder);
    }

    public static <T> T answer(Mono<Void> question, RdmaConnection connection, Decoder<T> decoder) {
        return await(question.then(connection.receive(decoder).next()), Duration.ZERO);
    }

    /** Waits for a result that is due in {@code expected}. */
    public static <T> T await(Mono<T> result, Duration expected) {
        Mono<T> late = Mono.error(() -> new IllegalStateException(
                "the server did not answer within " + TIMEOUT.toSeconds() + " s: is it a 'verbflux serve'?"));
        return result.timeout(expected.plus(TIMEOUT), late)
                .blockOptional()
                .orElseThrow(() -> new IllegalStateException("the server closed the connection before it answered"));
    }

    /** A connection that cannot end gracefully ends anyway, and must not hide a result or an earlier failure. */
    @Override
    public void close() {
        Flux.fromIterable(List.copyOf(connections))
                .flatMap(connection -> connection.disposeGracefully().onErrorComplete())
                .blockLast();
    }
}
