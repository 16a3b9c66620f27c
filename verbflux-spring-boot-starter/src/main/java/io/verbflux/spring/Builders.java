package io.verbflux.spring;

import io.verbflux.CallInterceptor;
import io.verbflux.RdmaClient;
import io.verbflux.RdmaPool;
import io.verbflux.RdmaServer;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.spring.VerbfluxProperties.PoolSettings;
import io.verbflux.spring.VerbfluxProperties.ServerSettings;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.springframework.beans.factory.ObjectProvider;
import reactor.core.publisher.Mono;

/** Makes builders from the properties, and from the beans that customize them. */
record Builders(
        VerbfluxProperties properties,
        RdmaRuntime runtime,
        Bundles bundles,
        ObjectProvider<CallInterceptor> interceptors,
        ObjectProvider<RdmaServerCustomizer> serverCustomizers,
        ObjectProvider<RdmaClientCustomizer> clientCustomizers) {

    private static final Pattern ADDRESS = Pattern.compile("(?:\\[(.+)]|([^:/\\s]+)):(\\d{1,5})");

    /** {@code portProperty} is the one that gives that port. */
    RdmaServer server(String portProperty, int port) {
        ServerSettings settings = properties.server();
        RdmaServer onPort = new Applier<>("verbflux", RdmaServer.create().runOn(runtime))
                .set(portProperty, port, RdmaServer::port)
                .builder();
        RdmaServer server = new Applier<>("verbflux.server", onPort)
                .set("host", settings.host(), RdmaServer::host)
                .set("peer-timeout", settings.peerTimeout(), RdmaServer::peerTimeout)
                .set(
                        "max-message-bytes",
                        settings.maxMessageBytes(),
                        (builder, size) -> builder.maxMessageBytes(Applier.cappedBytes(size)))
                .set("initiator-depth", settings.initiatorDepth(), RdmaServer::initiatorDepth)
                .set("traffic-class", settings.trafficClass(), RdmaServer::trafficClass)
                .set("max-connections", settings.maxConnections(), RdmaServer::maxConnections)
                .set("max-handshakes", settings.maxHandshakes(), RdmaServer::maxHandshakes)
                .set("max-calls", settings.maxCalls(), RdmaServer::maxCalls)
                .set("max-calls-per-connection", settings.maxCallsPerConnection(), RdmaServer::maxCallsPerConnection)
                .set("ssl.bundle", bundles.of("verbflux.server", settings.ssl()), RdmaServer::secure)
                .builder();
        for (CallInterceptor interceptor : interceptors.orderedStream().toList()) {
            server = server.intercept(interceptor);
        }
        for (RdmaServerCustomizer customizer : serverCustomizers.orderedStream().toList()) {
            server = customizer.customize(server);
        }
        return server;
    }

    Duration serverGrace() {
        return Applier.checkGrace("verbflux.server", properties.server().grace());
    }

    RdmaPool pool(String name) {
        String prefix = "verbflux.pools." + name;
        PoolSettings settings = Objects.requireNonNull(properties.pools().get(name));
        RdmaClient client = new Applier<>(prefix, RdmaClient.create().runOn(runtime))
                .set("connect-timeout", settings.connectTimeout(), RdmaClient::connectTimeout)
                .set("peer-timeout", settings.peerTimeout(), RdmaClient::peerTimeout)
                .set(
                        "max-message-bytes",
                        settings.maxMessageBytes(),
                        (builder, size) -> builder.maxMessageBytes(Applier.cappedBytes(size)))
                .set("initiator-depth", settings.initiatorDepth(), RdmaClient::initiatorDepth)
                .set("traffic-class", settings.trafficClass(), RdmaClient::trafficClass)
                .set("ssl.bundle", bundles.of(prefix, settings.ssl()), RdmaClient::secure)
                .set("transport", settings.transport(), RdmaClient::transport)
                .builder();
        for (CallInterceptor interceptor : interceptors.orderedStream().toList()) {
            client = client.intercept(interceptor);
        }
        for (RdmaClientCustomizer customizer : clientCustomizers.orderedStream().toList()) {
            client = customizer.customize(name, client);
        }
        if (settings.servers().isEmpty()) {
            throw Applier.invalid(prefix + ".servers", "", "a pool needs at least one server, as HOST:PORT");
        }
        return client.pool(Mono.just(settings.servers().stream()
                .map(server -> parse(prefix + ".servers", server))
                .toList()));
    }

    private static InetSocketAddress parse(String property, String server) {
        Matcher parts = ADDRESS.matcher(server.strip());
        int port = parts.matches() ? Integer.parseInt(parts.group(3)) : 0;
        if (port < 1 || port > 65_535) {
            throw Applier.invalid(property, server, "write HOST:PORT or [IPV6]:PORT, with a port from 1 to 65535");
        }
        return InetSocketAddress.createUnresolved(Objects.requireNonNullElse(parts.group(1), parts.group(2)), port);
    }
}
