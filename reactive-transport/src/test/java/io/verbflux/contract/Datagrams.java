package io.verbflux.contract;

import static io.verbflux.contract.Await.LIMIT;
import static io.verbflux.core.Codecs.int64;

import io.verbflux.Datagram;
import io.verbflux.DatagramEndpoint;
import io.verbflux.RdmaDatagram;
import io.verbflux.core.Decoder;
import io.verbflux.core.Feature;
import io.verbflux.core.RdmaRuntime;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import reactor.core.publisher.Flux;

/** Endpoints for a test. Tests keep bursts below the 64 receive buffers that are always posted, so nothing is lost. */
public final class Datagrams {
    private Datagrams() {}

    public static RdmaDatagram on(RdmaRuntime runtime) {
        return RdmaDatagram.create()
                .host(ClientNamespace.holds(runtime) ? Testbed.clientHost() : Testbed.host())
                .runOn(runtime);
    }

    public static DatagramEndpoint bind(Testbed bed, RdmaDatagram endpoint) {
        return bed.own(endpoint.bind().block(LIMIT));
    }

    public static DatagramEndpoint server(Testbed bed) {
        return bind(bed, on(bed.serverRuntime()));
    }

    public static DatagramEndpoint client(Testbed bed) {
        return bind(bed, on(bed.clientRuntime()));
    }

    /** Sends each number back to its sender, until it is disposed. */
    public static DatagramEndpoint echoing(DatagramEndpoint endpoint) {
        endpoint.receive(int64())
                .flatMap(datagram -> endpoint.reply(datagram, Flux.just(datagram.value()), int64()))
                .onErrorComplete(failure -> endpoint.isDisposed())
                .subscribe();
        return endpoint;
    }

    /** All that the endpoint receives from now on. */
    public static <T> List<Datagram<T>> collect(DatagramEndpoint endpoint, Decoder<T> decoder) {
        List<Datagram<T>> received = new CopyOnWriteArrayList<>();
        endpoint.receive(decoder).subscribe(received::add);
        return received;
    }

    public static <T> List<T> awaitValues(List<Datagram<T>> received, int count) {
        Await.until(count + " datagrams arrive", () -> received.size() >= count);
        return received.stream().map(Datagram::value).toList();
    }

    public static void send(DatagramEndpoint from, InetSocketAddress to, Long... numbers) {
        Await.completion(from.send(to, Flux.just(numbers), int64()));
    }

    /** {@code literal} is an IP address, so nothing is looked up. */
    public static InetAddress address(String literal) {
        return new InetSocketAddress(literal, 0).getAddress();
    }

    public static boolean supported(Testbed bed, Feature feature) {
        return bed.clientRuntime().devices().get(0).supports(feature);
    }
}
