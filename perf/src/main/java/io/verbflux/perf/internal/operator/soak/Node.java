package io.verbflux.perf.internal.operator.soak;

import io.verbflux.RdmaClient;
import io.verbflux.RdmaConnection;
import io.verbflux.RdmaServer;
import io.verbflux.core.ConnectFailedException;
import io.verbflux.core.ConnectionLostException;
import io.verbflux.core.MemoryRegion;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.perf.internal.client.LocalServer;
import io.verbflux.perf.internal.process.Logs;
import io.verbflux.perf.internal.process.ParentLink;
import io.verbflux.perf.internal.process.RuntimeSettings;
import io.verbflux.perf.internal.protocol.Json;
import io.verbflux.perf.internal.text.Text;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import reactor.core.Exceptions;
import reactor.core.publisher.Hooks;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** A child process of the soak. It serves all the others, keeps a connection to each, and takes commands from its {@link NodeProcess}. */
public final class Node {
    static final Duration PEER_TIMEOUT = Duration.ofSeconds(3);
    private static final Duration RECONNECT_GAP = Duration.ofMillis(100);

    /** An end begins its graceful end only when both have finished sending, so there is never a send to cut. */
    private static final Pattern LIBRARY_FAULT =
            Pattern.compile("broke the protocol|it failed with|did not finish sending|only a grace of");

    private static final System.Logger LOG = System.getLogger(Node.class.getName());

    private final Plan plan;
    private final RdmaRuntime runtime;
    private final MemoryRegion table;
    private final String host;
    private final SplittableRandom random;
    private final Map<Integer, Integer> ports = new ConcurrentHashMap<>();
    private final Map<String, Traffic> links = new ConcurrentHashMap<>();
    private final AtomicInteger open = new AtomicInteger();
    private final AtomicReference<@Nullable String> fault = new AtomicReference<>();
    private volatile String provider = "";
    private volatile boolean stopped;

    /** {@code linkRate} is the messages a second that it sends on each connection. */
    record Plan(RuntimeSettings settings, int slot, int processes, double linkRate, long seed) {
        static final Json<Plan> JSON = new Json<>(Plan.class);
    }

    private Node(Plan plan) {
        this.plan = plan;
        runtime = plan.settings().build();
        table = Blocks.newTable(runtime, plan.seed());
        host = LocalServer.host(runtime, plan.settings().provider());
        random = new SplittableRandom(plan.seed());
    }

    public static void main(String[] arguments) throws IOException, InterruptedException {
        Logs.configure();
        BlockingQueue<String> commands = new LinkedBlockingQueue<>();
        ParentLink.follow(commands::add);
        new Node(Plan.JSON.parse(arguments[0])).runCommands(commands);
    }

    private void runCommands(BlockingQueue<String> commands) throws IOException, InterruptedException {
        Hooks.onErrorDropped(error -> checkError("that had ended", error));
        int port = RdmaServer.create()
                .runOn(runtime)
                .host(host)
                .peerTimeout(PEER_TIMEOUT)
                .handle(connection -> counted(runWorkload(connection, false)))
                .bindNow()
                .port();
        IntStream.range(0, plan.processes()).forEach(this::keepConnected);
        while (true) {
            String[] words = commands.take().split(" ", -1);
            Usage usage = null;
            switch (words[0]) {
                case "connect" -> ports.put(Integer.valueOf(words[1]), Integer.valueOf(words[2]));
                case "forget" -> ports.remove(Integer.valueOf(words[1]));
                case "stop" -> stopped = true;
                case "start" -> stopped = false;
                case "measure" -> usage = Usage.measure(runtime);
                default -> {}
            }
            System.out.println(
                    Status.JSON.format(new Status(port, provider, Map.copyOf(links), open.get(), usage, fault.get())));
        }
    }

    private void keepConnected(int peer) {
        RdmaClient client = RdmaClient.create().runOn(runtime).host(host).peerTimeout(PEER_TIMEOUT);
        Mono.fromSupplier(() -> stopped ? null : ports.get(peer))
                .flatMap(port ->
                        counted(client.port(port).connect().flatMap(connection -> runWorkload(connection, true))))
                .doOnError(error -> checkError(Status.link(true, peer), error))
                .onErrorComplete()
                .then(Mono.delay(RECONNECT_GAP, Schedulers.single()))
                .repeat()
                .subscribe();
    }

    private Mono<Void> counted(Mono<Void> work) {
        return work.doFirst(open::incrementAndGet).doFinally(signal -> open.decrementAndGet());
    }

    private synchronized Mono<Void> runWorkload(RdmaConnection connection, boolean outgoing) {
        provider = Text.name(connection.negotiated().provider());
        return new ConnectionWorkload(this, connection, outgoing, random.split()).run();
    }

    void count(String link, Traffic traffic) {
        links.merge(link, traffic, Traffic::plus);
    }

    void ended(String link, Throwable error) {
        count(link, Traffic.LOSS);
        checkError(link, error);
    }

    void checkError(String link, Throwable error) {
        for (Throwable cause : Exceptions.unwrapMultiple(error)) {
            if (Exceptions.isMultiple(cause)) {
                checkError(link, cause);
            } else if (isExplained(cause)) {
                LOG.log(Level.DEBUG, () -> "process " + plan.slot() + ", " + link + ": " + cause.getMessage());
            } else {
                fault.compareAndSet(null, Text.describe(cause) + ", on the connection " + link);
            }
        }
    }

    /** A peer that is killed or paused explains a failed connect and a lost connection, but not a broken protocol or a cut send. */
    private static boolean isExplained(Throwable error) {
        return (error instanceof ConnectionLostException || error instanceof ConnectFailedException)
                && !LIBRARY_FAULT.matcher(String.valueOf(error.getMessage())).find();
    }

    boolean isStopped() {
        return stopped;
    }

    Plan plan() {
        return plan;
    }

    RdmaRuntime runtime() {
        return runtime;
    }

    MemoryRegion table() {
        return table;
    }
}
