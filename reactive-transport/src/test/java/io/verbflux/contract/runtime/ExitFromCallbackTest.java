package io.verbflux.contract.runtime;

import static io.verbflux.contract.Await.LIMIT;
import static io.verbflux.core.Codecs.int64;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.BoundServer;
import io.verbflux.RdmaConnection;
import io.verbflux.RdmaServer;
import io.verbflux.contract.Await;
import io.verbflux.contract.ChildJvm;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.Encoders;
import io.verbflux.contract.LogCapture;
import io.verbflux.contract.Messages;
import io.verbflux.contract.Regions;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.Variant;
import io.verbflux.core.Access;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.core.RemoteRegion;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** A loop that calls {@code System.exit} stays there while the shutdown hooks run, and they may wait for it. */
class ExitFromCallbackTest {
    private enum Place {
        HANDLER,
        MESSAGE,
        INBOX,
        ENCODER,
        READ,
        LOSS,
        CONNECTIONS_END,
        AFTER_ANOTHER_EXIT,
        SERVERS_END
    }

    @ContractTest(Coverage.ONCE)
    void aHookThatEndsEverythingReturnsAndIsToldWhatWasCut(Testbed bed) {
        String output = bed.own(ChildJvm.start(Program.class)).awaitExit(3);

        for (Place place : Place.values()) {
            String outcome = place == Place.SERVERS_END ? "ended gracefully" : "failed: .*called System.exit.*";
            assertThat(output)
                    .containsPattern(place + ": the server " + outcome)
                    .contains(place + ": the other client was told", place + ": closing did not time out");
        }
        assertThat(output).containsPattern("MESSAGE: the connection failed: .*called System.exit");
    }

    /** Has a runtime for each place. The first to exit starts the hook, and the others wait behind it. */
    static final class Program {
        public static void main(String[] arguments) throws IOException {
            Testbed bed = new Testbed(Variant.RC);
            List<Scene> scenes = new ArrayList<>();
            for (Place place : Place.values()) {
                scenes.add(new Scene(bed, place));
            }
            Runtime.getRuntime().addShutdownHook(new Thread(() -> scenes.forEach(Scene::end)));
            scenes.forEach(Scene::provoke);
            ChildJvm.awaitEndOfParent();
        }
    }

    private static final class Scene {
        private final CompletableFuture<Void> exiting = new CompletableFuture<>();
        private final List<RdmaConnection> peers = new CopyOnWriteArrayList<>();
        private final Testbed bed;
        private final Place place;
        private final RdmaRuntime runtime;
        private final BoundServer server;
        private final RdmaConnection client;
        private final RdmaConnection other;

        Scene(Testbed bed, Place place) {
            this.bed = bed;
            this.place = place;
            runtime = bed.runtime(options -> options);
            RdmaServer described = bed.server().runOn(runtime).inbox("in").handle(peer -> {
                peers.add(peer);
                return peers.size() > 2 ? Mono.fromRunnable(this::exit) : Mono.never();
            });
            server = bed.bind(described);
            client = bed.connect(server);
            other = bed.connect(server);
            Await.until("both reach the handler", () -> peers.size() == 2);
        }

        private void exit() {
            exiting.complete(null);
            System.exit(3);
        }

        void provoke() {
            RdmaConnection peer = peers.get(0);
            switch (place) {
                case HANDLER -> bed.client(server).connect().onErrorComplete().subscribe();
                case MESSAGE, AFTER_ANOTHER_EXIT -> {
                    if (place == Place.AFTER_ANOTHER_EXIT) {
                        peers.get(1).receive(int64()).subscribe(null, loss -> exit());
                    }
                    peer.receive(int64()).subscribe(number -> exit());
                    client.send(Messages.numbers(3), int64()).onErrorComplete().subscribe();
                }
                case INBOX -> {
                    server.receive("in", int64()).subscribe(envelope -> exit());
                    client.sendTo("in", Mono.just(1L), int64())
                            .onErrorComplete()
                            .subscribe();
                }
                case ENCODER ->
                    peer.send(Flux.just(0L, 1L).hide(), Encoders.observed(int64(), number -> {
                                if (number == 1) {
                                    exit();
                                }
                            }))
                            .onErrorComplete()
                            .subscribe();
                case READ -> {
                    RemoteRegion remote = Regions.grant(client, Regions.emptyOnClient(bed, 8), Access.READ)
                            .remote();
                    peer.read(remote, int64()).subscribe(number -> exit());
                }
                case LOSS -> {
                    peer.receive(int64()).subscribe(null, loss -> exit());
                    client.dispose();
                }
                case CONNECTIONS_END -> {
                    peer.onDispose().subscribe(null, null, this::exit);
                    client.dispose();
                }
                case SERVERS_END -> {
                    server.onDispose().subscribe(null, null, this::exit);
                    server.disposeGracefully().subscribe();
                }
            }
        }

        void end() {
            Await.result(exiting);
            say("the server " + outcome(server.disposeGracefully()));
            say("the connection " + outcome(peers.get(0).disposeGracefully()));
            server.stopAccepting().block(LIMIT);
            other.onDispose().block(LIMIT);
            say("the other client was told");
            try (LogCapture log = new LogCapture()) {
                runtime.close();
                say(log.hasWarningWith("has not stopped") ? "closing timed out" : "closing did not time out");
            }
        }

        private static String outcome(Mono<Void> end) {
            return end.thenReturn("ended gracefully")
                    .onErrorResume(failure -> Mono.just("failed: " + failure.getMessage()))
                    .block(LIMIT);
        }

        private void say(String what) {
            System.out.println(place + ": " + what);
        }
    }
}
