package io.verbflux.contract.runtime;

import static io.verbflux.core.Codecs.bytes;
import static io.verbflux.core.Codecs.int64;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.BoundServer;
import io.verbflux.RdmaClient;
import io.verbflux.RdmaConnection;
import io.verbflux.contract.Await;
import io.verbflux.contract.ChildJvm;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.Datagrams;
import io.verbflux.contract.Errand;
import io.verbflux.contract.ExpectedWarnings;
import io.verbflux.contract.Features;
import io.verbflux.contract.Footprint;
import io.verbflux.contract.LogCapture;
import io.verbflux.contract.Messages;
import io.verbflux.contract.Regions;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.Variant;
import io.verbflux.core.Access;
import io.verbflux.core.Feature;
import io.verbflux.core.Idle;
import io.verbflux.core.MemoryRegion;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.core.RemoteRegion;
import io.verbflux.core.internal.eventloop.Control;
import io.verbflux.core.internal.runtime.Engine;
import io.verbflux.core.internal.verbs.EmbeddedSettings;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Neither a runtime's end nor the JVM's waits for anything. */
@ExpectedWarnings({"its device was removed", "has stopped accepting connections"})
class ShutdownTest {
    private enum Exit {
        MAIN_RETURNS,
        FROM_A_CALLBACK,
        BY_SIGNAL
    }

    /** Destroying a queue or an id blocks until each of its events that was read is acknowledged. */
    @ContractTest(Coverage.DEVICES)
    void aRuntimeClosesAmidEventsOfEveryKind(Testbed bed) {
        Errand.MESSAGES.run(bed);
        bed.awaitNoResources();
        Footprint before = Footprint.now();

        for (int round = 0; round < Testbed.scaled(6, 2); round++) {
            RdmaRuntime runtime = bed.runtime(options -> options.idle(Idle.SLEEP));
            BoundServer server = bed.bind(bed.echoServer().runOn(runtime));
            RdmaClient client = bed.client(server).runOn(round % 2 == 0 ? runtime : bed.clientRuntime());
            RdmaConnection connection = bed.connect(client);
            // Each wakes the loop with an event of its completion queue.
            for (int message = 0; message <= 5 * round; message++) {
                Messages.assertCarriesMessages(connection, connection);
            }
            CompletableFuture<Void> arriving = Flux.range(0, Testbed.scaled(16, 4))
                    .flatMap(i ->
                            client.connect().doOnNext(RdmaConnection::dispose).onErrorComplete())
                    .then()
                    .toFuture();
            if (round >= 4) {
                EmbeddedSettings.set(round == 4 ? "raise.device_fatal" : "raise.device_removal", 1);
            }

            try (LogCapture log = new LogCapture()) {
                Await.result(Await.onThread(runtime::close));
                assertThat(log.failedTasks()).isEmpty();
            }

            Await.result(arriving);
            Await.completion(connection.onDispose());
            before.awaitNoGrowth();
            List.of(bed.serverRuntime(), bed.clientRuntime()).forEach(ShutdownTest::awaitDeviceEvents);
        }
    }

    /** Any runtime may read a device's event, and a late one would end the next round. A turn reads before its tasks. */
    private static void awaitDeviceEvents(RdmaRuntime runtime) {
        Control control = Engine.of(runtime).loopAllocator().context().control();
        for (int turn = 0; turn < 2; turn++) {
            control.executeAndWait(() -> {});
        }
    }

    @ContractTest(Coverage.ONCE)
    void aBusyJvmExitsWhenMainReturns(Testbed bed) {
        start(bed, Exit.MAIN_RETURNS).awaitSuccess();
    }

    @ContractTest(Coverage.ONCE)
    void aBusyJvmWhoseHookClosesEverythingExitsOnSigterm(Testbed bed) {
        ChildJvm child = start(bed, Exit.BY_SIGNAL);

        child.signal("TERM");

        assertThat(child.awaitExit(128 + 15)).contains("closed").doesNotContain("has not stopped");
    }

    @ContractTest(Coverage.ONCE)
    void aBusyJvmWhoseHookClosesEverythingExitsFromACallback(Testbed bed) {
        assertThat(start(bed, Exit.FROM_A_CALLBACK).awaitExit(3))
                .contains("closed")
                .doesNotContain("has not stopped");
    }

    private static ChildJvm start(Testbed bed, Exit exit) {
        ChildJvm child = bed.own(ChildJvm.start(Busy.class, exit.name()));
        child.awaitLine("busy");
        return child;
    }

    /** Has messages, READs and datagrams under way. */
    static final class Busy {
        public static void main(String[] arguments) throws IOException {
            Exit exit = Exit.valueOf(arguments[0]);
            Testbed bed = new Testbed(Variant.RC);
            Testbed.Pair pair = bed.pair();
            MemoryRegion region = Regions.onServer(bed, new byte[4096]);
            RemoteRegion remote =
                    Regions.grant(pair.server(), region, Access.READ).remote();
            AtomicLong reads = new AtomicLong();
            Stream.<Flux<?>>of(
                            pair.client().send(Messages.endless(), int64()).flux(),
                            pair.client()
                                    .read(remote, bytes())
                                    .repeat(1_000_000)
                                    .doOnNext(read -> reads.incrementAndGet()),
                            Features.has(Feature.DATAGRAMS)
                                    ? Datagrams.client(bed)
                                            .send(Datagrams.server(bed).address(), Mono.just(1L), int64())
                                            .repeat(1_000_000)
                                    : Flux.empty())
                    .forEach(work -> work.onErrorComplete().subscribe());
            CompletableFuture<Void> leave = new CompletableFuture<>();
            pair.server()
                    .receive(int64())
                    .doOnNext(number -> {
                        if (leave.isDone()) {
                            System.exit(3);
                        }
                    })
                    .onErrorComplete()
                    .subscribe();
            Await.until("it is busy", () -> reads.get() > 3);
            if (exit != Exit.MAIN_RETURNS) {
                Runtime.getRuntime().addShutdownHook(new Thread(() -> {
                    pair.bound().stopAccepting().subscribe();
                    region.close();
                    List.of(bed.clientRuntime(), bed.serverRuntime()).forEach(RdmaRuntime::close);
                    System.out.println("closed");
                }));
            }
            System.out.println("busy");
            if (exit == Exit.FROM_A_CALLBACK) {
                leave.complete(null);
            }
            if (exit != Exit.MAIN_RETURNS) {
                ChildJvm.awaitEndOfParent();
            }
        }
    }
}
