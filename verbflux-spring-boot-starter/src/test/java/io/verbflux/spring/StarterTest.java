package io.verbflux.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.observation.DefaultMeterObservationHandler;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import io.micrometer.observation.ObservationRegistry;
import io.verbflux.RdmaConnection;
import io.verbflux.RdmaPool;
import io.verbflux.Route;
import io.verbflux.core.Codecs;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.metrics.RdmaMetrics;
import java.io.IOException;
import java.io.InputStream;
import java.net.URL;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.beans.factory.annotation.Qualifier;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.boot.autoconfigure.ssl.SslAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.boot.health.contributor.Status;
import org.springframework.boot.ssl.DefaultSslBundleRegistry;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.core.env.StandardEnvironment;
import org.springframework.core.env.SystemEnvironmentPropertySource;
import reactor.core.publisher.Mono;

@Timeout(120)
class StarterTest {
    private static final Route<Long, Long> ECHO = Route.of("echo", Codecs.int64(), Codecs.int64());
    private static final Route<Long, String> SUBJECT = Route.of("subject", Codecs.int64(), Codecs.utf8());
    private static final Route<Long, Long> HELD = Route.of("held", Codecs.int64(), Codecs.int64());

    @ImportAutoConfiguration(VerbfluxAutoConfiguration.class)
    static class Back {
        final CompletableFuture<Void> started = new CompletableFuture<>();
        final CompletableFuture<Long> answer = new CompletableFuture<>();

        @Bean
        RdmaRoute echo() {
            return RdmaRoute.request(ECHO, Mono::just);
        }

        @Bean
        RdmaRoute held() {
            return RdmaRoute.stream(HELD, id -> Mono.fromFuture(answer).doFirst(() -> started.complete(null)));
        }

        @Bean
        RdmaServerCustomizer admit() {
            return server -> server.admit(request -> Mono.just(request.token().length == 3));
        }
    }

    @ImportAutoConfiguration(VerbfluxAutoConfiguration.class)
    static class Front {
        final MeterRegistry meters = new SimpleMeterRegistry();

        @Bean
        RdmaClientCustomizer token() {
            return (pool, client) -> client.token(Mono.just(new byte[pool.length()]));
        }

        @Bean
        ObservationRegistry observations() {
            ObservationRegistry registry = ObservationRegistry.create();
            registry.observationConfig().observationHandler(new DefaultMeterObservationHandler(meters));
            return registry;
        }
    }

    static class User {
        final RdmaPool pool;

        User(@Qualifier("one") RdmaPool pool) {
            this.pool = pool;
        }
    }

    private static ConfigurableApplicationContext start(List<Class<?>> sources, String... properties) {
        return new SpringApplicationBuilder(sources.toArray(Class<?>[]::new))
                .properties(
                        "spring.main.web-application-type=none",
                        "spring.main.banner-mode=off",
                        "logging.level.root=off")
                .properties(properties)
                .run();
    }

    private static boolean keepsTheJvmAlive() {
        return Thread.getAllStackTraces().keySet().stream()
                .anyMatch(thread -> thread.getName().equals("verbflux-keep-alive") && !thread.isDaemon());
    }

    @Test
    void aNamedPoolCallsTheRoutesAndAShutdownFinishesWhatIsInFlight() throws Exception {
        try (ConfigurableApplicationContext back =
                start(List.of(Back.class), "verbflux.server.max-message-bytes=1MB", "verbflux.server.grace=1m")) {
            ManagedServer server = back.getBean(ManagedServer.class);
            String address = "localhost:" + server.address().getPort();
            try (ConfigurableApplicationContext front = start(
                    List.of(Front.class, User.class),
                    "verbflux.pools.one.servers=" + address,
                    "verbflux.pools.other.servers[0]=" + address)) {
                RdmaPool pool = front.getBean(User.class).pool;
                assertThat(pool.request(ECHO, 7L).block()).isEqualTo(7L);
                assertThatThrownBy(front.getBean("otherPool", RdmaPool.class).request(ECHO, 7L)::block)
                        .hasMessageContaining("token");
                assertThat(front.getBean(Front.class)
                                .meters
                                .get("verbflux.client.calls")
                                .tags("route", "echo", "outcome", "ok")
                                .timer()
                                .count())
                        .isEqualTo(1);
                Health health = front.getBean(HealthIndicator.class).health();
                assertThat(health.getStatus()).isEqualTo(Status.UP);
                assertThat(health.getDetails()).containsEntry("onePool", List.of(address));
                assertThat(front.getBeansOfType(ManagedServer.class)).isEmpty();
                assertThat(keepsTheJvmAlive()).isTrue();
                Back handlers = back.getBean(Back.class);
                CompletableFuture<Long> held = pool.stream(HELD, 0L).single().toFuture();
                handlers.started.get();

                CompletableFuture<Void> closed = CompletableFuture.runAsync(back::close);
                while (!pool.readyServers().isEmpty()) {
                    Thread.sleep(1);
                }

                assertThat(closed).isNotDone();
                handlers.answer.complete(5L);
                assertThat(held.get()).isEqualTo(5L);
                closed.get();
            }
        }
        while (keepsTheJvmAlive()) {
            Thread.sleep(1);
        }
    }

    @Test
    void healthIsDownOnceTheRuntimeHasGone() throws InterruptedException {
        try (ConfigurableApplicationContext back = start(List.of(Back.class))) {
            HealthIndicator indicator = back.getBean(HealthIndicator.class);
            assertThat(indicator.health().getStatus()).isEqualTo(Status.UP);
            assertThat(back.getBeansOfType(RdmaMetrics.class)).hasSize(1);

            back.getBean(RdmaRuntime.class).close();
            while (back.getBean(ManagedServer.class).isRunning()) {
                Thread.sleep(1);
            }

            assertThat(indicator.health().getStatus()).isEqualTo(Status.DOWN);
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            verbflux.server.prot=1                 | verbflux.server.prot
            verbflux.sever.port=1                  | verbflux.sever.port
            verbflux.pools.a.server=localhost:1    | verbflux.pools.a.server
            verbflux.pools.a.servers=localhost     | verbflux.pools.a.servers
            verbflux.server.peer-timeout=soon      | verbflux.server.peer-timeout
            verbflux.server.ssl.bundle=absent      | verbflux.server.ssl.bundle
            verbflux.server.ssl.require-client-certificate=true | verbflux.server.ssl.bundle
            verbflux.server.max-calls=0            | verbflux.server.max-calls
            verbflux.runtime.max-buffered-bytes=1B | verbflux.runtime.max-buffered-bytes
            """)
    void aMistakeFailsTheStartAndNamesItself(String property, String name) {
        assertThatThrownBy(() -> start(List.of(Back.class), property).close()).hasStackTraceContaining(name);
    }

    @ParameterizedTest
    @CsvSource({
        "VERBFLUX_SERVER_PROT, true",
        "VERBFLUX_POOLS_A_SERVER, true",
        "VERBFLUX_SERVER_MAXCALLS, false",
        "VERBFLUX_SERVER_MAX_CALLS, false",
        "VERBFLUX_SERVER_SERVICE_PORT, false",
        "VERBFLUX_TEST_HOST, false"
    })
    void soDoesAMistypedEnvironmentVariable(String variable, boolean isMistyped) {
        String name = StandardEnvironment.SYSTEM_ENVIRONMENT_PROPERTY_SOURCE_NAME;
        StandardEnvironment environment = new StandardEnvironment();
        environment
                .getPropertySources()
                .replace(name, new SystemEnvironmentPropertySource(name, Map.of(variable, "100")));

        Throwable failure = catchThrowable(() -> new SpringApplicationBuilder(Back.class)
                .environment(environment)
                .properties(
                        "spring.main.web-application-type=none",
                        "spring.main.banner-mode=off",
                        "logging.level.root=off")
                .run()
                .close());

        if (isMistyped) {
            assertThat(failure).hasStackTraceContaining("variable " + variable);
        } else {
            assertThat(failure).isNull();
        }
    }

    @ImportAutoConfiguration(SslAutoConfiguration.class)
    static class WithBundles {
        @Bean
        RdmaRoute subject() {
            return RdmaRoute.request(
                    SUBJECT,
                    request -> Mono.deferContextual(context -> Mono.just(context.get(RdmaConnection.class)
                            .peerCertificates()
                            .get(0)
                            .getSubjectX500Principal()
                            .getName())));
        }
    }

    private static String[] bundle(Path folder, String name) throws Exception {
        Path store = folder.resolve(name + ".p12");
        String keytool =
                System.getProperty("java.home") + "/bin/keytool -J-XX:TieredStopAtLevel=1 -genkeypair -keyalg EC";
        String options = " -storepass secret -dname CN=" + name + " -ext san=dns:localhost -keystore " + store;
        assertThat(new ProcessBuilder((keytool + options).split(" ")).start().waitFor())
                .isZero();
        return Stream.of("keystore", "truststore")
                .flatMap(kind -> Stream.of(kind + ".location=" + store, kind + ".password=secret"))
                .map(property -> "spring.ssl.bundle.jks." + name + "." + property)
                .toArray(String[]::new);
    }

    @Test
    void aBundleSecuresAServerAndAPoolAndItsUpdateNeedsNoRestart(@TempDir Path folder) throws Exception {
        List<String> bundles = Stream.of(bundle(folder, "first"), bundle(folder, "second"))
                .flatMap(Stream::of)
                .toList();
        Function<String, String[]> with = more ->
                Stream.concat(bundles.stream(), Stream.of(more.split(" "))).toArray(String[]::new);
        try (ConfigurableApplicationContext back = start(
                List.of(Back.class, WithBundles.class),
                with.apply("verbflux.server.ssl.bundle=first verbflux.server.ssl.require-client-certificate=true"))) {
            String servers = ".servers=localhost:"
                    + back.getBean(ManagedServer.class).address().getPort();
            String pools = "verbflux.pools.one" + servers + " verbflux.pools.one.ssl.bundle=first verbflux.pools.two"
                    + servers + " verbflux.pools.two.ssl.bundle=second";
            try (ConfigurableApplicationContext front =
                    start(List.of(Front.class, WithBundles.class), with.apply(pools))) {
                RdmaPool one = front.getBean("onePool", RdmaPool.class);
                assertThat(one.request(SUBJECT, 0L).block()).isEqualTo("CN=first");

                DefaultSslBundleRegistry registry = back.getBean(DefaultSslBundleRegistry.class);
                registry.updateBundle("first", registry.getBundle("second"));

                assertThat(front.getBean("twoPool", RdmaPool.class)
                                .request(SUBJECT, 0L)
                                .block())
                        .isEqualTo("CN=second");
                assertThat(one.request(SUBJECT, 0L).block()).isEqualTo("CN=first");
            }
        }
    }

    @Test
    void soDoesAMistypedSystemProperty() {
        System.setProperty("verbflux.server.prot", "1");
        try {
            assertThatThrownBy(() -> start(List.of(Back.class)).close())
                    .hasStackTraceContaining("verbflux.server.prot");
        } finally {
            System.clearProperty("verbflux.server.prot");
        }
    }

    @Test
    void anEditorFindsThePropertiesWithTheirDescriptions() throws IOException {
        StringBuilder metadata = new StringBuilder();
        for (URL file : Collections.list(
                getClass().getClassLoader().getResources("META-INF/spring-configuration-metadata.json"))) {
            try (InputStream in = file.openStream()) {
                metadata.append(new String(in.readAllBytes(), StandardCharsets.UTF_8));
            }
        }

        assertThat(metadata).contains("\"verbflux.server.max-calls\"", "The most calls in flight, of all connections.");
    }
}
