package io.verbflux.contract.failure;

import static io.verbflux.core.Codecs.bytes;
import static io.verbflux.core.Codecs.int64;
import static io.verbflux.core.Codecs.utf8;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.RdmaClient;
import io.verbflux.RdmaConnection;
import io.verbflux.RdmaServer;
import io.verbflux.contract.Await;
import io.verbflux.contract.ChildJvm;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.Failures;
import io.verbflux.contract.Issuer;
import io.verbflux.contract.Messages;
import io.verbflux.contract.Regions;
import io.verbflux.contract.Relay;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.TestbedTest;
import io.verbflux.core.Access;
import io.verbflux.core.ConnectFailedException;
import io.verbflux.core.ConnectionLostException;
import io.verbflux.core.MemoryRegion;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.core.RemoteRegion;
import io.verbflux.core.Tls;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.cert.CertificateFactory;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;
import org.junit.jupiter.api.io.TempDir;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/**
 * Faults of the network between two hosts. Both guests run this class in step, and each checks its own ends; the
 * second one loses its device and its link. The link goes last, as Soft-RoCE makes no connection on it afterwards.
 */
@Tag("kernel")
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
@EnabledIfEnvironmentVariable(
        named = "RXE0_PEER",
        matches = ".+",
        disabledReason = "it runs with scripts/test-kernel --two-guests")
class TwoGuestsTest {
    /** The device gives up after about 4 s. So the library has to notice the first, and the device notices the second. */
    private static final Duration SHORT_TIMEOUT = Duration.ofSeconds(3);

    private static final Duration DEFAULT_TIMEOUT = Duration.ofSeconds(10);
    private static final Duration GRACE = Duration.ofSeconds(1);
    private static final int MIN_DROPPED_PACKETS = 50;
    private static final int GRANTS_UNDER_LOSS = 20;

    private final List<Pending> pending = new ArrayList<>();
    private final List<TwoWayLoad> loads = new ArrayList<>();
    private Testbed bed;
    private RdmaRuntime runtime;
    private OtherGuest other;

    private record Failure(Throwable error, long atNs) {}

    private record Pending(String name, Duration timeout, CompletableFuture<Failure> end) {}

    @BeforeEach
    void meetTheOtherGuest(Testbed testbed) throws IOException {
        bed = testbed;
        runtime = bed.clientRuntime();
        other = bed.own(new OtherGuest());
    }

    @Order(0)
    @TestbedTest(Coverage.ONCE)
    void aCaptureHasAPlainConnectionsTextAndNoneOfASecureOnes(@TempDir Path folder) throws Exception {
        Base64.Encoder base64 = Base64.getEncoder();
        byte[] peersIssuer = Base64.getDecoder()
                .decode(other.swap(
                        base64.encodeToString(Issuer.USUAL.certificate().getEncoded())));
        Tls tls = Tls.of(Issuer.context(
                        Issuer.USUAL.issue(System.getenv("RXE0_ADDR")),
                        Issuer.trustIn(CertificateFactory.getInstance("X.509")
                                .generateCertificate(new ByteArrayInputStream(peersIssuer)))))
                .requireClientCertificate();
        Path capture = folder.resolve("packets");
        Process tcpdump = new ProcessBuilder(
                        "tcpdump", "-Z", "root", "-B", "8192", "-Ui", "eth0", "-w", capture.toString())
                .redirectErrorStream(true)
                .start();
        bed.own(tcpdump::destroy);
        assertThat(tcpdump.inputReader().readLine()).contains("listening on eth0");
        other.meet("the captures run");

        exchangeText("hidden", server -> server.secure(tls), client -> client.secure(tls));
        exchangeText("shown", server -> server, client -> client);

        Await.until("the last text is captured", () -> Relay.text(read(capture)).contains("shown end"));
        String packets = Relay.text(read(capture));
        for (String what : List.of("token", "inbox", "message")) {
            assertThat(packets.contains("shown " + what)).as(what).isTrue();
        }
        assertThat(packets.length()).as("bytes captured").isGreaterThan(4 * 50_000);
        assertThat(packets.indexOf("hidden")).isNegative();
        other.meet("the captures are read");
    }

    private void exchangeText(String word, UnaryOperator<RdmaServer> server, UnaryOperator<RdmaClient> client) {
        RdmaConnection connection;
        if (OtherGuest.isFirst()) {
            Testbed.Acceptor acceptor = bed.accept(server.apply(RdmaServer.create()
                    .runOn(runtime)
                    .host(System.getenv("RXE0_ADDR"))
                    .peerTimeout(Await.LIMIT)
                    .inbox(word + " inbox")));
            other.swap(Integer.toString(acceptor.bound().port()));
            connection = acceptor.next();
        } else {
            connection = bed.connect(client.apply(
                    client("RXE0", 0).peerTimeout(Await.LIMIT).token(Mono.just((word + " token").getBytes(UTF_8)))));
        }
        List<String> texts = List.of(word + " message", (word + " and long").repeat(4000), word + " end");
        CompletableFuture<Void> sent =
                connection.send(Flux.fromIterable(texts), utf8()).toFuture();
        assertThat(Await.values(connection.receive(utf8()).take(3))).isEqualTo(texts);
        Await.result(sent);
        other.meet(word.length() + " letters have arrived");
    }

    private static ByteBuffer read(Path file) {
        try {
            return ByteBuffer.wrap(Files.readAllBytes(file));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Order(1)
    @TestbedTest(Coverage.ONCE)
    void packetLossLosesAndReordersNothing() {
        // While a queueing discipline is swapped, the link refuses packets, and Soft-RoCE fails their queue pairs.
        setLink("loss 0%");
        other.meet("the links are ready");
        RdmaConnection idle = connect("RXE0", false, DEFAULT_TIMEOUT);
        RdmaConnection busy = connect("RXE0", true, DEFAULT_TIMEOUT);
        TwoWayLoad load = new TwoWayLoad(bed, runtime, busy);

        setLink("loss 3%");
        long dropped;
        try {
            other.meet("packets are dropped");
            do {
                load.awaitProgress(200, 1);
                grantInTurn(busy, GRANTS_UNDER_LOSS);
                dropped = droppedPackets();
            } while (dropped < MIN_DROPPED_PACKETS);
            other.meet("enough were dropped");
            load.finish();
            assertThat(load.received()).isEqualTo(Long.parseLong(other.swap(Long.toString(load.sent()))));
            idle.send(Messages.numbers(1), int64()).block(Await.LIMIT);
            Messages.assertNumbers(idle.receive(int64()).take(1), 1);
            other.meet("all has arrived");
        } finally {
            setLink("loss 0%");
        }
        System.out.printf(
                "%d messages and %d READs verified; at least %d of this guest's packets were dropped%n",
                load.received(), load.reads(), dropped);
    }

    /** Answers take longer than the device's timeout, so it sends each request twice. */
    @Order(2)
    @TestbedTest(Coverage.ONCE)
    void aReadBehindAMessageThatIsSentAgainGetsEveryByte() {
        setLink("loss 0%");
        other.meet("the links are ready");
        byte[] table = Regions.random(32 << 10);
        MemoryRegion region = Regions.holding(bed, runtime, table);
        List<Mono<byte[]>> reads = new ArrayList<>();
        for (int i = 0; i < 8; i++) {
            RdmaConnection connection = connect("RXE0", false, Await.LIMIT);
            RemoteRegion remote = TwoWayLoad.swapGrants(connection, region);
            reads.add(Mono.fromRunnable(
                            () -> assertThat(connection.trySend(1L, int64())).isTrue())
                    .then(connection.read(remote, bytes())));
        }

        other.meet("the grants have arrived");
        setLink(OtherGuest.isFirst() ? "loss 0%" : "loss 15% delay 700ms");
        try {
            other.meet("answers are late");
            if (OtherGuest.isFirst()) {
                assertThat(Flux.merge(reads).collectList().block(Await.LIMIT))
                        .hasSameSizeAs(reads)
                        .allSatisfy(bytes -> Regions.assertSame(bytes, table));
            }
            other.meet("all is read");
        } finally {
            setLink("loss 0% delay 0ms");
        }
    }

    @Order(3)
    @TestbedTest(Coverage.ONCE)
    void aPacketThatTheOwnInterfaceRefusesIsNotThePeersFault() {
        RdmaConnection connection = connect("RXE0", true, DEFAULT_TIMEOUT);
        other.meet("the connection is made");
        if (!OtherGuest.isFirst()) {
            // Short packets must pass: Soft-RoCE makes no more connections once one of its manager's is refused.
            ChildJvm.run("tc", "qdisc", "replace", "dev", "eth0", "root", "bfifo", "limit", "1500");
            try {
                assertThat(connection.trySend(new byte[3000], bytes())).isTrue();
                Failures.assertFails(
                        connection.receive(int64()), ConnectionLostException.class, "this end's device", "transmit");
            } finally {
                ChildJvm.run("tc", "qdisc", "del", "dev", "eth0", "root");
            }
        }
        other.meet("the interface takes packets again");
    }

    @Order(4)
    @TestbedTest(Coverage.ONCE)
    void aStripedReadFavoursTheFasterLinkAndOutlivesACutOne() {
        setLink("loss 0%");
        other.meet("the links are ready");
        int bytes = 2 * Regions.MIB;
        Map<RdmaConnection, RemoteRegion> sources = new LinkedHashMap<>();
        for (int link = 0; link < 2; link++) {
            RdmaConnection connection = connect("RXE" + link, false, DEFAULT_TIMEOUT);
            MemoryRegion marks = Regions.own(bed, runtime.allocate(bytes));
            marks.buffer().setMemory(0, bytes, (byte) (link + 1));
            sources.put(connection, TwoWayLoad.swapGrants(connection, marks));
        }
        other.meet("the grants have arrived");
        try {
            setLink(OtherGuest.isFirst() ? "loss 0%" : "rate 1mbit");
            other.meet("one link is slow");
            if (OtherGuest.isFirst()) {
                assertThat(bytesByLink(sources, bytes))
                        .containsOnlyKeys(1, 2)
                        .hasEntrySatisfying(1, slow -> assertThat(slow).isLessThan(bytes / 4));
            }
            other.meet("that is read");
            setLink(OtherGuest.isFirst() ? "loss 0%" : "loss 100%");
            other.meet("one link is cut");
            if (OtherGuest.isFirst()) {
                assertThat(bytesByLink(sources, bytes)).containsOnlyKeys(2);
            }
            other.meet("all is read");
        } finally {
            setLink("loss 0% rate 0");
        }
    }

    private Map<Integer, Long> bytesByLink(Map<RdmaConnection, RemoteRegion> sources, int bytes) {
        try (MemoryRegion target = runtime.allocate(bytes)) {
            Await.completion(RdmaConnection.readStriped(sources, target));
            ByteBuffer read = target.byteBuffer();
            return IntStream.range(0, bytes)
                    .mapToObj(at -> (int) read.get(at))
                    .collect(Collectors.groupingBy(link -> link, Collectors.counting()));
        }
    }

    @Order(5)
    @TestbedTest(Coverage.ONCE)
    void aDeletedDeviceFailsItsOwnConnectionsOnly() throws IOException {
        RdmaConnection bystander = connect("RXE0", true, DEFAULT_TIMEOUT);
        startIdleAndBusy("RXE1", true, DEFAULT_TIMEOUT);

        other.meet("all is under way");
        if (!OtherGuest.isFirst()) {
            // The command returns only once every process has closed the device.
            bed.own(new ProcessBuilder("rdma", "link", "delete", "rxe1")
                    .inheritIO()
                    .start()::destroy);
            Await.result(pending.get(0).end());
        }
        other.meet("the device is gone");
        assertAllFailInTime();

        bystander.send(Messages.numbers(100), int64()).block(Await.LIMIT);
        Messages.assertNumbers(bystander.receive(int64()).take(100), 100);
        other.meet("the other device still works");
    }

    @Order(6)
    @TestbedTest(Coverage.ONCE)
    void aHostThatVanishesIsAnErrorWithinThePeerTimeout() {
        startIdleAndBusy("RXE0", false, DEFAULT_TIMEOUT);
        startIdleAndBusy("RXE0", true, SHORT_TIMEOUT);
        RdmaClient late = client("RXE0", listen("RXE0", DEFAULT_TIMEOUT).bound().port());

        other.meet("all is under way");
        assertThat(pending).noneMatch(operation -> operation.end().isDone());
        if (!OtherGuest.isFirst()) {
            ChildJvm.run("ip", "link", "set", "eth0", "down");
        }
        other.meet("the link is down");
        assertAllFailInTime();

        long startNs = System.nanoTime();
        Pending connect = watch(
                "connect",
                SHORT_TIMEOUT,
                late.connectTimeout(SHORT_TIMEOUT).connect().toFuture());
        assertFailsInTime(connect, startNs, ConnectFailedException.class);
        if (!OtherGuest.isFirst()) {
            pending.add(connect);
        }
        assertThat(pending)
                .allSatisfy(operation -> assertThat(
                                Await.result(operation.end()).error().getMessage())
                        .as(operation.name())
                        .matches(text -> text.contains("this host's link eth0 is down") != OtherGuest.isFirst()));
        other.meet("all has failed");
    }

    private void startIdleAndBusy(String device, boolean firstServes, Duration timeout) {
        RdmaConnection idle = connect(device, firstServes, timeout);
        pending.add(watch("idle receive", timeout, idle.receive(int64()).then().toFuture()));
        TwoWayLoad load = new TwoWayLoad(bed, runtime, connect(device, firstServes, timeout));
        load.awaitProgress(50, 2);
        load.operations().forEach((name, operation) -> pending.add(watch("busy " + name, timeout, operation)));
        loads.add(load);
    }

    private static Pending watch(String name, Duration timeout, CompletableFuture<?> operation) {
        return new Pending(name, timeout, operation.handle((value, error) -> new Failure(error, System.nanoTime())));
    }

    /** The fault came before this call, and before the last message or READ was taken. The earlier of these starts the clock. */
    private void assertAllFailInTime() {
        long calledNs = System.nanoTime();
        pending.forEach(operation -> Await.result(operation.end()));
        long startNs = Math.min(
                calledNs,
                loads.stream().mapToLong(TwoWayLoad::lastArrivalNs).max().orElseThrow());
        pending.forEach(operation -> assertFailsInTime(operation, startNs, ConnectionLostException.class));
    }

    private static void assertFailsInTime(Pending operation, long startNs, Class<? extends Throwable> type) {
        Failure failure = Await.result(operation.end());
        Duration time = Duration.ofNanos(failure.atNs() - startNs);
        String name =
                operation.name() + " with a timeout of " + operation.timeout().toSeconds() + " s";
        System.out.printf("%s failed after %d ms: %s%n", name, time.toMillis(), failure.error());
        assertThat(failure.error()).as(name).isInstanceOf(type);
        assertThat(time).as(name).isLessThanOrEqualTo(operation.timeout().plus(GRACE));
    }

    /** This guest's end of a new connection. {@code device} is the prefix of the variables with its addresses. */
    private RdmaConnection connect(String device, boolean firstServes, Duration timeout) {
        if (firstServes != OtherGuest.isFirst()) {
            return bed.connect(client(device, 0).peerTimeout(timeout));
        }
        Testbed.Acceptor acceptor = listen(device, timeout);
        other.swap(Integer.toString(acceptor.bound().port()));
        return acceptor.next();
    }

    private Testbed.Acceptor listen(String device, Duration timeout) {
        return bed.accept(RdmaServer.create()
                .runOn(runtime)
                .host(System.getenv(device + "_ADDR"))
                .peerTimeout(timeout));
    }

    /** A client of the port that the other guest gives in return for {@code ownPort}. */
    private RdmaClient client(String device, int ownPort) {
        return bed.client(Integer.parseInt(other.swap(Integer.toString(ownPort))))
                .host(System.getenv(device + "_PEER"));
    }

    /** Each binds a memory window, among requests that the device may have to send again. */
    private void grantInTurn(RdmaConnection connection, int count) {
        MemoryRegion region = Regions.own(bed, runtime.allocate(4096));
        for (int i = 0; i < count; i++) {
            assertThat(Regions.grant(connection, region, Access.READ).isConnectionScoped())
                    .isTrue();
        }
    }

    /** Has netem treat this guest's packets so. Only the first call swaps the queueing discipline. */
    private static void setLink(String options) {
        ChildJvm.run(("tc qdisc replace dev eth0 root netem " + options).split(" "));
    }

    private static long droppedPackets() {
        Matcher count =
                Pattern.compile("dropped (\\d+)").matcher(ChildJvm.run("tc", "-s", "qdisc", "show", "dev", "eth0"));
        assertThat(count.find()).isTrue();
        return Long.parseLong(count.group(1));
    }
}
