package io.verbflux.contract.connecting;

import static io.verbflux.contract.Failures.assertConnectFails;
import static io.verbflux.contract.Messages.assertCarriesMessages;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.BoundServer;
import io.verbflux.RdmaClient;
import io.verbflux.RdmaConnection;
import io.verbflux.contract.Await;
import io.verbflux.contract.Clocks;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.ExpectedWarnings;
import io.verbflux.contract.Raw;
import io.verbflux.contract.Testbed;
import io.verbflux.core.ConnectFailedException.Reason;
import io.verbflux.core.RawOptions;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import reactor.core.publisher.Mono;

/** What clients that are not admitted yet can take from a server. */
@ExpectedWarnings({"maxBufferedBytes has room for", "at its maxHandshakes"})
class LimitsTest {
    private static final Duration NEVER = Duration.ofHours(1);

    @ContractTest(Coverage.DEVICES)
    void maxHandshakesRefusesUntilOneIsAdmittedOrLeaves(Testbed bed) {
        AtomicInteger asked = new AtomicInteger();
        CompletableFuture<Boolean> verdict = new CompletableFuture<>();
        BoundServer server = bed.bind(bed.echoServer()
                .maxHandshakes(2)
                .peerTimeout(NEVER)
                .admit(request -> request.token().length == 0
                        ? Mono.just(true)
                        : Mono.fromFuture(verdict, true).doOnSubscribe(subscription -> asked.incrementAndGet())));
        List<RdmaConnection> admitted = bed.connect(server, 3);
        RdmaClient slow = bed.client(server).token(Mono.just(new byte[1]));
        CompletableFuture<RdmaConnection> leaving = slow.connect().toFuture();
        CompletableFuture<RdmaConnection> staying = slow.connect().toFuture();
        Await.until("both wait", () -> asked.get() == 2);

        assertThat(assertConnectFails(bed.client(server), Reason.OVERLOADED))
                .hasMessageContainingAll("maxHandshakes of 2", "raise that.");
        admitted.forEach(connection -> assertCarriesMessages(connection, connection));

        leaving.cancel(false);
        Await.untilAsserted(() -> bed.connect(server));
        verdict.complete(true);
        bed.own(Await.result(staying));
    }

    @ContractTest(Coverage.ONCE)
    void admittedRawClientsAreNoHandshakes(Testbed bed) {
        RawOptions raw = RawOptions.create();
        Testbed.Acceptor acceptor = bed.accept(bed.server().raw(raw).maxHandshakes(1));

        for (int i = 0; i < 3; i++) {
            assertCarriesMessages(bed.connect(Raw.client(bed, acceptor.bound().port(), raw)), acceptor.next());
        }
    }

    @ContractTest
    void aClientThatIsNotAdmittedWithinPeerTimeoutLosesItsPlace(Testbed bed) {
        CompletableFuture<Void> asked = new CompletableFuture<>();
        CompletableFuture<Void> cancelled = new CompletableFuture<>();
        BoundServer server = bed.bind(bed.echoServer()
                .maxConnections(1)
                .peerTimeout(Clocks.TIMEOUT)
                .admit(request -> request.token().length == 0
                        ? Mono.just(true)
                        : Mono.<Boolean>never()
                                .doOnSubscribe(subscription -> asked.complete(null))
                                .doOnCancel(() -> cancelled.complete(null))));
        RdmaClient patient = bed.client(server).connectTimeout(NEVER).token(Mono.just(new byte[1]));

        CompletableFuture<Void> timePassed = Await.onThread(() -> {
            Await.result(asked);
            Clocks.advance(bed.serverRuntime(), Clocks.TIMEOUT.plusSeconds(2));
        });

        assertThat(assertConnectFails(patient, Reason.UNREACHABLE)).hasMessageContaining("before it was admitted");

        Await.result(timePassed);
        Await.result(cancelled);
        Await.untilAsserted(() -> bed.connect(server));
    }

    @ContractTest
    void aClientForWhichMaxBufferedBytesHasNoRoomIsRefused(Testbed bed) {
        // Up to half of the budget is for the streams' floors, of 8,448 bytes each.
        BoundServer server = bed.bind(bed.echoServer()
                .runOn(bed.runtime(options -> options.maxBufferedBytes(2 * 8448 * 32)))
                .inbox("a")
                .inbox("b")
                .inbox("c")
                .inbox("d")
                .inbox("e")
                .inbox("f")
                .inbox("g"));
        List<RdmaConnection> admitted = bed.connect(server, 4);

        assertThat(assertConnectFails(bed.client(server), Reason.OVERLOADED))
                .hasMessageContainingAll(
                        "maxBufferedBytes", "32 streams", "32 are open", "needs 8 more", "Raise it from 528 KiB");

        admitted.forEach(connection -> assertCarriesMessages(connection, connection));
        Await.completion(admitted.get(0).disposeGracefully());
        Await.untilAsserted(() -> bed.connect(server));
    }
}
