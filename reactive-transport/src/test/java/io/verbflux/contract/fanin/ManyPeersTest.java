package io.verbflux.contract.fanin;

import static io.verbflux.contract.Await.LIMIT;
import static io.verbflux.contract.Messages.numbers;
import static io.verbflux.core.Codecs.int64;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.BoundServer;
import io.verbflux.Envelope;
import io.verbflux.RdmaClient;
import io.verbflux.RdmaConnection;
import io.verbflux.RdmaServer;
import io.verbflux.contract.Await;
import io.verbflux.contract.ChildJvm;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.Footprint;
import io.verbflux.contract.ReceiverNotReady;
import io.verbflux.contract.Tally;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.TestbedTest;
import io.verbflux.core.RdmaRuntime;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** A server with two inboxes in a JVM of its own, so that its open files and its memory are not the clients'. */
@Tag("slow")
class ManyPeersTest {
    private static final int MAX_PEERS = 20_000;
    private static final int FILES_PER_PEER = 2;
    private static final int OTHER_FILES = 500;
    private static final int MESSAGES = 3;

    /** The heap is such that the default budget is the largest. */
    @TestbedTest(Coverage.ONCE)
    void aDefaultServerTakesTwentyThousandPeersAsFarAsOpenFilesAllow(Testbed bed) {
        int count = (int) Math.min(MAX_PEERS, (maxOpenFiles() - OTHER_FILES) / FILES_PER_PEER);
        ChildJvm server = start(bed, count, "-Xmx4400m");

        List<RdmaConnection> peers = connect(bed, server, count);
        sendToBothInboxes(peers);

        assertThat(server.awaitLine("flowing ")).isEqualTo(count + " peers sent [" + MESSAGES + "]");
        assertThat(server.awaitLine("late ")).isEqualTo(count + " peers sent [" + MESSAGES + "]");
        assertThat(server.awaitLine("not ready ")).isEqualTo("0");
        assertThat(peers).noneMatch(RdmaConnection::isDisposed);
    }

    /** The heap is resident from the start, so only the live part of it counts. */
    @TestbedTest(Coverage.ONCE)
    void anIdlePeerTakesAtMost32KibOfTheServersMemory(Testbed bed) {
        int half = (int) Math.min(2000, (maxOpenFiles() - OTHER_FILES) / FILES_PER_PEER / 2);
        ChildJvm server = start(
                bed,
                2 * half,
                "-Xms256m",
                "-XX:+AlwaysPreTouch",
                "-XX:MaxDirectMemorySize=512m",
                "-Dbudget=" + (1 << 30));

        connect(bed, server, half);
        long beforeBytes = memoryBytes(bed, server);
        connect(bed, server, half);

        assertThat((memoryBytes(bed, server) - beforeBytes) / half).isBetween(8L << 10, 32L << 10);
    }

    private static long maxOpenFiles() {
        return Footprint.lines(Path.of("/proc/self/limits"))
                .filter(line -> line.startsWith("Max open files"))
                .mapToLong(line -> Long.parseLong(line.split(" +", -1)[3]))
                .findFirst()
                .orElseThrow();
    }

    private static ChildJvm start(Testbed bed, int peers, String... flags) {
        List<String> all =
                Stream.concat(Stream.of(ChildJvm.ADD_OPENS), Stream.of(flags)).toList();
        return bed.own(ChildJvm.start(List.of(), all, Server.class, String.valueOf(peers)));
    }

    private static List<RdmaConnection> connect(Testbed bed, ChildJvm server, int count) {
        RdmaClient client = bed.client(Integer.parseInt(server.awaitLine("inboxes ")));
        return Objects.requireNonNull(Flux.range(0, count)
                .flatMap(peer -> client.connect(), 32)
                .map(bed::own)
                .collectList()
                .block(LIMIT.multipliedBy(4)));
    }

    /** Nobody takes the late inbox's messages until the other has all of its own. */
    private static void sendToBothInboxes(List<RdmaConnection> peers) {
        Await.completion(Flux.fromIterable(peers)
                .flatMap(
                        peer -> peer.sendTo("late", numbers(MESSAGES), int64())
                                .then(peer.sendTo("flowing", numbers(MESSAGES), int64())),
                        peers.size()));
    }

    private static long memoryBytes(Testbed bed, ChildJvm server) {
        RdmaConnection asker = bed.connect(bed.client(Integer.parseInt(server.awaitLine("memory "))));
        return Objects.requireNonNull(asker.receive(int64()).blockFirst(LIMIT));
    }

    static final class Server {
        public static void main(String[] arguments) throws IOException {
            long messages = Long.parseLong(arguments[0]) * MESSAGES;
            RdmaRuntime.Builder builder = RdmaRuntime.builder();
            Long budgetBytes = Long.getLong("budget");
            RdmaServer base = RdmaServer.create()
                    .runOn((budgetBytes == null ? builder : builder.maxBufferedBytes(budgetBytes)).build());
            BoundServer server = base.inbox("flowing").inbox("late").bindNow();
            BoundServer memory = base.handle(peer -> peer.send(measureMemoryBytes(), int64()))
                    .bindNow();
            report(server, "flowing", messages)
                    .then(report(server, "late", messages))
                    .doOnSuccess(done -> System.out.println("not ready " + ReceiverNotReady.count()))
                    .subscribe();
            System.out.println("inboxes " + server.port());
            System.out.println("memory " + memory.port());
            ChildJvm.awaitEndOfParent();
        }

        private static Mono<Void> report(BoundServer server, String inbox, long messages) {
            Tally tally = new Tally();
            Flux<Envelope<Long>> received = server.receive(inbox, int64());
            return received.doOnNext(tally)
                    .take(messages)
                    .then(Mono.fromRunnable(() ->
                            System.out.println(inbox + " " + tally.counts().size() + " peers sent "
                                    + tally.counts().stream().distinct().toList())));
        }

        /** The counters file is written a little late. */
        private static Mono<Long> measureMemoryBytes() {
            return Mono.delay(Await.QUIET.multipliedBy(20)).map(tick -> {
                ManagementFactory.getMemoryMXBean().gc();
                long liveBytes =
                        ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
                return liveBytes + (Footprint.statusKib("VmRSS") << 10);
            });
        }
    }
}
