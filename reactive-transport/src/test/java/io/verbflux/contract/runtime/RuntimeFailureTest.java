package io.verbflux.contract.runtime;

import static io.verbflux.contract.Await.LIMIT;
import static io.verbflux.contract.Failures.assertFails;
import static io.verbflux.contract.Messages.assertCarriesMessages;
import static io.verbflux.core.Codecs.int64;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.BoundServer;
import io.verbflux.RdmaConnection;
import io.verbflux.RdmaServer;
import io.verbflux.contract.Await;
import io.verbflux.contract.ChildJvm;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.Datagrams;
import io.verbflux.contract.ExpectedWarnings;
import io.verbflux.contract.Features;
import io.verbflux.contract.Footprint;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.Variant;
import io.verbflux.core.ConnectionLostException;
import io.verbflux.core.Feature;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.core.internal.eventloop.BlockingWork;
import io.verbflux.core.internal.runtime.Engine;
import io.verbflux.core.internal.verbs.cm.RuntimeContext;
import java.lang.reflect.Field;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Function;
import java.util.logging.LogRecord;
import java.util.logging.Logger;
import java.util.logging.StreamHandler;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Isolated;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** A runtime's threads go on where they can. Where they cannot, nothing is left waiting for them. */
@Isolated("it breaks the log")
@ExpectedWarnings({"OutOfMemoryError: for the test", "a task failed on", "throwIfFatal", "onErrorDropped"})
class RuntimeFailureTest {
    private static final String SMALL_HEAP = "-Xmx32m";

    @ContractTest(Coverage.ONCE)
    void aLogThatThrowsEndsNoThread(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        StreamHandler broken = new StreamHandler() {
            @Override
            public synchronized void publish(LogRecord entry) {
                throw new OutOfMemoryError("in the log");
            }
        };
        Logger root = Logger.getLogger("");
        root.addHandler(broken);
        try {
            RuntimeContext context = contextOf(bed.serverRuntime());
            for (Executor thread : List.of(context.control(), context.loops().get(0))) {
                thread.execute(() -> {
                    throw new IllegalStateException("a task's own failure");
                });
            }

            assertCarriesMessages(pair.client(), pair.server());
            bed.connect(pair.bound());
        } finally {
            root.removeHandler(broken);
        }
    }

    @ContractTest(Coverage.ONCE)
    void aSubscriberThatRunsOutOfMemoryAffectsNoOther(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        CompletableFuture<RdmaConnection> made = new CompletableFuture<>();
        bed.client(pair.bound())
                .connect()
                .doOnNext(connection -> {
                    connection.onDispose().doOnSuccess(none -> runOutOfMemory()).subscribe();
                    made.complete(connection);
                    runOutOfMemory();
                })
                .subscribe(null, failure -> runOutOfMemory());

        Await.completion(Await.result(made).disposeGracefully());
        assertCarriesMessages(pair.client(), pair.server());
    }

    @ContractTest
    void allFailsWhenALoopCannotFinishItsOwnWork(Testbed bed) {
        assertAllFails(bed, context -> context.loops().get(0));
    }

    @ContractTest
    void allFailsWhenTheControlThreadCannotFinishItsOwnWork(Testbed bed) {
        assertAllFails(bed, RuntimeContext::control);
    }

    @ContractTest(Coverage.ONCE)
    void allFailsWhenALookupOrADestructionCannotFinish(Testbed bed) {
        Executor workers = BlockingWork.newExecutor("test-worker", 1);
        assertAllFails(bed, context -> task -> context.control().execute(() -> workers.execute(task)));
    }

    private static void assertAllFails(Testbed bed, Function<RuntimeContext, Executor> thread) {
        RdmaRuntime runtime = bed.runtime(options -> options.loops(2));
        Testbed.Pair pair = bed.pair(server -> server.runOn(runtime), client -> client);
        Mono<Void> endpointsEnd = Features.has(Feature.DATAGRAMS)
                ? Datagrams.bind(bed, Datagrams.on(runtime)).onDispose()
                : Mono.empty();
        BoundServer silent = bed.bind(bed.echoServer().admit(request -> Mono.never()));
        List<CompletableFuture<?>> calls = List.of(
                pair.server().receive(int64()).then().toFuture(),
                pair.server().send(Flux.never(), int64()).toFuture(),
                pair.client().receive(int64()).then().toFuture(),
                bed.client(silent).runOn(runtime).connect().toFuture());

        thread.apply(contextOf(runtime)).execute(RuntimeFailureTest::runOutOfMemory);

        calls.forEach(Await::failure);
        assertThat(Await.failure(calls.get(0))).hasMessageContaining("OutOfMemoryError");
        Await.completion(endpointsEnd);
        assertFails(pair.bound().disposeGracefully(), ConnectionLostException.class, "OutOfMemoryError");
        assertFails(bed.echoServer().runOn(runtime).bind(), IllegalStateException.class, "OutOfMemoryError");
    }

    @ContractTest(Coverage.ONCE)
    void aServerWhoseHeapStaysFullEndsAndTellsItsClients(Testbed bed) {
        ChildJvm child = startWith(bed, SMALL_HEAP, Hoarder.class);

        assertClientsLoseTheirConnections(bed, child);

        assertThat(child.awaitSuccess()).contains("OutOfMemoryError", "a new shared runtime works");
    }

    @ContractTest(Coverage.ONCE)
    void clientsAreToldEvenIfFreeingTheReserveMakesNoRoom(Testbed bed) {
        assertClientsLoseTheirConnections(bed, startWith(bed, SMALL_HEAP, HoarderOfTheReserve.class));
    }

    private static void assertClientsLoseTheirConnections(Testbed bed, ChildJvm child) {
        int port = Integer.parseInt(child.awaitLine("port "));
        RdmaConnection idle = bed.connect(bed.client(port));
        Mono<Boolean> outlivesFill =
                idle.onDispose().thenReturn(false).timeout(Await.LIMIT.dividedBy(2), Mono.just(true));

        // What another thread held during a fill leaves room later. A server that has some must still take clients.
        int fills = 0;
        do {
            RdmaConnection sender = bed.connect(bed.client(port));
            sender.trySend(1L, int64());
            assertFails(sender.receive(int64()), ConnectionLostException.class);
        } while (++fills < 3 && outlivesFill.block());

        assertFails(idle.receive(int64()), ConnectionLostException.class);
    }

    @ContractTest(Coverage.ONCE)
    void anIdleRuntimeOutlastsAFullHeap(Testbed bed) {
        assertThat(startWith(bed, SMALL_HEAP, Spike.class).awaitSuccess()).contains("all threads are alive");
    }

    /** One that failed to initialize on a full heap would be lost to the whole process. */
    @ContractTest(Coverage.ONCE)
    void theWatchdogsChecksInitializeNoClass(Testbed bed, @TempDir Path folder) {
        Path log = folder.resolve("classes");
        ChildJvm child = startWith(bed, "-Xlog:class+init:file=" + log + ":tid", Watched.class);
        String byWatchdog = "\\[" + child.awaitLine("watchdog ") + " *].*";
        child.awaitSuccess();

        assertThat(Footprint.lines(log).filter(line -> line.contains("Initializing") && !line.contains("(no method)")))
                .isNotEmpty()
                .noneMatch(line -> line.matches(byWatchdog));
    }

    @ContractTest(Coverage.ONCE)
    void connectionsComeAndGoWhileNoThreadCanBeStarted(Testbed bed) {
        ChildJvm child = startWith(bed, "-Xss512m", OutOfThreads.class);
        long limitBytes = (Long.parseLong(child.awaitLine("KiB in use ")) + 256 * 1024) * 1024;

        ChildJvm.run("prlimit", "--pid", Long.toString(child.pid()), "--as=" + limitBytes);

        assertThat(child.awaitSuccess()).contains("all is gone");
    }

    private static ChildJvm startWith(Testbed bed, String flag, Class<?> main) {
        return bed.own(ChildJvm.start(List.of(), List.of(ChildJvm.ADD_OPENS, flag), main));
    }

    private static RuntimeContext contextOf(RdmaRuntime runtime) {
        return Engine.of(runtime).loopAllocator().context();
    }

    private static void runOutOfMemory() {
        throw new OutOfMemoryError("for the test");
    }

    private static final class Heap {
        private static volatile Object[] hoard;

        /** Leaves no room for the smallest object. */
        static void fill() {
            for (int length = 1 << 18; length > 0; length /= 4) {
                try {
                    while (true) {
                        Object[] more = new Object[length];
                        more[0] = hoard;
                        hoard = more;
                    }
                } catch (OutOfMemoryError expected) {
                    // A smaller one may still fit.
                }
            }
        }

        static void free() {
            hoard = null;
        }
    }

    /** A message makes its handler fill the heap, which stays full until the server has ended. */
    static final class Hoarder {
        private static volatile boolean ended;

        public static void main(String[] arguments) throws InterruptedException {
            RdmaServer described = RdmaServer.create()
                    .host(Testbed.host())
                    .handle(peer -> peer.receive(int64())
                            .doOnNext(number -> Heap.fill())
                            .map(number -> new long[1000])
                            .then());
            BoundServer server = described.bindNow();
            server.onDispose().subscribe(null, null, () -> ended = true);
            Thread.sleep(1);
            System.out.println("port " + server.port());
            for (int waits = 0; !ended && waits < 20_000; waits++) {
                Thread.sleep(10);
            }
            Heap.free();
            described.bindNow();
            System.out.println("a new shared runtime works");
        }
    }

    /** As when another thread takes the reserve once it is free, or the collector leaves it where nothing is allocated. */
    static final class HoarderOfTheReserve {
        public static void main(String[] arguments) throws Exception {
            RdmaRuntime.shared();
            Field reserve = Class.forName("io.verbflux.core.internal.eventloop.HeapReserve")
                    .getDeclaredField("reserve");
            reserve.setAccessible(true);
            reserve.set(null, new byte[0]);
            Hoarder.main(arguments);
        }
    }

    static final class Spike {
        public static void main(String[] arguments) throws InterruptedException {
            Testbed bed = new Testbed(Variant.RC);
            BoundServer server = bed.bind(bed.echoServer());
            List<Thread> threads = Thread.getAllStackTraces().keySet().stream()
                    .filter(thread -> thread.getName().matches("verbflux-\\d+-.*"))
                    .toList();
            Thread.sleep(500);

            Heap.fill();
            Thread.sleep(1200); // longer than any of the threads sleeps
            Heap.free();

            bed.connect(server).disposeGracefully().block(LIMIT);
            assertThat(threads).hasSize(4).allMatch(Thread::isAlive);
            System.out.println("all threads are alive");
        }
    }

    /** Idles for a few checks, and prints the id that the kernel has for its watchdog. */
    static final class Watched {
        public static void main(String[] arguments) throws Exception {
            RdmaRuntime.shared();
            Thread.sleep(800);
            Footprint.threadIds("verbflux-1-watc").forEach(id -> System.out.println("watchdog " + id));
        }
    }

    /** Its parent leaves it too little address space for another thread's stack. */
    static final class OutOfThreads {
        public static void main(String[] arguments) {
            Testbed bed = new Testbed(Variant.RC);
            bed.pair();
            System.out.println("KiB in use " + Footprint.statusKib("VmSize"));
            Await.until(
                    "the limit is set",
                    () -> Footprint.lines(Path.of("/proc/self/limits"))
                            .anyMatch(line -> line.matches("Max address space +\\d+.*")));
            fillWithThreads();

            Testbed.Pair pair = bed.pair();
            assertCarriesMessages(pair.client(), pair.server());
            pair.bound().disposeGracefully().block(LIMIT);
            pair.client().onDispose().block(LIMIT);
            System.out.println("all is gone");
        }

        private static void fillWithThreads() {
            for (int count = 0; count < 100; count++) {
                try {
                    var unused = Await.onThread(() -> Await.pause(Duration.ofHours(1)));
                } catch (OutOfMemoryError expected) {
                    return;
                }
            }
            throw new AssertionError("threads can still be started");
        }
    }
}
