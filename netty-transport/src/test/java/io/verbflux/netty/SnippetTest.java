package io.verbflux.netty;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.core.RdmaRuntime;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Mono;
import reactor.netty.DisposableServer;
import reactor.netty.http.client.HttpClient;
import reactor.netty.http.server.HttpServer;

/** The manual's example, as it stands there. */
class SnippetTest {
    @Test
    void reactorNettyAnswers() {
        // @start region=reactor-netty
        RdmaLoopResources loops = RdmaLoopResources.create();
        DisposableServer server = HttpServer.create()
                .runOn(loops)
                .host("localhost")
                .handle((request, response) -> response.sendString(Mono.just("hello")))
                .bindNow();

        HttpClient client = HttpClient.create().runOn(loops).host("localhost").port(server.port());
        // @end

        try {
            assertThat(client.get().responseContent().aggregate().asString().block(Network.LIMIT))
                    .isEqualTo("hello");
        } finally {
            server.disposeNow(Network.LIMIT);
            loops.disposeLater(Duration.ZERO, Duration.ZERO).block(Network.LIMIT);
            RdmaRuntime.shared().close();
        }
    }
}
