package io.verbflux.perf.internal.bench.compare;

import io.netty.buffer.ByteBufAllocator;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslProvider;
import io.verbflux.core.Tls;
import io.verbflux.perf.internal.process.KeyStores;
import java.io.IOException;
import java.security.GeneralSecurityException;
import java.util.List;

/** Makes the engines of both verbflux and Reactor Netty, so that they are the same. */
final class NettyTls {
    private NettyTls() {}

    static SslContext context(TlsEngine engine, boolean isClient) throws IOException, GeneralSecurityException {
        KeyStores stores = TlsEngine.stores();
        return (isClient
                        ? SslContextBuilder.forClient().trustManager(stores.trust())
                        : SslContextBuilder.forServer(stores.keys()))
                .sslProvider(engine == TlsEngine.JDK ? SslProvider.JDK : SslProvider.OPENSSL)
                .protocols("TLSv1.3")
                .ciphers(List.of(TlsEngine.CIPHER))
                .build();
    }

    static Tls forVerbflux(TlsEngine engine, boolean isClient) throws IOException, GeneralSecurityException {
        SslContext context = context(engine, isClient);
        return Tls.of((host, port) -> context.newEngine(ByteBufAllocator.DEFAULT, host, port));
    }
}
