package io.verbflux.contract.budget;

import static io.verbflux.contract.Await.LIMIT;
import static io.verbflux.contract.Messages.assertNumbers;
import static io.verbflux.contract.Messages.inOrder;
import static io.verbflux.contract.Messages.numbers;
import static io.verbflux.contract.Messages.padded;
import static io.verbflux.contract.Regions.MIB;
import static io.verbflux.core.Codecs.int64;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.RdmaConnection;
import io.verbflux.RdmaServer;
import io.verbflux.contract.Await;
import io.verbflux.contract.ChildJvm;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.Footprint;
import io.verbflux.contract.MixedSizes;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.TestbedTest;
import io.verbflux.contract.Variant;
import io.verbflux.core.Codec;
import io.verbflux.core.ResourceLimitException;
import java.io.IOException;
import java.lang.management.BufferPoolMXBean;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** A server with default settings, in a JVM that has a small heap and exits if that runs out. */
class SmallHeapTest {
    /** What a connection may take besides its buffers. */
    private static final long CONNECTION_BYTES = 32 << 10;

    private static final int SHORT_MESSAGES = 1800;
    private static final int LONG_MESSAGES = 600;
    private static final Codec<Long> GROWING = new MixedSizes(number -> number < SHORT_MESSAGES ? 64 : 2 * MIB);
    private static final int CHUNKS = 8;
    private static final Codec<Long> CHUNKED = new MixedSizes(number -> number == 0 ? 64 : 2 * MIB);
    private static final int BLOB_BYTES = 3 * MIB;

    @TestbedTest(Coverage.ONCE)
    void idlePeersThatEachFetchedALongReplyHoldNoMoreThanTheBudget(Testbed bed) {
        assertRepliesAreNotKept(bed, 64, 40, 1, MIB);
    }

    /** Enough replies for each connection to begin pulling them. */
    @TestbedTest(Coverage.ONCE)
    void idlePeersThatEachFetchedManyLongRepliesHoldNoMoreThanTheBudget(Testbed bed) {
        assertRepliesAreNotKept(bed, 64, 40, 8, MIB / 4);
    }

    @TestbedTest(Coverage.ONCE)
    @Tag("slow")
    void threeHundredIdlePeersHoldNoMoreThanTheBudget(Testbed bed) {
        assertRepliesAreNotKept(bed, 256, 300, 1, MIB);
    }

    @TestbedTest(Coverage.ONCE)
    @Tag("slow")
    void idlePeersThatEachFetchedTheLongestReplyHoldNoMoreThanTheBudget(Testbed bed) {
        assertRepliesAreNotKept(bed, 256, 100, 1, 16 * MIB);
    }

    @TestbedTest(Coverage.ONCE)
    void peersThatEchoMoreThanTheHeapAtOnceAreAllServed(Testbed bed) {
        assertAllAreEchoed(bed, 64, 75);
    }

    @TestbedTest(Coverage.ONCE)
    @Tag("slow")
    void threeHundredPeersThatEchoAtOnceAreAllServed(Testbed bed) {
        assertAllAreEchoed(bed, 256, 300);
    }

    @TestbedTest(Coverage.ONCE)
    void aLazyStreamWhoseMessagesTurnLongArrivesWhole(Testbed bed) {
        RdmaConnection client = connect(bed, start(bed, "-Xmx256m"), "growing");

        assertNumbers(client.receive(GROWING), SHORT_MESSAGES + LONG_MESSAGES);
    }

    /** Each publisher has shown only a short value when it is asked for more. */
    @TestbedTest(Coverage.ONCE)
    void peersThatReadNothingOfAHeaderAndItsLongChunksAreAllServedLater(Testbed bed) {
        ChildJvm server = start(bed, "-Xmx256m");
        List<RdmaConnection> peers =
                Stream.generate(() -> connect(bed, server, "chunks")).limit(20).toList();
        liveBytes(bed, server);

        Flux<Long> received = Flux.fromIterable(peers).flatMap(peer -> inOrder(peer.receive(CHUNKED)));

        assertThat(received.count().block(LIMIT)).isEqualTo((1L + CHUNKS) * peers.size());
    }

    /** Nothing is known of a first value before it comes, so these cannot be made to wait. */
    @TestbedTest(Coverage.ONCE)
    void longRepliesThatWouldFillTheHeapFailTheirSendsAndTheServerGoesOn(Testbed bed) {
        ChildJvm server = start(bed, "-Xmx64m");
        List<RdmaConnection> peers =
                Stream.generate(() -> connect(bed, server, "blob")).limit(30).toList();

        assertThat(server.awaitLine("refused: ")).contains("bytes of messages, and the limit is", "-Xmx");
        assertThat(liveBytes(bed, server)).isLessThan(48L * MIB);
        assertNumbers(peers.get(0).receive(padded(BLOB_BYTES)), 1);
    }

    @TestbedTest(Coverage.ONCE)
    void trySendRefusesLongRepliesThatWouldFillTheHeap(Testbed bed) {
        ChildJvm server = start(bed, "-Xmx64m");
        List<RdmaConnection> peers = Stream.generate(() -> connect(bed, server, "try-blob"))
                .limit(30)
                .toList();

        server.awaitLine("trySend has refused");
        assertThat(liveBytes(bed, server)).isLessThan(48L * MIB);
        assertNumbers(peers.get(0).receive(padded(BLOB_BYTES)).take(1), 1);
    }

    /** The budget shows in the longest message, which is half of it. */
    @TestbedTest(Coverage.ONCE)
    void theDefaultBudgetIsAQuarterOfTheHeap(Testbed bed) {
        RdmaConnection client = connect(bed, start(bed, "-Xmx64m"), "echo");

        // The JVM leaves a survivor space out of the heap that it reports.
        assertThat(client.negotiated().maxMessageBytes()).isBetween(7 * MIB, 8 * MIB);
    }

    @TestbedTest(Coverage.ONCE)
    void theLongestMessagesAreEchoedUnderALowLimitOnDirectMemory(Testbed bed) {
        RdmaConnection client = connect(bed, start(bed, "-Xmx256m", "-XX:MaxDirectMemorySize=16m"), "echo");
        Codec<Long> codec = padded(client.negotiated().maxMessageBytes());
        CompletableFuture<Void> sent = client.send(numbers(8), codec).toFuture();

        assertNumbers(client.receive(codec).take(8), 8);

        Await.result(sent);
    }

    private static void assertAllAreEchoed(Testbed bed, int heapMib, int peerCount) {
        ChildJvm server = start(bed, "-Xmx" + heapMib + "m");
        List<RdmaConnection> peers = Stream.generate(() -> connect(bed, server, "echo"))
                .limit(peerCount)
                .toList();
        Codec<Long> codec = padded(MIB);
        int count = 2;

        Flux<Long> echoed = Flux.fromIterable(peers)
                .flatMap(
                        peer -> inOrder(peer.receive(codec))
                                .take(count)
                                .mergeWith(peer.send(numbers(count), codec).cast(Long.class)),
                        peers.size());

        assertThat(echoed.count().block(LIMIT)).isEqualTo((long) count * peers.size());
    }

    private static void assertRepliesAreNotKept(Testbed bed, int heapMib, int peers, int replies, int replyBytes) {
        ChildJvm server = start(bed, "-Xmx" + heapMib + "m");
        long beforeBytes = liveBytes(bed, server);

        for (int i = 0; i < peers; i++) {
            RdmaConnection peer = connect(bed, server, "fetch");
            for (int reply = 0; reply < replies; reply++) {
                Await.completion(peer.send(Mono.just((long) replyBytes), int64()));
                assertNumbers(peer.receive(padded(replyBytes)).take(1), 1);
            }
        }

        assertThat(liveBytes(bed, server) - beforeBytes)
                .as("the growth of the server's live memory, on and off the heap")
                .isLessThanOrEqualTo((long) heapMib * MIB / 4 + peers * CONNECTION_BYTES);
    }

    private static long liveBytes(Testbed bed, ChildJvm server) {
        return connect(bed, server, "memory").receive(int64()).blockLast(LIMIT);
    }

    private static ChildJvm start(Testbed bed, String... limits) {
        List<String> flags = Stream.concat(
                        Stream.of(ChildJvm.ADD_OPENS, "-XX:+ExitOnOutOfMemoryError"), Stream.of(limits))
                .toList();
        return bed.own(
                ChildJvm.start(List.of(), flags, Server.class, bed.variant().name()));
    }

    private static RdmaConnection connect(Testbed bed, ChildJvm server, String service) {
        return bed.connect(bed.client(Integer.parseInt(server.awaitLine(service + " "))));
    }

    static final class Server {
        public static void main(String[] arguments) throws IOException {
            Testbed bed = new Testbed(Variant.valueOf(arguments[0]));
            serve(bed, "echo", bed.echoServer());
            serve(bed, "fetch", bed.server().handle(Server::replyWithTheLengthsAskedFor));
            serve(
                    bed,
                    "growing",
                    bed.server().handle(peer -> peer.send(numbers(SHORT_MESSAGES + LONG_MESSAGES), GROWING)));
            serve(
                    bed,
                    "chunks",
                    bed.server()
                            .maxMessageBytes(2 * MIB)
                            .initiatorDepth(1)
                            .handle(peer -> peer.send(numbers(1 + CHUNKS), CHUNKED)));
            serve(bed, "blob", bed.server().handle(Server::sendBlob));
            serve(bed, "try-blob", bed.server().handle(Server::trySendBlob));
            serve(bed, "memory", bed.server().handle(peer -> peer.send(measureLiveBytes(), int64())));
            ChildJvm.awaitEndOfParent();
        }

        private static void serve(Testbed bed, String service, RdmaServer server) {
            System.out.println(service + " " + bed.bind(server).port());
        }

        private static Mono<Void> sendBlob(RdmaConnection peer) {
            return peer.send(numbers(1), padded(BLOB_BYTES))
                    .doOnError(
                            ResourceLimitException.class, error -> System.out.println("refused: " + error.getMessage()))
                    .onErrorComplete();
        }

        private static Mono<Void> trySendBlob(RdmaConnection peer) {
            if (!peer.trySend(0L, padded(BLOB_BYTES))) {
                System.out.println("trySend has refused");
            }
            return Mono.never();
        }

        private static Flux<Void> replyWithTheLengthsAskedFor(RdmaConnection peer) {
            return peer.receive(int64()).concatMap(length -> peer.send(numbers(1), padded(length.intValue())));
        }

        /** Direct memory is freed some time after a collection, so this takes the least of a few. */
        private static Mono<Long> measureLiveBytes() {
            return Flux.range(0, 3)
                    .delayElements(Await.QUIET)
                    .map(round -> liveHeapBytes() + directBytes() + arenaBytes())
                    .reduce(Math::min);
        }

        private static long liveHeapBytes() {
            ManagementFactory.getMemoryMXBean().gc();
            return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
        }

        private static long directBytes() {
            return ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class).stream()
                    .filter(pool -> pool.getName().equals("direct"))
                    .mapToLong(BufferPoolMXBean::getMemoryUsed)
                    .sum();
        }

        /** The JVM does not count these. Those that are mapped read-only belong to peers. */
        private static long arenaBytes() {
            return Footprint.now().mappings().stream()
                    .filter(line -> line.contains(" rw-s ") && line.contains("verbflux-arena"))
                    .map(line -> line.split("[- ]", 3))
                    .mapToLong(range -> Long.parseLong(range[1], 16) - Long.parseLong(range[0], 16))
                    .sum();
        }
    }
}
