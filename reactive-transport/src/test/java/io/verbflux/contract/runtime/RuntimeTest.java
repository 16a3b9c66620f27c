package io.verbflux.contract.runtime;

import static io.verbflux.contract.Failures.assertFails;
import static io.verbflux.contract.Messages.assertCarriesMessages;
import static io.verbflux.contract.Messages.assertNumbers;
import static io.verbflux.contract.Messages.numbers;
import static io.verbflux.contract.Messages.padded;
import static io.verbflux.contract.Testbed.scaled;
import static io.verbflux.core.Codecs.int64;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.BoundServer;
import io.verbflux.RdmaClient;
import io.verbflux.RdmaConnection;
import io.verbflux.contract.Await;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.Flood;
import io.verbflux.contract.Messages;
import io.verbflux.contract.Resources;
import io.verbflux.contract.Testbed;
import io.verbflux.core.Codec;
import io.verbflux.core.ConnectionLostException;
import io.verbflux.core.Idle;
import io.verbflux.core.RdmaException;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.core.Resource;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.test.StepVerifier;

class RuntimeTest {
    @ContractTest(Coverage.DEVICES)
    void connectionsSpreadOverSeveralLoops(Testbed bed) {
        RdmaRuntime runtime = bed.runtime(options -> options.loops(3));
        Set<Thread> loops = ConcurrentHashMap.newKeySet();
        BoundServer server = bed.bind(bed.server()
                .runOn(runtime)
                .handle(peer -> peer.send(
                        peer.receive(int64()).doOnNext(number -> loops.add(Thread.currentThread())), int64())));
        RdmaClient client = bed.client(server).runOn(bed.runtime(options -> options.loops(2)));
        List<RdmaConnection> clients =
                Stream.generate(() -> bed.connect(client)).limit(6).toList();
        int count = scaled(5000, 300);

        CompletableFuture<Void> sent = Flux.fromIterable(clients)
                .flatMap(peer -> peer.send(numbers(count), int64()).then(peer.completeSending()))
                .then()
                .toFuture();

        clients.forEach(peer -> assertNumbers(peer.receive(int64()), count));
        Await.result(sent);
        assertThat(loops).hasSize(3);
    }

    @ContractTest
    void eachIdleModeWakesForMessagesWithBothEndsOnOneLoop(Testbed bed) {
        for (Idle idle : Idle.values()) {
            try (RdmaRuntime runtime = bed.runtime(options -> options.idle(idle))) {
                RdmaConnection connection = bed.connect(
                        bed.client(bed.bind(bed.echoServer().runOn(runtime))).runOn(runtime));

                // The pauses sweep across the moment at which a loop goes to sleep.
                for (int round = 0; round < scaled(50, 8); round++) {
                    LockSupport.parkNanos(1000L * round * round);
                    assertCarriesMessages(connection, connection);
                }
                Await.completion(connection.disposeGracefully());
            }
        }
    }

    @ContractTest(Coverage.DEVICES)
    void sleepingLoopsMissNoWakeUpInAPingPong(Testbed bed) {
        BoundServer server = bed.bind(bed.echoServer().runOn(bed.runtime(options -> options.idle(Idle.SLEEP))));
        RdmaConnection connection =
                bed.connect(bed.client(server).runOn(bed.runtime(options -> options.idle(Idle.SLEEP))));
        int rounds = scaled(2000, 100);
        assertThat(connection.trySend(0L, int64())).isTrue();

        assertNumbers(
                connection
                        .receive(int64())
                        .take(rounds)
                        .doOnNext(number -> assertThat(connection.trySend(number + 1, int64()))
                                .isTrue()),
                rounds);
    }

    @ContractTest(Coverage.DEVICES)
    void closingUnderLoadEndsEverythingOnBothSides(Testbed bed) {
        RdmaRuntime runtime = bed.runtime(options -> options.loops(2));
        Testbed.Acceptor acceptor = bed.accept(bed.server().runOn(runtime));
        Codec<Long> codec = padded(1000);
        List<Flood> floods = new ArrayList<>();
        List<CompletableFuture<Void>> receives = new ArrayList<>();
        for (int peer = 0; peer < 2; peer++) {
            for (RdmaConnection side : List.of(bed.connect(acceptor.bound()), acceptor.next())) {
                floods.add(Flood.of(side, codec));
                receives.add(Messages.inOrder(side.receive(codec)).then().toFuture());
            }
        }
        Await.until("all directions flow", () -> floods.stream().allMatch(flood -> flood.emitted() > 100));

        Await.result(Await.onThread(runtime::close));

        assertThat(runtime.resources()).isEmpty();
        floods.forEach(Flood::assertCutShort);
        receives.forEach(receive -> assertThat(Await.failure(receive)).isInstanceOf(ConnectionLostException.class));
        Await.completion(acceptor.bound().onDispose());
    }

    @ContractTest
    void closingFailsAConnectInProgress(Testbed bed) {
        AtomicBoolean asked = new AtomicBoolean();
        BoundServer server = bed.bind(bed.echoServer()
                .admit(request -> Mono.<Boolean>never().doOnSubscribe(subscription -> asked.set(true))));
        CompletableFuture<RdmaConnection> connect =
                bed.client(server).connectTimeout(Duration.ofHours(1)).connect().toFuture();
        Await.until("admit is asked", asked::get);

        bed.clientRuntime().close();

        assertThat(Await.failure(connect)).isInstanceOfAny(RdmaException.class, IllegalStateException.class);
    }

    @ContractTest
    void mayBeClosedFromItsOwnLoopWhoseThreadThenEnds(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        AtomicReference<Thread> loop = new AtomicReference<>();
        Await.completion(pair.server().send(numbers(1), int64()));

        StepVerifier.create(pair.client().receive(int64()).doOnNext(number -> {
                    loop.set(Thread.currentThread());
                    bed.clientRuntime().close();
                }))
                .expectNext(0L)
                .verifyError(ConnectionLostException.class);

        Await.until("the loop ends", () -> !loop.get().isAlive());
        Await.completion(pair.server().onDispose());
    }

    @ContractTest(Coverage.ONCE)
    void callsAfterClosingFailAndDoNotHang(Testbed bed) {
        Testbed.Pair pair = bed.pair();

        bed.clientRuntime().close();
        bed.clientRuntime().close();

        assertFails(bed.client(pair.bound()).connect(), IllegalStateException.class, "closed");
        assertFails(bed.echoServer().runOn(bed.clientRuntime()).bind(), IllegalStateException.class, "closed");
        assertFails(pair.client().send(numbers(1), int64()), ConnectionLostException.class);
        assertFails(pair.client().receive(int64()), ConnectionLostException.class);
        assertThat(pair.client().trySend(0L, int64())).isFalse();
        Await.completion(pair.client().onDispose());
    }

    @ContractTest(Coverage.ONCE)
    void connectionsShareTheProtectionDomainAndTheCompletionQueues(Testbed bed) {
        BoundServer server = bed.bind(bed.echoServer());
        bed.connect(server);
        int completionQueues = Resources.of(bed.serverRuntime(), Resource.Kind.COMPLETION_QUEUE)
                .size();

        bed.connect(server, 4);

        assertThat(Resources.of(bed.serverRuntime(), Resource.Kind.PROTECTION_DOMAIN))
                .hasSize(1);
        assertThat(Resources.of(bed.serverRuntime(), Resource.Kind.COMPLETION_QUEUE))
                .isNotEmpty()
                .hasSize(completionQueues);
    }
}
