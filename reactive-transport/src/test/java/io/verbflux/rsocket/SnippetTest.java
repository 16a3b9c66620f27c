package io.verbflux.rsocket;

import static org.assertj.core.api.Assertions.assertThat;

import io.rsocket.RSocket;
import io.rsocket.SocketAcceptor;
import io.rsocket.core.RSocketConnector;
import io.rsocket.core.RSocketServer;
import io.rsocket.util.DefaultPayload;
import io.verbflux.RdmaClient;
import io.verbflux.RdmaServer;
import io.verbflux.core.RdmaRuntime;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Mono;

/** Runs the code that the manual shows. */
class SnippetTest {
    @AfterEach
    void closeTheSharedRuntime() {
        RdmaRuntime.shared().close();
    }

    @Test
    void aRequestIsAnswered() {
        // @start region=rsocket
        CloseableServer server = RSocketServer.create(SocketAcceptor.forRequestResponse(Mono::just))
                .bindNow(RdmaServerTransport.create(RdmaServer.create()));

        RdmaClient client = RdmaClient.create().port(server.port());
        RSocket rsocket =
                RSocketConnector.connectWith(RdmaClientTransport.create(client)).block();
        String reply =
                rsocket.requestResponse(DefaultPayload.create("hello")).block().getDataUtf8();

        rsocket.dispose();
        server.dispose();
        // @end
        assertThat(reply).isEqualTo("hello");
    }
}
