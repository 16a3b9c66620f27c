package io.verbflux.contract.tls;

import static io.verbflux.contract.Await.LIMIT;
import static io.verbflux.contract.Failures.assertFails;
import static io.verbflux.contract.Testbed.scaled;
import static io.verbflux.core.Codecs.bytes;
import static io.verbflux.core.Codecs.int64;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rsocket.RSocket;
import io.rsocket.SocketAcceptor;
import io.rsocket.core.RSocketConnector;
import io.rsocket.core.RSocketServer;
import io.rsocket.util.DefaultPayload;
import io.verbflux.BoundServer;
import io.verbflux.Envelope;
import io.verbflux.RdmaClient;
import io.verbflux.RdmaDatagram;
import io.verbflux.RdmaServer;
import io.verbflux.Route;
import io.verbflux.contract.Await;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.Flood;
import io.verbflux.contract.Issuer;
import io.verbflux.contract.Messages;
import io.verbflux.contract.Regions;
import io.verbflux.contract.Testbed;
import io.verbflux.core.Access;
import io.verbflux.core.Codec;
import io.verbflux.core.MemoryRegion;
import io.verbflux.core.RawOptions;
import io.verbflux.core.RemoteRegion;
import io.verbflux.core.Resource;
import io.verbflux.core.Tls;
import io.verbflux.core.Transport;
import io.verbflux.core.UnsupportedFeatureException;
import io.verbflux.rsocket.CloseableServer;
import io.verbflux.rsocket.RdmaClientTransport;
import io.verbflux.rsocket.RdmaServerTransport;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** What works on a plain connection works on a secure one, and what cannot is refused. */
class SecureTrafficTest {
    private static final Route<Long, Long> COUNT = Route.of("count", int64(), int64());

    @ContractTest(Coverage.DEVICES)
    void messagesOfEverySizeFlowBothWaysAndTheEndIsGraceful(Testbed bed) {
        Testbed.Pair pair = bed.securePair(Issuer.tls());
        List<byte[]> messages = IntStream.of(0, 1, 64, 4000, 4096, 4097, 4036 * 4, 16_384, 65_537, 3, 1 << 20, 8)
                .mapToObj(length -> Messages.payload(length, length))
                .toList();
        CompletableFuture<Void> echo =
                pair.server().send(pair.server().receive(bytes()), bytes()).toFuture();
        CompletableFuture<List<byte[]>> echoes =
                pair.client().receive(bytes()).collectList().toFuture();

        Await.completion(pair.client().send(Flux.fromIterable(messages), bytes()));
        Await.completion(pair.client().disposeGracefully(LIMIT));

        assertThat(Await.result(echoes)).containsExactlyElementsOf(messages);
        Await.result(echo);
        assertThat(bed.clientRuntime().resources()).noneMatch(resource -> resource.kind() == Resource.Kind.WINDOW);
    }

    @ContractTest(Coverage.ONCE)
    void recordsAreOpenedWhileASubscriberStallsAndCallsGoOnBesideIt(Testbed bed) {
        Testbed.Pair pair =
                bed.pair(server -> secure(server).onStream(COUNT, Messages::numbers), SecureTrafficTest::secure);
        Codec<Long> codec = Messages.padded(Messages.FRAME_BYTES);
        Flood flood = Flood.of(pair.server(), codec).stalled();

        Messages.assertNumbers(pair.client().stream(COUNT, 5000L), 5000);

        long count = flood.emitted() + 100;
        Messages.assertNumbers(pair.client().receive(codec).take(count), count);
    }

    @ContractTest(Coverage.ONCE)
    void longMessagesOfSeveralPeersReachOneInboxWhole(Testbed bed) {
        BoundServer server = bed.bind(secure(bed.server()).inbox("orders"));
        Codec<Long> codec = Messages.padded(100_000);
        int peers = scaled(8, 3);
        int count = scaled(30, 3);
        CompletableFuture<Void> sent = Flux.range(0, peers)
                .map(peer -> bed.connect(secure(bed.client(server))))
                .collectList()
                .flatMapIterable(all -> all)
                .flatMap(peer -> peer.sendTo("orders", Messages.numbers(count), codec))
                .then()
                .toFuture();

        List<Long> counts = Await.values(server.receive("orders", codec)
                .take((long) peers * count)
                .groupBy(Envelope::connection, Envelope::value)
                .flatMap(ofPeer -> Messages.inOrder(ofPeer).count()));

        assertThat(counts).hasSize(peers).containsOnly((long) count);
        Await.result(sent);
    }

    @ContractTest(Coverage.ONCE)
    void rsocketRunsOnIt(Testbed bed) {
        CloseableServer server = bed.own(RSocketServer.create(SocketAcceptor.forRequestResponse(Mono::just))
                .bind(RdmaServerTransport.create(secure(bed.server())))
                .block(LIMIT));
        RSocket client =
                bed.own(RSocketConnector.connectWith(RdmaClientTransport.create(secure(bed.client(server.port()))))
                        .block(LIMIT));

        assertThat(client.requestResponse(DefaultPayload.create("hello"))
                        .block(LIMIT)
                        .getDataUtf8())
                .isEqualTo("hello");
    }

    @ContractTest(Coverage.ONCE)
    void aGrantNeedsLeaveAndOnlyAtTheEndThatMakesIt(Testbed bed) {
        Testbed.Pair pair = bed.pair(
                server -> secure(server)
                        .secure(Issuer.tls().allowPlaintextGrants())
                        .allowUnscopedGrants(),
                SecureTrafficTest::secure);
        byte[] bytes = Regions.random(5000);

        assertFails(
                pair.client().grant(Regions.onClient(bed, bytes), Access.READ),
                UnsupportedFeatureException.class,
                "not encrypted",
                "allowPlaintextGrants()");

        RemoteRegion remote = Regions.offer(bed, pair, bytes, Access.READ);
        Regions.assertSame(pair.client().read(remote, bytes()).block(LIMIT), bytes);
    }

    @ContractTest(Coverage.ONCE)
    void anUnscopedGrantNeedsLeaveOfItsOwn(Testbed bed) {
        Testbed.Pair pair = bed.securePair(Issuer.tls().allowPlaintextGrants());
        MemoryRegion readOnly = Regions.own(
                bed, bed.serverRuntime().register(ByteBuffer.allocateDirect(64).asReadOnlyBuffer()));

        assertFails(
                pair.server().grant(readOnly, Access.READ), UnsupportedFeatureException.class, "allowUnscopedGrants()");
    }

    @Test
    void xrcRawPeersAndDatagramsRefuseItInEitherOrder() {
        Tls tls = Issuer.tls();
        RawOptions raw = RawOptions.create();
        for (Runnable mistake : List.<Runnable>of(
                () -> RdmaClient.create().secure(tls).raw(raw),
                () -> RdmaClient.create().raw(raw).secure(tls),
                () -> RdmaServer.create().secure(tls).raw(raw),
                () -> RdmaServer.create().raw(raw).secure(tls))) {
            assertThatIllegalArgumentException().isThrownBy(mistake::run).withMessageContainingAll("raw", "TLS");
        }
        for (Runnable mistake : List.<Runnable>of(
                () -> RdmaClient.create().secure(tls).transport(Transport.XRC),
                () -> RdmaClient.create().transport(Transport.XRC).secure(tls))) {
            assertThatIllegalArgumentException()
                    .isThrownBy(mistake::run)
                    .withMessageContainingAll("XRC", "Transport.RC");
        }
        assertThatThrownBy(() -> RdmaDatagram.create().secure(tls))
                .isInstanceOf(UnsupportedFeatureException.class)
                .hasMessageContaining("datagrams cannot use TLS");
    }

    private static RdmaServer secure(RdmaServer server) {
        return server.secure(Issuer.tls()).peerTimeout(LIMIT);
    }

    private static RdmaClient secure(RdmaClient client) {
        return client.transport(Transport.RC).secure(Issuer.tls()).peerTimeout(LIMIT);
    }
}
