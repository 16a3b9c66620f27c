package io.verbflux.netty;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.channel.EventLoopGroup;
import io.netty.channel.socket.DatagramChannel;
import io.netty.channel.socket.SocketChannel;
import io.netty.handler.ssl.ApplicationProtocolConfig;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.pkitesting.X509Bundle;
import io.netty.resolver.ResolvedAddressTypes;
import io.netty.resolver.dns.DnsAddressResolverGroup;
import io.netty.resolver.dns.DnsNameResolverBuilder;
import io.netty.resolver.dns.SingletonDnsServerAddressStreamProvider;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.DatagramPacket;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;
import reactor.netty.ByteBufFlux;
import reactor.netty.DisposableServer;
import reactor.netty.http.HttpProtocol;
import reactor.netty.http.client.HttpClient;
import reactor.netty.http.server.HttpServer;
import reactor.netty.resources.ConnectionProvider;

@Tag("contract")
@Timeout(300)
class ReactorNettyTest {
    @RegisterExtension
    static final Network NETWORK = new Network();

    private final RdmaLoopResources loops = RdmaLoopResources.create(1, NETWORK.runtime);

    @AfterEach
    void dispose() {
        loops.disposeLater(Duration.ZERO, Duration.ZERO).block(Network.LIMIT);
    }

    @ParameterizedTest
    @CsvSource({"HTTP11, false", "HTTP11, true", "H2C, false", "H2, true"})
    void bodiesOfAnySizeAreEchoed(HttpProtocol protocol, boolean isSecure) throws Exception {
        HttpServer server = HttpServer.create()
                .runOn(loops)
                .host(Network.HOST)
                .protocol(protocol)
                .handle((request, response) -> response.send(request.receive().retain()));
        ConnectionProvider connections = ConnectionProvider.create("test", 4);
        Set<Object> transports = ConcurrentHashMap.newKeySet();
        HttpClient client = HttpClient.create(connections)
                .runOn(loops)
                .protocol(protocol)
                .doOnChannelInit((observer, channel, address) -> transports.add(channel.getClass()));
        if (isSecure) {
            X509Bundle certificate = Network.certificate();
            UnaryOperator<SslContextBuilder> alpn =
                    builder -> builder.applicationProtocolConfig(new ApplicationProtocolConfig(
                            ApplicationProtocolConfig.Protocol.ALPN,
                            ApplicationProtocolConfig.SelectorFailureBehavior.NO_ADVERTISE,
                            ApplicationProtocolConfig.SelectedListenerFailureBehavior.ACCEPT,
                            protocol == HttpProtocol.H2 ? "h2" : "http/1.1"));
            SslContext serving = alpn.apply(SslContextBuilder.forServer(certificate.toKeyManagerFactory()))
                    .build();
            SslContext calling = alpn.apply(SslContextBuilder.forClient().trustManager(certificate.toTrustManager()))
                    .build();
            server = server.secure(ssl -> ssl.sslContext(serving));
            client = client.secure(ssl -> ssl.sslContext(calling));
        }
        DisposableServer bound = server.bindNow();
        HttpClient aimed = client.host(Network.HOST).port(bound.port());
        List<String> bodies = Stream.of(0, 1, 5000, 70_000, Network.ON_KERNEL ? 300_000 : 5_000_000)
                .map("x"::repeat)
                .toList();

        List<String> echoes = Flux.fromIterable(bodies)
                .flatMapSequential(body -> aimed.post()
                        .send(ByteBufFlux.fromString(Mono.just(body)))
                        .responseSingle(
                                (response, content) -> content.asString().defaultIfEmpty("")))
                .collectList()
                .block(Network.LIMIT);

        assertThat(echoes.equals(bodies)).as("the echoes are whole").isTrue();
        assertThat(transports).containsExactly(RdmaSocketChannel.class);
        connections.disposeLater().block(Network.LIMIT);
        bound.disposeNow(Network.LIMIT);
    }

    @Test
    void aCallerThatGivesUpCancelsAnEndlessResponse() {
        AtomicBoolean cancelled = new AtomicBoolean();
        DisposableServer server = HttpServer.create()
                .runOn(loops)
                .host(Network.HOST)
                .handle((request, response) -> response.sendString(
                        Flux.range(0, 100_000_000).map(i -> "tick").doOnCancel(() -> cancelled.set(true))))
                .bindNow();

        HttpClient.newConnection()
                .runOn(loops)
                .host(Network.HOST)
                .port(server.port())
                .get()
                .responseContent()
                .asString()
                .take(10)
                .blockLast(Network.LIMIT);

        Network.await("the response is cancelled", cancelled::get);
        server.disposeNow(Network.LIMIT);
    }

    /** The name server is this test's own. It cuts its answer over UDP short, so that the question comes again over TCP. */
    @Test
    void namesAreLookedUpThroughSockets() throws Exception {
        DisposableServer server = HttpServer.create()
                .runOn(loops)
                .host(Network.HOST)
                .handle((request, response) ->
                        response.sendString(Mono.just(String.valueOf(Schedulers.isInNonBlockingThread()))))
                .bindNow();
        InetAddress loopback = InetAddress.getLoopbackAddress();
        try (ServerSocket tcp = new ServerSocket(0, 1, loopback);
                DatagramSocket udp = new DatagramSocket(tcp.getLocalPort(), loopback)) {
            CompletableFuture<String> answer = HttpClient.newConnection()
                    .runOn(loops)
                    .resolver(resolver((InetSocketAddress) udp.getLocalSocketAddress()))
                    .get()
                    .uri("http://service.example:" + server.port())
                    .responseSingle((response, content) -> content.asString())
                    .toFuture();
            answerOverTcp(udp, tcp);

            assertThat(answer.get()).isEqualTo("true");
        }
        server.disposeNow(Network.LIMIT);
    }

    /** It gets its channels as Reactor Netty's own does, which can only ask the system's name servers. */
    private DnsAddressResolverGroup resolver(InetSocketAddress nameServer) {
        EventLoopGroup group = loops.onClient(true);
        return new DnsAddressResolverGroup(new DnsNameResolverBuilder(group.next())
                .datagramChannelFactory(() -> loops.onChannel(DatagramChannel.class, group))
                .socketChannelFactory(() -> loops.onChannel(SocketChannel.class, group))
                .searchDomains(List.of())
                .resolvedAddressTypes(ResolvedAddressTypes.IPV4_ONLY)
                .optResourceEnabled(false)
                .queryTimeoutMillis(Network.LIMIT.toMillis())
                .nameServerProvider(new SingletonDnsServerAddressStreamProvider(nameServer)));
    }

    private static void answerOverTcp(DatagramSocket udp, ServerSocket tcp) throws IOException {
        DatagramPacket packet = new DatagramPacket(new byte[512], 512);
        udp.receive(packet);
        packet.getData()[2] |= (byte) 0x82; // a response, and truncated
        udp.send(packet);
        try (Socket socket = tcp.accept()) {
            DataInputStream in = new DataInputStream(socket.getInputStream());
            byte[] question = in.readNBytes(in.readUnsignedShort());
            question[2] |= (byte) 0x80;
            question[7] = 1; // answers
            socket.getOutputStream()
                    .write(ByteBuffer.allocate(2 + question.length + 16)
                            .putShort((short) (question.length + 16))
                            .put(question)
                            .put(HexFormat.of().parseHex("c00c000100010000003c0004")) // that name: A, IN, 60 s, 4 bytes
                            .put(InetAddress.getByName(Network.HOST).getAddress())
                            .array());
        }
    }
}
