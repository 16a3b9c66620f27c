package io.verbflux.spring;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.core.RdmaRuntime;
import io.verbflux.core.Resource;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.web.reactive.function.client.WebClient;
import org.springframework.web.reactive.function.server.RouterFunction;
import org.springframework.web.reactive.function.server.RouterFunctions;
import org.springframework.web.reactive.function.server.ServerResponse;

@Timeout(120)
class WebFluxTest {
    @EnableAutoConfiguration
    static class Application {
        @Bean
        RouterFunction<ServerResponse> hello() {
            return RouterFunctions.route()
                    .GET(
                            "/",
                            request -> ServerResponse.ok()
                                    .bodyValue(Thread.currentThread().getName()))
                    .build();
        }
    }

    @ParameterizedTest
    @CsvSource({"true, 2, -netty-", "false, 0, reactor-http"})
    void onePropertyMovesTheServerAndTheClient(boolean isEnabled, int queuePairs, String thread) {
        try (ConfigurableApplicationContext context = new SpringApplicationBuilder(Application.class)
                .properties("spring.main.banner-mode=off", "logging.level.root=off", "server.port=0")
                .properties("spring.reactor.netty.shutdown-quiet-period=0", "verbflux.webflux.enabled=" + isEnabled)
                .run()) {
            String port = context.getEnvironment().getProperty("local.server.port");
            WebClient client = context.getBean(WebClient.Builder.class).build();

            String answer = client.get()
                    .uri("http://127.0.0.1:" + port)
                    .retrieve()
                    .bodyToMono(String.class)
                    .block();

            assertThat(answer).contains(thread);
            assertThat(context.getBean(RdmaRuntime.class).resources())
                    .filteredOn(resource -> resource.kind() == Resource.Kind.QUEUE_PAIR)
                    .hasSize(queuePairs);
        }
    }
}
