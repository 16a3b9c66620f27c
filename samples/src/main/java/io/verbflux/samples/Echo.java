package io.verbflux.samples;

import io.verbflux.BoundServer;
import io.verbflux.RdmaClient;
import io.verbflux.RdmaConnection;
import io.verbflux.RdmaServer;
import io.verbflux.core.Codecs;
import java.util.List;
import reactor.core.publisher.Flux;

/** A server that answers each message in capitals, and a client for it. Usage: {@code Echo [HOST]}. */
public final class Echo {
    private Echo() {}

    /** Prints the server's replies. */
    public static void main(String[] args) {
        System.out.println(run(args.length > 0 ? args[0] : "localhost"));
    }

    static List<String> run(String host) {
        BoundServer server = RdmaServer.create()
                .host(host)
                .handle(conn -> conn.send(conn.receive(Codecs.utf8()).map(String::toUpperCase), Codecs.utf8()))
                .bindNow();
        try {
            RdmaConnection conn =
                    RdmaClient.create().host(host).port(server.port()).connectNow();
            conn.send(Flux.just("hello", "rdma"), Codecs.utf8())
                    .then(conn.completeSending())
                    .subscribe();
            return conn.receive(Codecs.utf8()).toStream().toList();
        } finally {
            server.disposeGracefully().block();
        }
    }
}
