package io.verbflux.internal;

import io.verbflux.Datagram;
import io.verbflux.DatagramEndpoint;
import io.verbflux.core.Decoder;
import io.verbflux.core.Encoder;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.core.internal.datagram.DatagramOptions;
import io.verbflux.core.internal.datagram.DatagramPort;
import io.verbflux.core.internal.datagram.Sender;
import io.verbflux.core.internal.runtime.Engine;
import io.verbflux.core.internal.stream.MessageSource;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Objects;
import org.reactivestreams.Publisher;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** A core datagram port, as {@code Mono} and {@code Flux}. */
public final class ReactiveDatagramEndpoint implements DatagramEndpoint {
    private final DatagramPort port;
    private final DisposalSignals disposal;

    private ReactiveDatagramEndpoint(DatagramPort port) {
        this.port = port;
        this.disposal = new DisposalSignals(port::execute, port::whenDisposed);
    }

    public static Mono<DatagramEndpoint> bind(RdmaRuntime runtime, DatagramOptions options) {
        return FatalErrors.guard(Mono.create(sink -> {
            DisposingSink<DatagramEndpoint> result = new DisposingSink<>(sink);
            DatagramPort port = new DatagramPort(Engine.of(runtime).loopAllocator(), options);
            port.bind(() -> result.succeed(new ReactiveDatagramEndpoint(port)), result::fail);
            result.onCancel(port::dispose);
        }));
    }

    @Override
    public int port() {
        return address().getPort();
    }

    @Override
    public InetSocketAddress address() {
        return port.address();
    }

    @Override
    public int qpn() {
        return port.qpNumber();
    }

    @Override
    public int maxDatagramBytes() {
        return port.maxDatagramBytes();
    }

    @Override
    public long dropped() {
        return port.dropped();
    }

    @Override
    public <T> Mono<Void> send(InetSocketAddress target, Publisher<? extends T> values, Encoder<? super T> encoder) {
        Objects.requireNonNull(target, "target");
        Objects.requireNonNull(values, "values");
        Objects.requireNonNull(encoder, "encoder");
        return SendSubscriber.send(source -> port.newSend(target, source), values, encoder);
    }

    @Override
    public <T> Mono<Void> reply(Datagram<?> datagram, Publisher<? extends T> values, Encoder<? super T> encoder) {
        Objects.requireNonNull(values, "values");
        Objects.requireNonNull(encoder, "encoder");
        if (!(Objects.requireNonNull(datagram, "datagram") instanceof ReceivedDatagram<?> received)) {
            return Mono.error(new IllegalArgumentException(
                    datagram.getClass().getName() + " is not a datagram of verbflux. Reply to one from receive."));
        }
        Sender sender = received.sender();
        return SendSubscriber.send(source -> port.newReply(sender, source), values, encoder);
    }

    @Override
    public <T> Flux<Datagram<T>> receive(Decoder<T> decoder) {
        Objects.requireNonNull(decoder, "decoder");
        return Flux.defer(() -> {
            MessageSource source = port.datagrams();
            return new ReceiveFlux<Datagram<T>>(
                    source, subscriber -> new ReceiveSubscription.Datagrams<>(source, subscriber, decoder));
        });
    }

    @Override
    public Mono<Void> join(InetAddress group) {
        Objects.requireNonNull(group, "group");
        return Mono.defer(() -> disposal.watch(port.join(group)));
    }

    @Override
    public Mono<Void> leave(InetAddress group) {
        Objects.requireNonNull(group, "group");
        return Mono.defer(() -> disposal.watch(port.leave(group)));
    }

    @Override
    public void dispose() {
        port.dispose();
    }

    @Override
    public boolean isDisposed() {
        return port.isEnding();
    }

    @Override
    public Mono<Void> onDispose() {
        return disposal.disposed();
    }

    @Override
    public String toString() {
        return port.toString();
    }
}
