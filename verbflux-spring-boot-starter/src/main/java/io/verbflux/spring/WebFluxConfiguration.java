package io.verbflux.spring;

import io.verbflux.core.RdmaRuntime;
import io.verbflux.netty.RdmaLoopResources;
import java.time.Duration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBooleanProperty;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.http.client.ReactorResourceFactory;
import reactor.netty.http.HttpResources;

/** Boot gives these resources to its Reactor Netty server, and to each {@code WebClient} of its builder. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnClass({RdmaLoopResources.class, ReactorResourceFactory.class, HttpResources.class})
@ConditionalOnBooleanProperty("verbflux.webflux.enabled")
class WebFluxConfiguration {
    static final String RESOURCES = "verbfluxReactorResourceFactory";

    @Bean(RESOURCES)
    ReactorResourceFactory resources(RdmaRuntime runtime) {
        ReactorResourceFactory factory = new ReactorResourceFactory();
        factory.setUseGlobalResources(false);
        factory.setLoopResourcesSupplier(() -> RdmaLoopResources.create(0, runtime));
        factory.setShutdownQuietPeriod(Duration.ZERO);
        return factory;
    }
}
