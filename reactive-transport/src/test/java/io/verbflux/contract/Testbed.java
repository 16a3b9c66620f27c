package io.verbflux.contract;

import static io.verbflux.contract.Await.LIMIT;
import static io.verbflux.core.Codecs.bytes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.verbflux.BoundServer;
import io.verbflux.RdmaClient;
import io.verbflux.RdmaConnection;
import io.verbflux.RdmaServer;
import io.verbflux.core.Provider;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.core.Tls;
import io.verbflux.core.Transport;
import io.verbflux.core.internal.verbs.EmbeddedSettings;
import java.time.Duration;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import reactor.core.Disposable;
import reactor.core.publisher.Mono;
import reactor.test.StepVerifier;

/**
 * The runtimes, servers and connections of one test. Closing it disposes them, and then asserts that no verbs resource
 * is left and that no receiver was ever found not ready.
 *
 * <p>The system properties {@code verbflux.provider}, {@code verbflux.test.host} and {@code verbflux.test.host6} point
 * it at the kernel's stack, and {@link ClientNamespace} puts a network between its two runtimes. Any thread may call.
 */
public final class Testbed implements AutoCloseable {
    private final Variant variant;
    private final List<RdmaRuntime> runtimes = new CopyOnWriteArrayList<>();
    private final Deque<Disposable> owned = new ConcurrentLinkedDeque<>();
    private final long notReadyBefore;
    private volatile boolean notReadyAllowed;
    private volatile Duration connectTimeout = LIMIT;
    private RdmaRuntime serverRuntime;
    private RdmaRuntime clientRuntime;

    public Testbed(Variant variant) {
        this.variant = variant;
        StepVerifier.setDefaultTimeout(LIMIT);
        variant.applySwitches();
        notReadyBefore = ReceiverNotReady.count();
    }

    public static boolean onKernel() {
        return "verbs".equals(System.getProperty("verbflux.provider"));
    }

    public static Provider provider() {
        return onKernel() ? Provider.VERBS : Provider.EMBEDDED;
    }

    public static String host() {
        return System.getProperty("verbflux.test.host", "localhost");
    }

    public static String host6() {
        return System.getProperty("verbflux.test.host6", "::1");
    }

    public static String secondHost() {
        String host = System.getProperty("verbflux.test.host2");
        assumeTrue(host != null, "this host has one RDMA device");
        return host;
    }

    /** The address that {@link #clientRuntime()} can bind. */
    public static String clientHost() {
        return System.getProperty("verbflux.test.clientHost", host());
    }

    /** Picks a count: the kernel's stack usually runs in a slow guest. */
    public static int scaled(int embedded, int kernel) {
        return onKernel() ? kernel : embedded;
    }

    public Variant variant() {
        return variant;
    }

    /** A further runtime, with one loop unless {@code options} says otherwise. */
    public RdmaRuntime runtime(UnaryOperator<RdmaRuntime.Builder> options) {
        RdmaRuntime runtime = options.apply(
                        RdmaRuntime.builder().provider(provider()).loops(1))
                .build();
        runtimes.add(runtime);
        return runtime;
    }

    public synchronized RdmaRuntime serverRuntime() {
        if (serverRuntime == null) {
            serverRuntime = runtime(options -> options);
        }
        return serverRuntime;
    }

    public synchronized RdmaRuntime clientRuntime() {
        if (clientRuntime == null) {
            clientRuntime = ClientNamespace.start(() -> runtime(options -> options));
        }
        return clientRuntime;
    }

    /** A server on any free port, with neither handler nor inbox yet. */
    public RdmaServer server() {
        RdmaServer server = RdmaServer.create().host(host()).runOn(serverRuntime());
        return switch (variant) {
            case XRC -> server.allowXrc();
            case TLS -> server.secure(Issuer.tls().allowPlaintextGrants()).allowUnscopedGrants();
            default -> server;
        };
    }

    /** A server that sends every message back. */
    public RdmaServer echoServer() {
        return server().handle(connection -> connection.send(connection.receive(bytes()), bytes()));
    }

    public RdmaClient client(int port) {
        RdmaClient client = RdmaClient.create()
                .allowPlaintextToken()
                .host(host())
                .port(port)
                .runOn(clientRuntime())
                .transport(variant.transport())
                .connectTimeout(connectTimeout);
        return variant == Variant.TLS ? client.secure(Issuer.tls().allowPlaintextGrants()) : client;
    }

    public RdmaClient client(BoundServer server) {
        return client(server.port());
    }

    public BoundServer bind(RdmaServer server) {
        return own(server.bind().block(LIMIT));
    }

    public RdmaConnection connect(RdmaClient client) {
        return own(client.connect().block(LIMIT));
    }

    public RdmaConnection connect(BoundServer server) {
        return connect(client(server));
    }

    public List<RdmaConnection> connect(BoundServer server, int peers) {
        return Stream.generate(() -> connect(server)).limit(peers).toList();
    }

    /** Binds {@code server} with a handler that passes each connection to the test, and keeps it open. */
    public Acceptor accept(RdmaServer server) {
        BlockingQueue<RdmaConnection> accepted = new LinkedBlockingQueue<>();
        BoundServer bound = bind(server.handle(connection -> {
            accepted.add(connection);
            // A handler that completed would discard the input that the test has yet to read.
            return Mono.never();
        }));
        return new Acceptor(bound, accepted);
    }

    public Pair pair() {
        return pair(server -> server, client -> client);
    }

    public Pair pair(UnaryOperator<RdmaServer> serverOptions, UnaryOperator<RdmaClient> clientOptions) {
        Acceptor acceptor = accept(serverOptions.apply(server()));
        RdmaConnection client = connect(clientOptions.apply(client(acceptor.bound())));
        return new Pair(acceptor.bound(), acceptor.next(), client);
    }

    /** A pair whose ends both have those settings. */
    public Pair securePair(Tls tls) {
        return pair(
                server -> server.secure(tls).peerTimeout(LIMIT),
                client -> client.transport(Transport.RC).secure(tls).peerTimeout(LIMIT));
    }

    /** A pair with the smallest windows, which little data fills. */
    public Pair narrowPair() {
        return pair(server -> server.initiatorDepth(1), client -> client.initiatorDepth(1));
    }

    /** Disposes {@code resource} when the test ends, before whatever was owned earlier. */
    public <T extends Disposable> T own(T resource) {
        owned.push(resource);
        return resource;
    }

    /** For tests in which some connects get no answer. */
    public void setConnectTimeout(Duration timeout) {
        connectTimeout = timeout;
    }

    /** For tests of peers that have no credits. */
    public void allowReceiverNotReady() {
        notReadyAllowed = true;
    }

    public void awaitNoResources() {
        for (RdmaRuntime runtime : runtimes) {
            Await.untilAsserted(() -> assertThat(
                            runtime.resources().stream().map(resource -> resource.kind() + " " + resource.attributes()))
                    .as("resources left after everything was disposed")
                    .isEmpty());
        }
    }

    @Override
    public void close() {
        try {
            owned.forEach(Disposable::dispose);
            awaitNoResources();
            if (!notReadyAllowed) {
                assertThat(ReceiverNotReady.count() - notReadyBefore)
                        .as("receiver-not-ready events")
                        .isZero();
            }
        } finally {
            try {
                Await.result(Await.onThread(() -> runtimes.forEach(RdmaRuntime::close)));
            } finally {
                EmbeddedSettings.reset();
            }
        }
    }

    /** Both ends of one connection. */
    public record Pair(BoundServer bound, RdmaConnection server, RdmaConnection client) {}

    /** A server, and the connections that reached its handler and were not yet taken. */
    public record Acceptor(BoundServer bound, BlockingQueue<RdmaConnection> accepted) {
        public RdmaConnection next() {
            Await.until("the handler gets a connection", () -> !accepted.isEmpty());
            return accepted.remove();
        }
    }
}
