package io.verbflux.spring;

import io.micrometer.core.instrument.binder.MeterBinder;
import io.micrometer.observation.ObservationRegistry;
import io.verbflux.BoundServer;
import io.verbflux.CallInterceptor;
import io.verbflux.RdmaServer;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.metrics.CallObservations;
import io.verbflux.metrics.RdmaMetrics;
import java.time.Duration;
import java.util.List;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.boot.health.autoconfigure.contributor.ConditionalOnEnabledHealthIndicator;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.boot.ssl.SslBundles;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.Order;
import org.springframework.core.env.ConfigurableEnvironment;

/** Makes the runtime, the servers and the pools. Spring calls it, on the thread that starts the application. */
@AutoConfiguration(
        beforeName = {
            "org.springframework.boot.reactor.netty.autoconfigure.NettyReactiveWebServerAutoConfiguration",
            "org.springframework.boot.http.client.autoconfigure.reactive.ReactiveHttpClientAutoConfiguration"
        },
        afterName = {
            "org.springframework.boot.rsocket.autoconfigure.RSocketMessagingAutoConfiguration",
            "org.springframework.boot.micrometer.observation.autoconfigure.ObservationAutoConfiguration"
        })
@EnableConfigurationProperties(VerbfluxProperties.class)
@Import({PoolRegistrar.class, RSocketConfiguration.class, WebFluxConfiguration.class})
public final class VerbfluxAutoConfiguration {
    VerbfluxAutoConfiguration(ConfigurableEnvironment environment) {
        UnknownSettings.check(environment);
    }

    @Bean
    @ConditionalOnMissingBean
    RdmaRuntime verbfluxRuntime(VerbfluxProperties properties) {
        VerbfluxProperties.RuntimeSettings settings = properties.runtime();
        return new Applier<>("verbflux.runtime", RdmaRuntime.builder())
                .set("provider", settings.provider(), RdmaRuntime.Builder::provider)
                .set("loops", settings.loops(), RdmaRuntime.Builder::loops)
                .set("idle", settings.idle(), RdmaRuntime.Builder::idle)
                .set(
                        "max-pinned-bytes",
                        settings.maxPinnedBytes(),
                        (builder, size) -> builder.maxPinnedBytes(size.toBytes()))
                .set(
                        "max-buffered-bytes",
                        settings.maxBufferedBytes(),
                        (builder, size) -> builder.maxBufferedBytes(size.toBytes()))
                .builder()
                .build();
    }

    @Bean
    Builders verbfluxBuilders(
            VerbfluxProperties properties,
            RdmaRuntime runtime,
            ObjectProvider<CallInterceptor> interceptors,
            ObjectProvider<RdmaServerCustomizer> serverCustomizers,
            ObjectProvider<RdmaClientCustomizer> clientCustomizers,
            ObjectProvider<SslBundles> sslBundles,
            ListableBeanFactory beans) {
        if (properties.rsocket().port() != null && !beans.containsBean(RSocketConfiguration.SERVER)) {
            throw Applier.invalid(
                    "verbflux.rsocket.port",
                    properties.rsocket().port(),
                    "add io.rsocket:rsocket-core and org.springframework:spring-messaging, or leave it out");
        }
        if (properties.webflux().enabled() && !beans.containsBean(WebFluxConfiguration.RESOURCES)) {
            throw Applier.invalid(
                    "verbflux.webflux.enabled",
                    true,
                    "add io.verbflux:netty-transport and spring-boot-starter-webflux, or leave it out");
        }
        return new Builders(
                properties, runtime, new Bundles(sslBundles), interceptors, serverCustomizers, clientCustomizers);
    }

    @Bean(Pools.BEAN)
    Pools verbfluxPools(Builders builders) {
        return new Pools(builders);
    }

    @Bean
    @ConditionalOnBean(RdmaRoute.class)
    ManagedServer verbfluxServer(Builders builders, List<RdmaRoute> routes) {
        RdmaServer server =
                builders.server("server.port", builders.properties().server().port());
        for (RdmaRoute route : routes) {
            server = route.addTo(server);
        }
        RdmaServer complete = server;
        Duration grace = builders.serverGrace();
        return new ManagedServer("server of verbflux", () -> {
            BoundServer bound = complete.bindNow();
            return new ManagedServer.Listening(bound.address(), bound.disposeGracefully(grace), bound.onDispose());
        });
    }

    @Bean
    @Order(Ordered.HIGHEST_PRECEDENCE)
    @ConditionalOnBean(ObservationRegistry.class)
    @ConditionalOnMissingBean
    CallObservations verbfluxObservations(ObservationRegistry registry) {
        return new CallObservations(registry);
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(MeterBinder.class)
    static class MetricsConfiguration {
        @Bean
        @ConditionalOnMissingBean
        RdmaMetrics verbfluxMetrics(RdmaRuntime runtime) {
            return new RdmaMetrics(runtime);
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(HealthIndicator.class)
    static class HealthConfiguration {
        @Bean
        @ConditionalOnEnabledHealthIndicator("verbflux")
        HealthIndicator verbfluxHealthIndicator(ListableBeanFactory beans, Pools pools) {
            return new VerbfluxHealth(beans.getBeansOfType(ManagedServer.class), pools);
        }
    }
}
