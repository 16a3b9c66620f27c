package io.verbflux.samples.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rsocket.exceptions.ApplicationErrorException;
import io.verbflux.RdmaClient;
import io.verbflux.rsocket.CloseableServer;
import io.verbflux.rsocket.RdmaClientTransport;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.messaging.rsocket.RSocketRequester;

@Timeout(120)
class GreetingsTest {
    private final AnnotationConfigApplicationContext context =
            new AnnotationConfigApplicationContext(ServerConfiguration.class);
    private final CloseableServer server = context.getBean(CloseableServer.class);

    @AfterEach
    void closingTheContextEndsTheServer() {
        context.close();
        server.onClose().block();
    }

    @Test
    void theControllerAnswersARequestAStreamAndAChannel() {
        assertThat(Greetings.call(server.address().getHostString(), server.port()))
                .containsExactly("Hello, RDMA", "1", "2", "3", "FAST", "SAFE");
    }

    @Test
    void anUnknownRouteFailsAlone() {
        RSocketRequester requester = RSocketRequester.builder()
                .transport(RdmaClientTransport.create(RdmaClient.create().port(server.port())));

        assertThatThrownBy(requester.route("missing").retrieveMono(String.class)::block)
                .isInstanceOf(ApplicationErrorException.class)
                .hasMessageContaining("missing");
        assertThat(requester
                        .route("greet")
                        .data("again")
                        .retrieveMono(String.class)
                        .block())
                .isEqualTo("Hello, again");
    }
}
