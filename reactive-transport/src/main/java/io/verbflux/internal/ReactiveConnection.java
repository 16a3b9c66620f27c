package io.verbflux.internal;

import io.verbflux.Grant;
import io.verbflux.RdmaConnection;
import io.verbflux.Route;
import io.verbflux.core.Access;
import io.verbflux.core.Decoder;
import io.verbflux.core.Device;
import io.verbflux.core.Encoder;
import io.verbflux.core.MemoryRegion;
import io.verbflux.core.Negotiated;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.core.RemoteRegion;
import io.verbflux.core.TransferBatch;
import io.verbflux.core.internal.connection.ClientOptions;
import io.verbflux.core.internal.connection.Connection;
import io.verbflux.core.internal.connection.Connector;
import io.verbflux.core.internal.connection.Options;
import io.verbflux.core.internal.connection.PeerLog;
import io.verbflux.core.internal.runtime.Engine;
import io.verbflux.core.internal.stream.DuplexStream;
import io.verbflux.internal.call.Interceptors;
import io.verbflux.internal.call.Requester;
import java.net.InetSocketAddress;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** A core connection, as {@code Mono} and {@code Flux}. */
public final class ReactiveConnection implements RdmaConnection {
    private final Connection connection;
    private final DisposalSignals disposal;

    private final Interceptors interceptors;

    /** Made for the first call. */
    private volatile @Nullable Requester requester;

    ReactiveConnection(Connection connection, Interceptors interceptors) {
        this.connection = connection;
        this.interceptors = interceptors;
        this.disposal = new DisposalSignals(connection::execute, connection.closer()::whenDisposed);
    }

    /** The rate-limited log for errors that the peer can cause. */
    public PeerLog log() {
        return connection.log();
    }

    /** Stream 0, and then the {@link TransportStreams} that both ends have asked for. */
    public List<DuplexStream> streams() {
        DuplexStream own = new DuplexStream(connection.sendStream(null), connection.messages());
        return Stream.concat(Stream.of(own), connection.transportStreams().stream())
                .toList();
    }

    /** Runs the task on the connection's loop, later. */
    public void execute(Runnable task) {
        connection.execute(task);
    }

    public static Mono<RdmaConnection> connect(
            RdmaRuntime runtime, ClientOptions options, byte[] token, Interceptors interceptors) {
        return FatalErrors.guard(Mono.create(sink -> {
            DisposingSink<RdmaConnection> result = new DisposingSink<>(sink);
            Connector connector = new Connector(
                    Engine.of(runtime).loopAllocator(),
                    options.withCommon(TransportStreams.applyTo(options.common(), sink.contextView())),
                    token,
                    connection -> result.succeed(new ReactiveConnection(connection, interceptors)),
                    result::fail);
            connector.start();
            result.onCancel(connector::cancel);
        }));
    }

    /** Makes calls without the client's interceptors. */
    public Requester requester() {
        Requester made = requester;
        return made != null ? made : makeRequester();
    }

    private synchronized Requester makeRequester() {
        Requester made = requester != null ? requester : new Requester(connection);
        requester = made;
        return made;
    }

    @Override
    public <Q, R> Mono<R> request(Route<Q, R> route, Q value) {
        return interceptors.around(requester()).request(route, value);
    }

    @Override
    public <Q, R> Flux<R> stream(Route<Q, R> route, Q value) {
        return interceptors.around(requester()).stream(route, value);
    }

    @Override
    public <Q, R> Flux<R> channel(Route<Q, R> route, Publisher<? extends Q> values) {
        return interceptors.around(requester()).channel(route, values);
    }

    @Override
    public <T> Mono<Void> send(Publisher<? extends T> values, Encoder<? super T> encoder) {
        return sendOn(null, values, encoder);
    }

    @Override
    public <T> Mono<Void> sendTo(String inbox, Publisher<? extends T> values, Encoder<? super T> encoder) {
        return sendOn(Objects.requireNonNull(inbox, "inbox"), values, encoder);
    }

    private <T> Mono<Void> sendOn(@Nullable String inbox, Publisher<? extends T> values, Encoder<? super T> encoder) {
        Objects.requireNonNull(values, "values");
        Objects.requireNonNull(encoder, "encoder");
        return Mono.deferContextual(context -> {
            HandlerRun.onSend(context, connection);
            return SendSubscriber.send(connection.sendStream(inbox), values, encoder);
        });
    }

    @Override
    public <T> boolean trySend(T value, Encoder<? super T> encoder) {
        return connection.trySend(Objects.requireNonNull(value, "value"), Objects.requireNonNull(encoder, "encoder"));
    }

    @Override
    public <T> Flux<T> receive(Decoder<T> decoder) {
        Objects.requireNonNull(decoder, "decoder");
        return ReceiveFlux.values(connection.messages(), decoder);
    }

    @Override
    public Mono<Void> completeSending() {
        return Mono.defer(() -> disposal.watch(connection.completeSending()));
    }

    @Override
    public Mono<Void> disposeGracefully() {
        return disposeGracefully(Options.DEFAULT_GRACE);
    }

    @Override
    public Mono<Void> disposeGracefully(Duration grace) {
        Duration checked = Options.checkGrace(grace);
        return FatalErrors.guard(Mono.defer(() -> {
            connection.closer().close(checked);
            return new DisposalSignals(connection::execute, connection.closer()::whenClosed)
                    .outcome(connection.closer()::closeFailure, this);
        }));
    }

    @Override
    public void dispose() {
        connection.closer().dispose("this end disposed it");
    }

    @Override
    public boolean isDisposed() {
        return connection.isEnded();
    }

    @Override
    public Mono<Void> onDispose() {
        return HandlerRun.awaiting(disposal.disposed(), connection::equals);
    }

    @Override
    public Mono<Grant> grant(MemoryRegion region, Access... access) {
        return FatalErrors.guard(ReactiveGrant.ask(connection::grants, disposal, region, access));
    }

    @Override
    public <T> Mono<T> read(RemoteRegion source, Decoder<T> decoder) {
        Objects.requireNonNull(source, "source");
        return FatalErrors.guard(Mono.fromDirect(new ReadFlux<>(
                decoder, (onChunk, end) -> connection.operations().read(source, onChunk, end))));
    }

    @Override
    public <T> Flux<T> readChunks(RemoteRegion source, int chunkBytes, Decoder<T> decoder) {
        Objects.requireNonNull(source, "source");
        return new ReadFlux<>(
                decoder, (onChunk, end) -> connection.operations().readChunks(source, chunkBytes, onChunk, end));
    }

    @Override
    public Mono<Void> readInto(RemoteRegion source, MemoryRegion target) {
        requireBoth(source, target);
        return TransferMonos.copy(end -> connection.operations().readInto(source, target, end));
    }

    @Override
    public Mono<Void> readInto(RemoteRegion source, long[] offsets, int blockBytes, MemoryRegion target) {
        requireBoth(source, target);
        Objects.requireNonNull(offsets, "offsets");
        return TransferMonos.copy(end -> connection.operations().readInto(source, offsets, blockBytes, target, end));
    }

    @Override
    public Mono<Void> write(MemoryRegion source, RemoteRegion target) {
        requireBoth(source, target);
        return TransferMonos.copy(end -> connection.operations().write(source, target, end));
    }

    @Override
    public Mono<Void> readInto(TransferBatch batch) {
        Objects.requireNonNull(batch, "batch");
        return TransferMonos.copy(end -> connection.operations().readInto(batch, end));
    }

    @Override
    public Mono<Void> write(TransferBatch batch) {
        Objects.requireNonNull(batch, "batch");
        return TransferMonos.copy(end -> connection.operations().write(batch, end));
    }

    private static void requireBoth(Object source, Object target) {
        Objects.requireNonNull(source, "source");
        Objects.requireNonNull(target, "target");
    }

    @Override
    public Mono<Long> fetchAndAdd(RemoteRegion target, long offset, long delta) {
        Objects.requireNonNull(target, "target");
        return TransferMonos.atomic((old, end) -> connection.operations().fetchAndAdd(target, offset, delta, old, end));
    }

    @Override
    public Mono<Long> compareAndSwap(RemoteRegion target, long offset, long expected, long update) {
        Objects.requireNonNull(target, "target");
        return TransferMonos.atomic(
                (old, end) -> connection.operations().compareAndSwap(target, offset, expected, update, old, end));
    }

    @Override
    public Negotiated negotiated() {
        return connection.negotiated();
    }

    @Override
    public byte[] peerPrivateData() {
        return connection.peerPrivateData();
    }

    @Override
    public List<X509Certificate> peerCertificates() {
        return connection.peerCertificates();
    }

    @Override
    public Device device() {
        return connection.device();
    }

    @Override
    public InetSocketAddress localAddress() {
        return connection.localAddress();
    }

    @Override
    public InetSocketAddress remoteAddress() {
        return connection.remoteAddress();
    }

    @Override
    public long id() {
        return connection.resourceId();
    }

    @Override
    public String toString() {
        return "connection " + id() + " with " + connection.peerName() + " on " + device().name();
    }
}
