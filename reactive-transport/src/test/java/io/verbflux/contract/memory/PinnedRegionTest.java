package io.verbflux.contract.memory;

import static io.verbflux.contract.Await.LIMIT;
import static io.verbflux.contract.Failures.assertFails;
import static io.verbflux.contract.Regions.MIB;
import static io.verbflux.contract.Regions.assertSame;
import static io.verbflux.contract.Regions.grant;
import static io.verbflux.contract.Regions.offer;
import static io.verbflux.contract.Regions.onServer;
import static io.verbflux.contract.Regions.own;
import static io.verbflux.contract.Regions.random;
import static io.verbflux.core.Access.READ;
import static io.verbflux.core.Access.WRITE;
import static io.verbflux.core.Codecs.bytes;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.RdmaClient;
import io.verbflux.RdmaConnection;
import io.verbflux.contract.ChildJvm;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.Regions;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.Testbed.Pair;
import io.verbflux.contract.TestbedTest;
import io.verbflux.core.Idle;
import io.verbflux.core.MemoryRegion;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.core.RemoteRegion;
import io.verbflux.core.ResourceLimitException;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Tag;
import reactor.core.publisher.Mono;

/** Regions under the memlock limit, which only a real device counts against. */
@Tag("kernel")
class PinnedRegionTest {
    private static final List<String> UNPRIVILEGED = List.of(
            "prlimit", "--memlock=" + 8 * MIB, "setpriv", "--bounding-set", "-ipc_lock", "--inh-caps", "-ipc_lock");

    @TestbedTest(Coverage.ONCE)
    void withoutCapIpcLockAnErrorGivesTheAmountTheLimitAndTheFix(Testbed bed) {
        int port = Regions.serve(bed, bed.server().peerTimeout(LIMIT), onServer(bed, new byte[8]), WRITE);
        ChildJvm child = bed.own(ChildJvm.start(
                UNPRIVILEGED, List.of(ChildJvm.ADD_OPENS), Limited.class, Testbed.host(), String.valueOf(port)));
        child.awaitLine("connected");

        for (String call : List.of("grant: ", "write: ")) {
            assertThat(child.awaitLine(call))
                    .contains("ResourceLimitException", "64 MiB", "8 MiB memlock limit", "ulimit -l");
        }
        assertThat(child.awaitLine("slice: ")).isEqualTo("4096");
        child.awaitSuccess();
    }

    @TestbedTest(Coverage.ONCE)
    void aRangeLargerThanThePinnedBudgetCanBeRead(Testbed bed) {
        RdmaRuntime small = bed.runtime(options -> options.maxPinnedBytes(MIB));
        Pair pair = bed.pair(server -> server, client -> client.runOn(small));
        byte[] data = random(3 * MIB);
        RemoteRegion remote = offer(bed, pair, data, READ);

        assertFails(
                pair.client().readInto(remote, own(bed, small.allocate(data.length))),
                ResourceLimitException.class,
                "3 MiB",
                "1 MiB",
                "maxPinnedBytes");
        assertSame(pair.client().read(remote, bytes()).block(LIMIT), data);
        assertSame(
                pair.client().readChunks(remote, 2 * MIB, bytes()).blockLast(LIMIT),
                Arrays.copyOfRange(data, 2 * MIB, 3 * MIB));
    }

    /** Asks for too much, and then for a slice that fits. It loads little, since a guest starts a JVM slowly. */
    static final class Limited {
        public static void main(String[] arguments) {
            try (RdmaRuntime runtime =
                    RdmaRuntime.builder().loops(1).idle(Idle.SLEEP).build()) {
                RdmaConnection connection = RdmaClient.create()
                        .runOn(runtime)
                        .host(arguments[0])
                        .port(Integer.parseInt(arguments[1]))
                        .connectTimeout(Duration.ofMinutes(2))
                        .connectNow();
                RemoteRegion remote = connection.receive(RemoteRegion.codec()).blockFirst();
                System.out.println("connected");
                MemoryRegion large = runtime.allocate(64 * MIB);
                print("grant: ", connection.grant(large, READ));
                print("write: ", connection.write(large.slice(0, 8), remote));
                print(
                        "slice: ",
                        connection
                                .grant(large.slice(0, 4096), READ)
                                .map(grant -> grant.remote().size()));
            }
        }

        private static void print(String call, Mono<?> result) {
            System.out.println(
                    call + result.cast(Object.class).onErrorResume(Mono::just).block());
        }
    }
}
