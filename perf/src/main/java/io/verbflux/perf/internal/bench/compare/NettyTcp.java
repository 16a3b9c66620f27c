package io.verbflux.perf.internal.bench.compare;

import io.netty.channel.ChannelOption;
import io.netty.handler.ssl.SslContext;
import io.verbflux.perf.internal.text.Address;
import java.io.IOException;
import java.net.InetAddress;
import java.security.GeneralSecurityException;
import reactor.netty.resources.LoopResources;
import reactor.netty.tcp.TcpClient;
import reactor.netty.tcp.TcpServer;

/** Reactor Netty on the loopback address: one event loop on the native epoll transport, and no Nagle delay. */
final class NettyTcp {
    static final String HOST = InetAddress.getLoopbackAddress().getHostAddress();

    /** It lasts as long as the process, and sleeps between runs. */
    static final LoopResources LOOP = LoopResources.create("netty", 1, true);

    private NettyTcp() {}

    static TcpServer server() {
        return TcpServer.create().runOn(LOOP).host(HOST).port(0).childOption(ChannelOption.TCP_NODELAY, true);
    }

    static String address(int port) {
        return new Address(HOST, port).toString();
    }

    static TcpClient client(String address) {
        Address server = Address.parse(address);
        return TcpClient.newConnection()
                .runOn(LOOP)
                .host(server.host())
                .port(server.port())
                .option(ChannelOption.TCP_NODELAY, true);
    }

    static TcpServer server(TlsEngine engine) throws IOException, GeneralSecurityException {
        SslContext context = engine == TlsEngine.NONE ? null : NettyTls.context(engine, false);
        return context == null ? server() : server().secure(ssl -> ssl.sslContext(context));
    }

    static TcpClient client(String address, TlsEngine engine) throws IOException, GeneralSecurityException {
        SslContext context = engine == TlsEngine.NONE ? null : NettyTls.context(engine, true);
        return context == null ? client(address) : client(address).secure(ssl -> ssl.sslContext(context));
    }
}
