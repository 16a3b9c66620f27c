package io.verbflux.contract.runtime;

import static io.verbflux.contract.Messages.assertCarriesMessages;
import static io.verbflux.core.Codecs.int64;
import static org.assertj.core.api.Assertions.assertThat;

import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import io.verbflux.contract.Await;
import io.verbflux.contract.ChildJvm;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.ExpectedWarnings;
import io.verbflux.contract.LogCapture;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.Variant;
import io.verbflux.core.internal.eventloop.Loop;
import io.verbflux.core.internal.runtime.Engine;
import io.verbflux.metrics.RdmaMetrics;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import reactor.core.publisher.Mono;

/** What a callback does to its loop's thread. */
@ExpectedWarnings("has been blocked for")
class BlockedLoopTest {
    private static final Duration PAUSE = Duration.ofMillis(1500);

    @ContractTest(Coverage.ONCE)
    void aBlockedLoopIsLoggedWithItsStackAndCountedWhileItIsBlocked(Testbed bed) {
        // On a slow machine the first connection blocks its loop too, by loading classes.
        bed.pair();
        var runtime = bed.runtime(options -> options);
        MeterRegistry registry = new SimpleMeterRegistry();
        new RdmaMetrics(runtime).bindTo(registry);
        CompletableFuture<Void> release = new CompletableFuture<>();
        var server = bed.bind(bed.server().runOn(runtime).handle(peer -> joinInHandler(release)));

        try (LogCapture log = new LogCapture()) {
            bed.own(bed.client(server).connect().onErrorComplete().subscribe(bed::own));

            Await.until("it is logged", () -> stacksOfTheJoin(log).findAny().isPresent());
            double seconds = registry.get("verbflux.blocked").functionCounter().count();
            Await.until(
                    "the time grows",
                    () -> registry.get("verbflux.blocked").functionCounter().count() > seconds + 0.3);
            assertThat(registry.get("verbflux.loops.blocked").gauge().value()).isEqualTo(1);
            assertThat(log.hasWarningWith("-loop-0 has been blocked for")).isTrue();
            assertThat(stacksOfTheJoin(log)).hasSize(1);
        } finally {
            release.complete(null);
        }

        Await.until(
                "it is no longer blocked",
                () -> registry.get("verbflux.loops.blocked").gauge().value() == 0);
    }

    private static Mono<Void> joinInHandler(CompletableFuture<Void> release) {
        release.join();
        return Mono.never();
    }

    private static Stream<Throwable> stacksOfTheJoin(LogCapture log) {
        return log.causes().stream()
                .filter(cause -> Arrays.stream(cause.getStackTrace())
                        .anyMatch(frame -> frame.getMethodName().equals("joinInHandler")));
    }

    @ContractTest(Coverage.ONCE)
    void neitherSleepNorShortTasksNorAPauseOfTheProcessCountAsBlocking(Testbed bed) {
        ChildJvm child = bed.own(ChildJvm.start(Paused.class));
        child.awaitLine("ready");

        child.freeze();
        Await.pause(PAUSE);
        child.thaw();

        assertThat(child.awaitSuccess()).contains("blocked for 0 ns");
    }

    @ContractTest(Coverage.ONCE)
    void whatACallbackChangesAboutItsThreadReachesNoOtherConnection(Testbed bed) {
        Testbed.Pair careless = bed.pair();
        Testbed.Pair other = bed.pair();
        List<List<Object>> seen = new CopyOnWriteArrayList<>();
        CompletableFuture<Void> changed = new CompletableFuture<>();
        other.server().receive(int64()).take(2).subscribe(number -> seen.add(stateOfThread()));
        careless.server().receive(int64()).take(1).subscribe(number -> {
            changeThread();
            changed.complete(null);
        });

        other.client().trySend(1L, int64());
        Await.until("the first arrives", () -> seen.size() == 1);
        careless.client().trySend(1L, int64());
        Await.result(changed);
        other.client().trySend(2L, int64());

        Await.until("the second arrives", () -> seen.size() == 2);
        assertThat(seen.get(1)).isEqualTo(seen.get(0));
        assertCarriesMessages(careless.server(), careless.client());
    }

    @SuppressWarnings("ThreadPriorityCheck")
    private static void changeThread() {
        Thread thread = Thread.currentThread();
        thread.interrupt();
        thread.setName("renamed");
        thread.setPriority(Thread.MIN_PRIORITY);
        thread.setContextClassLoader(ClassLoader.getPlatformClassLoader());
        thread.setUncaughtExceptionHandler((failed, failure) -> {});
    }

    private static List<Object> stateOfThread() {
        Thread thread = Thread.currentThread();
        return List.of(
                thread,
                thread.isInterrupted(),
                thread.getName(),
                thread.getPriority(),
                thread.getContextClassLoader(),
                thread.getUncaughtExceptionHandler());
    }

    /** One of its loops sleeps, and the other is always in some short task. */
    static final class Paused {
        public static void main(String[] arguments) {
            Engine runtime = Engine.of(new Testbed(Variant.RC).runtime(options -> options.loops(2)));
            Await.pause(Duration.ofMillis(1));
            work(runtime.loopAllocator().context().loops().get(0));
            Await.pause(Duration.ofMillis(300));
            long beforeNs = runtime.counters().blockage().totalNs();
            long[] lastNs = {System.nanoTime()};
            System.out.println("ready");
            Await.until("it was paused", () -> {
                long gapNs = System.nanoTime() - lastNs[0];
                lastNs[0] += gapNs;
                return gapNs > TimeUnit.SECONDS.toNanos(1);
            });
            Await.pause(PAUSE);
            System.out.println("blocked for " + (runtime.counters().blockage().totalNs() - beforeNs) + " ns");
        }

        private static void work(Loop loop) {
            loop.execute(() -> {
                Await.pause(Duration.ofMillis(50));
                work(loop);
            });
        }
    }
}
