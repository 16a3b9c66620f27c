package io.verbflux.contract.runtime;

import static io.verbflux.contract.Messages.FRAME_BYTES;
import static io.verbflux.contract.Messages.assertNumbers;
import static io.verbflux.contract.Messages.numbers;
import static io.verbflux.contract.Messages.padded;
import static io.verbflux.core.Codecs.int64;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.RdmaConnection;
import io.verbflux.contract.Await;
import io.verbflux.contract.ChildJvm;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.ExpectedWarnings;
import io.verbflux.contract.Flood;
import io.verbflux.contract.LogCapture;
import io.verbflux.contract.Raw;
import io.verbflux.contract.Testbed;
import io.verbflux.core.Access;
import io.verbflux.core.Codecs;
import io.verbflux.core.MemoryRegion;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.core.RemoteRegion;
import io.verbflux.core.Resource;
import io.verbflux.core.internal.counters.Counter;
import io.verbflux.core.internal.counters.CountersFolder;
import io.verbflux.core.internal.counters.CountersReader;
import io.verbflux.core.internal.counters.Snapshot;
import io.verbflux.core.internal.counters.Stall;
import io.verbflux.core.internal.runtime.Engine;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Isolated;
import reactor.core.publisher.Flux;

@Isolated("it sets a system property")
@ExpectedWarnings("`verbflux stat`")
class CountersTest {
    @TempDir
    Path parent;

    @ContractTest(Coverage.ONCE)
    void countsMessagesAndBytesOfEverySizeOnBothSides(Testbed bed) throws IOException {
        Path server = fileOf(bed::serverRuntime);
        Path client = fileOf(bed::clientRuntime);
        Testbed.Pair pair = bed.pair();

        for (int lengthBytes : List.of(8, FRAME_BYTES, 20_000)) {
            CompletableFuture<Void> sent =
                    pair.client().send(numbers(50), padded(lengthBytes)).toFuture();
            assertNumbers(pair.server().receive(padded(lengthBytes)).take(50), 50);
            Await.result(sent);
        }
        assertThat(pair.server().trySend(1L, int64())).isTrue();

        long bytes = 50 * (8 + FRAME_BYTES + 20_000);
        Await.untilAsserted(() -> {
            assertThat(traffic(only(client, pair.client()))).containsExactly(150L, bytes, 1L, 8L);
            assertThat(traffic(only(server, pair.server()))).containsExactly(1L, 8L, 150L, bytes);
        });
        pair.client().dispose();
        Await.until(
                "the connection is off the list",
                () -> read(client).connections().isEmpty());
    }

    @ContractTest(Coverage.ONCE)
    void countsARawConnectionsMessagesAsTheyAreTaken(Testbed bed) throws IOException {
        Path server = fileOf(bed::serverRuntime);
        Path client = fileOf(bed::clientRuntime);
        Testbed.Pair pair = Raw.pair(bed, Raw.buffers(8, 64));

        Await.completion(pair.client().send(numbers(5), int64()));
        awaitStall(server, pair.server(), Stall.LOCAL_SUBSCRIBER);
        assertNumbers(pair.server().receive(int64()).take(5), 5);

        Await.untilAsserted(() -> {
            assertThat(traffic(only(client, pair.client()))).containsExactly(5L, 40L, 0L, 0L);
            assertThat(traffic(only(server, pair.server()))).containsExactly(0L, 0L, 5L, 40L);
        });
    }

    @ContractTest(Coverage.ONCE)
    void bothSidesBlameASubscriberWithoutDemand(Testbed bed) throws IOException {
        Path server = fileOf(bed::serverRuntime);
        Path client = fileOf(bed::clientRuntime);
        Testbed.Pair pair = bed.narrowPair();

        Flood.of(pair.client(), padded(FRAME_BYTES)).stalled();

        awaitStall(client, pair.client(), Stall.PEER_SUBSCRIBER);
        awaitStall(server, pair.server(), Stall.LOCAL_SUBSCRIBER);
        Await.untilAsserted(() -> {
            assertThat(only(client, pair.client()).get(Counter.WINDOW)).isZero();
            assertThat(read(server).bufferedBytes()).isPositive();
        });
    }

    @ContractTest(Coverage.ONCE)
    void theSenderBlamesABlockedLoop(Testbed bed) throws IOException {
        Path client = fileOf(bed::clientRuntime);
        Testbed.Pair pair = bed.pair();
        CompletableFuture<Void> released = new CompletableFuture<>();
        bed.own(pair.server().receive(padded(FRAME_BYTES)).take(1).subscribe(number -> released.join()));

        try {
            Flood.of(pair.client(), padded(FRAME_BYTES));
            awaitStall(client, pair.client(), Stall.PEER_LOOP);
        } finally {
            released.complete(null);
        }
    }

    @ContractTest(Coverage.ONCE)
    void showsTheReadsInFlightAndThatTheDepthHoldsBackMore(Testbed bed) throws IOException {
        Path file = fileOf(bed::clientRuntime);
        Testbed.Pair pair = bed.narrowPair();
        try (MemoryRegion region = bed.serverRuntime().allocate(4096)) {
            RemoteRegion remote =
                    pair.server().grant(region, Access.READ).block(Await.LIMIT).remote();
            CompletableFuture<Void> seen = new CompletableFuture<>();
            CompletableFuture<Void> reads = Flux.range(0, 8)
                    .flatMap(i -> pair.client().read(remote, Codecs.bytes()).repeat(() -> !seen.isDone()))
                    .then()
                    .toFuture();
            try {
                awaitStall(file, pair.client(), Stall.READ_DEPTH);
                Await.until("one is in flight", () -> only(file, pair.client()).get(Counter.READS_IN_FLIGHT) == 1);
            } finally {
                seen.complete(null);
            }
            Await.result(reads);
            Await.until("none is in flight", () -> only(file, pair.client()).get(Counter.READS_IN_FLIGHT) == 0);
        }
    }

    @ContractTest(Coverage.ONCE)
    void theFileFollowsTheResourcesAndGoesWithItsRuntime(Testbed bed) throws IOException {
        Path file = fileOf(bed::clientRuntime);
        bed.pair();
        RdmaRuntime runtime = bed.clientRuntime();
        Await.until("resources are listed", () -> !read(file).resources().isEmpty());

        runtime.resources().get(0).label("orders");

        Await.untilAsserted(() -> assertThat(read(file).resources())
                .extracting(node -> List.of(node.id(), node.parentId(), node.label(), node.attributes()))
                .isEqualTo(
                        runtime.resources().stream().map(CountersTest::fields).toList()));
        runtime.close();
        assertThat(file).doesNotExist();
    }

    @ContractTest(Coverage.ONCE)
    void aTruncatedFileCostsOnlyTheFile(Testbed bed) throws IOException {
        Path file = fileOf(bed::clientRuntime);
        Testbed.Pair pair = bed.pair();

        try (LogCapture log = new LogCapture();
                RandomAccessFile other = new RandomAccessFile(file.toFile(), "rw")) {
            other.setLength(0);
            Await.until("it is logged", () -> log.hasWarningWith("truncated"));
        }

        Await.completion(pair.client().send(numbers(3), int64()));
        assertNumbers(pair.server().receive(int64()).take(3), 3);
        Await.until(
                "the totals go on",
                () -> Engine.of(bed.clientRuntime()).counters().total(Counter.MESSAGES_SENT) == 3);
    }

    @ContractTest(Coverage.ONCE)
    void aRuntimeWorksWithoutItsFile(Testbed bed) {
        try (LogCapture log = new LogCapture()) {
            startIn(parent.resolve("missing"), bed::clientRuntime);
            assertThat(log.hasWarningWith(CountersFolder.PARENT_PROPERTY)).isTrue();
        }

        Testbed.Pair pair = bed.pair();
        Await.completion(pair.client().send(numbers(3), int64()));
        assertNumbers(pair.server().receive(int64()).take(3), 3);
    }

    @Test
    void theFileGoesWhenTheProcessExitsWithoutClosing() throws IOException {
        List<String> flags = List.of(ChildJvm.ADD_OPENS, "-D" + CountersFolder.PARENT_PROPERTY + "=" + parent);
        ChildJvm child = ChildJvm.start(List.of(), flags, Unclosed.class);
        try {
            assertThat(child.awaitSuccess()).contains("files: 1");
        } finally {
            child.dispose();
        }

        assertThat(CountersFolder.open(parent).path()).isEmptyDirectory();
    }

    static final class Unclosed {
        private Unclosed() {}

        public static void main(String[] arguments) throws IOException {
            RdmaRuntime.shared();
            System.out.println("files: "
                    + CountersFolder.open(CountersFolder.defaultParent())
                            .sweep()
                            .size());
        }
    }

    /** Starts a runtime with a folder of its own. */
    private Path fileOf(Supplier<RdmaRuntime> runtime) throws IOException {
        Path own = Files.createTempDirectory(parent, "runtime");
        startIn(own, runtime);
        return CountersFolder.open(own).sweep().get(0).file();
    }

    private static void startIn(Path folder, Supplier<RdmaRuntime> runtime) {
        System.setProperty(CountersFolder.PARENT_PROPERTY, folder.toString());
        try {
            assertThat(runtime.get().resources()).isEmpty();
        } finally {
            System.clearProperty(CountersFolder.PARENT_PROPERTY);
        }
    }

    private static void awaitStall(Path file, RdmaConnection connection, Stall reason) {
        Await.untilAsserted(() -> assertThat(Stall.ALL)
                .filteredOn(only(file, connection)::isStalledBy)
                .containsExactly(reason));
        long soFarNs = only(file, connection).stalledNs(reason);
        Await.until("the stalled time grows", () -> only(file, connection).stalledNs(reason) > soFarNs);
    }

    private static List<Long> traffic(Snapshot.Connection connection) {
        return Counter.ALL.stream()
                .filter(Counter::isCumulative)
                .map(connection::get)
                .toList();
    }

    private static List<Object> fields(Resource resource) {
        return List.of(resource.id(), resource.parentId().orElse(0), resource.label(), resource.attributes());
    }

    private static Snapshot.Connection only(Path file, RdmaConnection connection) {
        List<Snapshot.Connection> listed = read(file).connections();
        assertThat(listed).extracting(Snapshot.Connection::id).containsExactly(connection.id());
        return listed.get(0);
    }

    private static Snapshot read(Path file) {
        try {
            return CountersReader.read(file);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
