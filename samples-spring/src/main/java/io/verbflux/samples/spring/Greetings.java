package io.verbflux.samples.spring;

import io.verbflux.RdmaClient;
import io.verbflux.rsocket.CloseableServer;
import io.verbflux.rsocket.RdmaClientTransport;
import java.util.List;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.messaging.rsocket.RSocketRequester;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Starts a Spring context with a controller, and calls it over RDMA with a request, a stream and a channel. */
public final class Greetings {
    private Greetings() {}

    /** Prints the replies. The system properties {@code rdma.host} and {@code rdma.port} say where it listens. */
    public static void main(String[] args) {
        try (AnnotationConfigApplicationContext context =
                new AnnotationConfigApplicationContext(ServerConfiguration.class)) {
            CloseableServer server = context.getBean(CloseableServer.class);
            call(server.address().getHostString(), server.port()).forEach(System.out::println);
        }
    }

    static List<String> call(String host, int port) {
        // @start region=spring-client
        RSocketRequester requester = RSocketRequester.builder()
                .transport(RdmaClientTransport.create(
                        RdmaClient.create().host(host).port(port)));

        Mono<String> greeting = requester.route("greet").data("RDMA").retrieveMono(String.class);
        // @end
        Flux<String> numbers = requester.route("count.{limit}", 3).retrieveFlux(String.class);
        Flux<String> shouts = requester
                .route("shout")
                .data(Flux.just("fast", "safe"), String.class)
                .retrieveFlux(String.class);
        try {
            return Flux.concat(greeting, numbers, shouts).toStream().toList();
        } finally {
            requester.dispose();
        }
    }
}
