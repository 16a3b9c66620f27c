package io.verbflux.samples.spring;

import io.rsocket.core.RSocketServer;
import io.rsocket.frame.decoder.PayloadDecoder;
import io.verbflux.RdmaServer;
import io.verbflux.rsocket.CloseableServer;
import io.verbflux.rsocket.RdmaServerTransport;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.messaging.rsocket.annotation.support.RSocketMessageHandler;

/** Serves the context's controllers over RDMA, on the properties {@code rdma.host} and {@code rdma.port}. */
@Configuration(proxyBeanMethods = false)
@Import(GreetingController.class)
class ServerConfiguration {
    // @start region=spring-server
    @Bean
    RSocketMessageHandler messageHandler() {
        return new RSocketMessageHandler();
    }

    @Bean(destroyMethod = "dispose")
    CloseableServer rdmaServer(
            RSocketMessageHandler handler,
            @Value("${rdma.host:localhost}") String host,
            @Value("${rdma.port:0}") int port) {
        return RSocketServer.create(handler.responder())
                .payloadDecoder(PayloadDecoder.ZERO_COPY)
                .bindNow(RdmaServerTransport.create(
                        RdmaServer.create().host(host).port(port)));
    }
    // @end
}
