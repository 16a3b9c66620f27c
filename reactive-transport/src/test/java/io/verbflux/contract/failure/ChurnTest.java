package io.verbflux.contract.failure;

import static io.verbflux.contract.Await.LIMIT;
import static io.verbflux.contract.Testbed.scaled;
import static io.verbflux.core.Codecs.bytes;
import static io.verbflux.core.Codecs.int64;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.BoundServer;
import io.verbflux.RdmaConnection;
import io.verbflux.contract.Await;
import io.verbflux.contract.ChildJvm;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.Diagnostics;
import io.verbflux.contract.Errand;
import io.verbflux.contract.ExpectedWarnings;
import io.verbflux.contract.Footprint;
import io.verbflux.contract.Messages;
import io.verbflux.contract.Regions;
import io.verbflux.contract.Resources;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.TestbedTest;
import io.verbflux.contract.Variant;
import io.verbflux.core.Access;
import io.verbflux.core.MemoryRegion;
import io.verbflux.core.RemoteRegion;
import io.verbflux.core.Resource;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Things that come and go leave nothing behind. */
@ExpectedWarnings("speaks verbflux")
class ChurnTest {
    private static final int BATCH = 100;
    private static final int WARM_UP_BATCHES = 10;
    private static final int BATCHES = 10_000 / BATCH;

    @ContractTest(Coverage.DEVICES)
    void connectionsOfAServerThatStays(Testbed bed) {
        Churn churn = new Churn(bed);
        churn.cycle(scaled(40, 8));

        assertNoGrowth(() -> churn.cycle(scaled(60, 12)));
    }

    @ContractTest(Coverage.ONCE)
    void serversEndpointsRegionsDomainsAndRuntimes(Testbed bed) {
        bed.allowReceiverNotReady();
        Errand.runAll(bed);
        bed.awaitNoResources();

        assertNoGrowth(() -> {
            for (int round = 0; round < scaled(20, 5); round++) {
                Errand.runAll(bed);
            }
        });
    }

    @Tag("slow")
    @TestbedTest(Coverage.ONCE)
    void tenThousandConnectionsOverSharedMemory(Testbed bed) {
        churnInChild(bed, Variant.RC);
    }

    @Tag("slow")
    @TestbedTest(Coverage.ONCE)
    void tenThousandConnectionsOverTcp(Testbed bed) {
        churnInChild(bed, Variant.TCP_WIRE);
    }

    /**
     * A heap that is resident from the start leaves native memory as all that can grow. Unless told otherwise, the
     * collector leaves some garbage in place as arrays of ints, which a histogram counts as live.
     */
    private static void churnInChild(Testbed bed, Variant variant) {
        List<String> flags = List.of(ChildJvm.ADD_OPENS, "-Xms256m", "-XX:+AlwaysPreTouch", "-XX:MarkSweepDeadRatio=0");
        ChildJvm child = bed.own(ChildJvm.start(List.of(), flags, LongChurn.class, variant.name()));
        for (int batch = 0; batch < WARM_UP_BATCHES + BATCHES; batch++) {
            child.awaitLine("batch " + batch + ".");
        }
        child.awaitSuccess();
        System.out.println("10,000 connections on " + variant + " added " + child.awaitLine("added "));
    }

    private static void assertNoGrowth(Runnable work) {
        Footprint before = Footprint.now();
        long objects = liveObjects();

        work.run();

        before.awaitNoGrowth();
        // Less than one for each cycle or round. A pool may have grown by a few.
        Await.untilAsserted(
                () -> assertThat(liveObjects() - objects).as("further objects").isLessThan(scaled(20, 5)));
    }

    /** The core's objects that are reachable, but for those that pools keep, which grow with the load. */
    private static long liveObjects() {
        return histogramRows()
                .filter(columns -> columns[3].matches("io\\.verbflux\\.(core\\.)?internal\\.(?!.*Lambda).*"))
                .mapToLong(columns -> Long.parseLong(columns[1]))
                .sum();
    }

    /** Each has a rank, a count, bytes and a class. */
    private static Stream<String[]> histogramRows() {
        return Diagnostics.histogram()
                .lines()
                .map(line -> line.strip().split(" +", -1))
                .filter(columns -> columns[0].matches("[0-9]+:"));
    }

    /** A server that grants and echoes, and a connection that stays, so that what connections share stays too. */
    private static final class Churn {
        static final int WAYS_TO_END = 4;

        private final Testbed bed;
        private final BoundServer server;
        private final RdmaConnection staying;
        private final int queuePairs;

        Churn(Testbed bed) {
            this.bed = bed;
            MemoryRegion region = Regions.onServer(bed, new byte[4096]);
            // A timer that was not cancelled would hold its connection for this long.
            server = bed.bind(bed.server()
                    .peerTimeout(Duration.ofHours(1))
                    .handle(peer -> peer.grant(region, Access.READ)
                            .flatMap(grant -> peer.send(Mono.just(grant.remote()), RemoteRegion.codec()))
                            .then(peer.send(peer.receive(bytes()).takeWhile(message -> message.length > 0), bytes()))));
            staying = bed.connect(server);
            use(staying);
            queuePairs = queuePairs();
        }

        /** Each way to end has a thread, and an equal share of the cycles. */
        void cycle(int count) {
            Await.result(CompletableFuture.allOf(IntStream.range(0, WAYS_TO_END)
                    .mapToObj(way -> Await.onThread(() -> cycle(count / WAYS_TO_END, way)))
                    .toArray(CompletableFuture<?>[]::new)));
            Await.until("the server lets go", () -> queuePairs() == queuePairs);
            assertThat(staying.isDisposed()).isFalse();
        }

        private void cycle(int count, int way) {
            for (int cycle = 0; cycle < count; cycle++) {
                RdmaConnection connection = bed.client(server)
                        .connectTimeout(Duration.ofHours(1))
                        .peerTimeout(Duration.ofHours(1))
                        .connect()
                        .block(LIMIT);
                end(connection, way);
                connection.dispose();
                connection.onDispose().block(LIMIT);
            }
        }

        private static void end(RdmaConnection connection, int way) {
            if (way > 0) {
                use(connection);
            }
            switch (way) {
                case 1 -> connection.disposeGracefully().block(LIMIT);
                case 2 -> {
                    // The server ends it.
                    assertThat(connection.trySend(new byte[0], bytes())).isTrue();
                    connection.onDispose().block(LIMIT);
                }
                // Disposed unused, or with messages unread.
                default -> connection.send(Flux.just(1L, 2L).take(way), int64()).block(LIMIT);
            }
        }

        private static void use(RdmaConnection connection) {
            RemoteRegion remote = connection.receive(RemoteRegion.codec()).blockFirst(LIMIT);
            assertThat(connection.read(remote, bytes()).block(LIMIT)).hasSize(4096);
            Messages.assertCarriesMessages(connection, connection);
        }

        private int queuePairs() {
            return Resources.of(bed.serverRuntime(), Resource.Kind.QUEUE_PAIR).size();
        }
    }

    static final class LongChurn {
        public static void main(String[] arguments) {
            try (Testbed bed = new Testbed(Variant.valueOf(arguments[0]))) {
                Churn churn = new Churn(bed);
                runBatches(churn, 0, WARM_UP_BATCHES);
                // Measuring loads classes.
                assertNoGrowth(() -> {});
                Map<String, Long> heap = heapBytesByClass();
                long residentKib = Footprint.statusKib("RssAnon");

                assertNoGrowth(() -> runBatches(churn, WARM_UP_BATCHES, BATCHES));

                Map<String, Long> added = heapBytesByClass();
                heap.forEach((name, bytes) -> added.merge(name, -bytes, Long::sum));
                long addedBytes =
                        added.values().stream().mapToLong(Long::longValue).sum();
                added.values().removeIf(bytes -> bytes < 10_000);
                long addedKib = Footprint.statusKib("RssAnon") - residentKib;
                System.out.println("added " + addedBytes + " bytes of heap and " + addedKib + " KiB of native memory");
                assertThat(addedBytes)
                        .as("heap, below the smallest object a cycle; most of it in %s", added)
                        .isLessThan(16L * BATCH * BATCHES);
                assertThat(addedKib)
                        .as("native KiB, of which the compiler takes some")
                        .isLessThan(4096);
            }
        }

        private static void runBatches(Churn churn, int first, int count) {
            for (int batch = first; batch < first + count; batch++) {
                churn.cycle(BATCH);
                System.out.println("batch " + batch + ".");
            }
        }

        /** Small classes are lumped together, or the first result would itself be most of the growth. */
        private static Map<String, Long> heapBytesByClass() {
            Map<String, Long> heap = new HashMap<>();
            histogramRows().forEach(columns -> {
                long bytes = Long.parseLong(columns[2]);
                heap.merge(bytes < 20_000 ? "others" : columns[3], bytes, Long::sum);
            });
            return heap;
        }
    }
}
