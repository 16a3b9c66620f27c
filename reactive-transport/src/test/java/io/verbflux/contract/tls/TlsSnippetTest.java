package io.verbflux.contract.tls;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.BoundServer;
import io.verbflux.RdmaClient;
import io.verbflux.RdmaPool;
import io.verbflux.RdmaServer;
import io.verbflux.Route;
import io.verbflux.contract.Await;
import io.verbflux.contract.Issuer;
import io.verbflux.core.Codecs;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.core.Tls;
import javax.net.ssl.SSLContext;
import javax.security.auth.x500.X500Principal;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Mono;

/** The manual's example, as it stands there. */
class TlsSnippetTest {
    @Test
    void aClientIsAdmittedByItsCertificate() {
        SSLContext serverContext = Issuer.USUAL.context(Issuer.USUAL.issue("localhost"));
        SSLContext clientContext = Issuer.USUAL.context(Issuer.USUAL.issue("billing"));
        X500Principal billing = new X500Principal("CN=billing");
        Route<String, String> shout = Route.of("shout", Codecs.utf8(), Codecs.utf8());

        // @start region=tls
        BoundServer server = RdmaServer.create()
                .secure(Tls.of(serverContext).requireClientCertificate())
                .admit(request -> Mono.just(request.peerCertificates()
                        .get(0)
                        .getSubjectX500Principal()
                        .equals(billing)))
                .onRequest(shout, text -> Mono.just(text + "!"))
                .bindNow();

        RdmaPool pool = RdmaClient.create()
                .host("localhost")
                .port(server.port())
                .secure(Tls.of(clientContext))
                .pool();
        // @end

        try {
            assertThat(pool.request(shout, "hello").block(Await.LIMIT)).isEqualTo("hello!");
        } finally {
            pool.dispose();
            server.dispose();
            RdmaRuntime.shared().close();
        }
    }
}
