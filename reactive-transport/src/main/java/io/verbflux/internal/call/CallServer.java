package io.verbflux.internal.call;

import io.verbflux.RdmaConnection;
import io.verbflux.core.internal.connection.Connection;
import io.verbflux.core.internal.stream.Carriers;

/** What the connections of one server share to serve calls. Any thread may call. */
public final class CallServer {
    final CallLimits limits;
    final int maxCallsPerConnection;

    final RouteTable routes;
    private final boolean hasRoutes;

    public CallServer(CallSettings settings) {
        limits = new CallLimits(settings.maxCalls());
        maxCallsPerConnection = settings.maxCallsPerConnection();
        routes = new RouteTable(settings.handlers().stream()
                .map(handler -> new BoundRoute(handler, settings.interceptors()))
                .toList());
        hasRoutes = settings.hasRoutes();
    }

    /** Serves the connection's calls from its first one on. Its loop calls, as it admits the client. */
    public void serve(Connection connection, RdmaConnection reactive) {
        Carriers carriers = connection.carriers();
        if (carriers != null) {
            carriers.allowPeer(() -> Responder.attach(this, connection, carriers, reactive), hasRoutes);
        }
    }
}
