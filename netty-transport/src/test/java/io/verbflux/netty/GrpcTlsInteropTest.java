package io.verbflux.netty;

import io.grpc.ChannelCredentials;
import io.grpc.ServerCredentials;
import io.grpc.TlsChannelCredentials;
import io.grpc.TlsServerCredentials;
import io.netty.pkitesting.X509Bundle;
import javax.net.ssl.KeyManager;
import javax.net.ssl.TrustManager;
import org.junit.BeforeClass;

/** The same, with TLS and a client certificate. */
public class GrpcTlsInteropTest extends GrpcInteropTest {
    private static KeyManager[] keys;
    private static TrustManager trust;

    @BeforeClass
    public static void makeKeys() throws Exception {
        X509Bundle certificate = Network.certificate();
        keys = certificate.toKeyManagerFactory().getKeyManagers();
        trust = certificate.toTrustManager();
    }

    @Override
    ServerCredentials serverCredentials() {
        return TlsServerCredentials.newBuilder()
                .keyManager(keys)
                .trustManager(trust)
                .clientAuth(TlsServerCredentials.ClientAuth.REQUIRE)
                .build();
    }

    @Override
    ChannelCredentials channelCredentials() {
        return TlsChannelCredentials.newBuilder()
                .keyManager(keys)
                .trustManager(trust)
                .build();
    }
}
