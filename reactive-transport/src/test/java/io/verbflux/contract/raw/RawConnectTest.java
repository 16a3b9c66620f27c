package io.verbflux.contract.raw;

import static io.verbflux.contract.Failures.assertConnectFails;
import static io.verbflux.contract.Failures.assertFails;
import static io.verbflux.contract.Messages.assertCarriesMessages;
import static io.verbflux.contract.Messages.assertNumbers;
import static io.verbflux.contract.Messages.numbers;
import static io.verbflux.contract.Messages.payload;
import static io.verbflux.core.Codecs.int64;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.verbflux.BoundServer;
import io.verbflux.RdmaClient;
import io.verbflux.RdmaConnection;
import io.verbflux.RdmaServer;
import io.verbflux.contract.Await;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.ExpectedWarnings;
import io.verbflux.contract.Raw;
import io.verbflux.contract.Testbed;
import io.verbflux.core.ConnectFailedException.Reason;
import io.verbflux.core.Negotiated;
import io.verbflux.core.RawOptions;
import io.verbflux.core.ResourceLimitException;
import io.verbflux.core.Transport;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Mono;
import reactor.test.StepVerifier;

@ExpectedWarnings({"at its maxConnections", "speaks verbflux"})
class RawConnectTest {
    private static final RawOptions RAW = RawOptions.create();

    @ContractTest(Coverage.DEVICES)
    void eachEndSeesTheOthersPrivateData(Testbed bed) {
        Testbed.Pair pair = Raw.pair(bed, RAW.privateData(payload(1, 196)), RAW.privateData(payload(2, 56)));

        assertThat(pair.client().peerPrivateData()).isEqualTo(payload(1, 196));
        assertThat(pair.server().peerPrivateData()).isEqualTo(payload(2, 56));
    }

    @ContractTest(Coverage.ONCE)
    void aFramedConnectionShowsNoPrivateData(Testbed bed) {
        assertThat(bed.pair().client().peerPrivateData()).isEmpty();
    }

    @ContractTest(Coverage.ONCE)
    void theDepthsAreTheConnectionManagersWithinTheDevicesLimits(Testbed bed) {
        Testbed.Pair pair = bed.pair(
                server -> server.raw(Raw.buffers(5, 300)).initiatorDepth(10_000),
                client -> client.raw(RAW).initiatorDepth(2));
        Negotiated server = pair.server().negotiated();
        Negotiated client = pair.client().negotiated();

        assertThat(client.initiatorDepth())
                .isEqualTo(server.responderResources())
                .isEqualTo(2);
        assertThat(server.initiatorDepth())
                .isEqualTo(client.responderResources())
                .isBetween(16, 254);
        assertThat(server.receiveWindow()).isEqualTo(5);
        assertThat(server.bufferBytes()).isEqualTo(server.maxMessageBytes()).isEqualTo(300);
        assertThat(server.provider()).isEqualTo(Testbed.provider());
        assertThat(server.transport()).isEqualTo(Transport.RC);
    }

    @ContractTest(Coverage.DEVICES)
    void admitDecidesOnThePrivateData(Testbed bed) {
        Testbed.Acceptor acceptor =
                bed.accept(bed.server().raw(RAW).admit(request -> Mono.just(request.token()[0] == 7)));
        int port = acceptor.bound().port();

        assertConnectFails(Raw.client(bed, port, RAW.privateData(new byte[] {8})), Reason.REFUSED);
        RdmaConnection client = bed.connect(Raw.client(bed, port, RAW.privateData(new byte[] {7})));

        assertCarriesMessages(client, acceptor.next());
        assertThat(acceptor.accepted()).isEmpty();
    }

    @ContractTest(Coverage.ONCE)
    void aClientIsNotAcceptedBeforeAdmitAnswers(Testbed bed) {
        CompletableFuture<Boolean> answer = new CompletableFuture<>();
        AtomicBoolean asked = new AtomicBoolean();
        Testbed.Acceptor acceptor = bed.accept(bed.server()
                .raw(RAW)
                .admit(request -> {
                    asked.set(true);
                    return Mono.fromFuture(answer);
                })
                .peerTimeout(Await.LIMIT));
        CompletableFuture<RdmaConnection> connecting =
                Raw.client(bed, acceptor.bound().port(), RAW).connect().toFuture();

        Await.until("admit is asked", asked::get);
        Await.stays(
                "nobody is connected",
                () -> !connecting.isDone() && acceptor.accepted().isEmpty());
        answer.complete(true);

        assertCarriesMessages(bed.own(Await.result(connecting)), acceptor.next());
    }

    @ContractTest(Coverage.ONCE)
    void anAdmitThatOutlastsThePeerTimeoutIsCancelledAndRefuses(Testbed bed) {
        AtomicBoolean cancelled = new AtomicBoolean();
        Testbed.Acceptor acceptor = bed.accept(bed.server()
                .raw(RAW)
                .peerTimeout(Duration.ofMillis(100))
                .admit(request -> Mono.<Boolean>never().doOnCancel(() -> cancelled.set(true))));

        assertConnectFails(Raw.client(bed, acceptor.bound().port(), RAW), Reason.REFUSED);

        Await.until("admit is cancelled", cancelled::get);
        assertThat(acceptor.accepted()).isEmpty();
    }

    @ContractTest(Coverage.DEVICES)
    void aHandlerThatCompletesAtOnceStillLetsTheClientConnect(Testbed bed) {
        BoundServer server = bed.bind(bed.server().raw(RAW).handle(peer -> Mono.empty()));

        for (int round = 0; round < Testbed.scaled(20, 2); round++) {
            StepVerifier.create(bed.connect(Raw.client(bed, server.port(), RAW)).receive(int64()))
                    .verifyComplete();
        }
    }

    @ContractTest(Coverage.ONCE)
    void aClosedConnectionCountsAgainstMaxConnectionsUntilItsMessagesAreTaken(Testbed bed) {
        Testbed.Acceptor acceptor = bed.accept(bed.server().raw(RAW).maxConnections(1));
        RdmaClient client = Raw.client(bed, acceptor.bound().port(), RAW);
        RdmaConnection first = bed.connect(client);
        RdmaConnection accepted = acceptor.next();
        Await.completion(first.send(numbers(2), int64()).then(first.disposeGracefully()));
        Await.completion(accepted.onDispose());

        assertThat(assertConnectFails(client, Reason.OVERLOADED)).hasMessageContaining("maxConnections of 1");
        assertNumbers(accepted.receive(int64()), 2);
        Await.untilAsserted(() -> bed.connect(client));
    }

    @ContractTest(Coverage.ONCE)
    void buffersOverTheBudgetFailTheConnect(Testbed bed) {
        int port = bed.bind(bed.echoServer().raw(RAW)).port();
        RdmaClient client = Raw.client(bed, port, Raw.buffers(4, 1 << 20))
                .runOn(bed.runtime(options -> options.maxBufferedBytes(4 << 20)));

        assertFails(client.connect(), ResourceLimitException.class, "maxBufferedBytes");
    }

    @ContractTest(Coverage.ONCE)
    void aRawEndAndAFramedEndRefuseEachOther(Testbed bed) {
        int framedPort = bed.bind(bed.echoServer()).port();
        int rawPort = bed.bind(bed.echoServer().raw(RAW)).port();

        assertThat(assertConnectFails(Raw.client(bed, framedPort, RAW), Reason.INCOMPATIBLE))
                .hasMessageContaining("raw(RawOptions)");
        assertThat(assertConnectFails(bed.client(rawPort), Reason.INCOMPATIBLE))
                .hasMessageContaining("raw(RawOptions)");
    }

    @ContractTest(Coverage.ONCE)
    void whatNeedsFramingFailsAloneAndNamesTheFix(Testbed bed) {
        Testbed.Pair pair = Raw.pair(bed, RAW);

        assertFails(pair.client().completeSending(), IllegalStateException.class, "disposeGracefully");
        assertFails(pair.client().sendTo("orders", numbers(1), int64()), IllegalArgumentException.class, "Use send");
        assertFails(
                Raw.client(bed, pair.bound().port(), RAW)
                        .token(Mono.just(new byte[1]))
                        .connect(),
                IllegalStateException.class,
                "privateData");
        assertCarriesMessages(pair.client(), pair.server());
    }

    @Test
    void buildersRefuseInboxesAndXrcInEitherOrder() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> RdmaServer.create().raw(RAW).inbox("orders"))
                .withMessageContainingAll("orders", "handle");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> RdmaServer.create().inbox("orders").raw(RAW));
        assertThatIllegalArgumentException()
                .isThrownBy(() -> RdmaClient.create().raw(RAW).transport(Transport.XRC))
                .withMessageContaining("Transport.RC");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> RdmaClient.create().transport(Transport.XRC).raw(RAW));
    }

    @Test
    void optionsOutOfRangeGiveTheValueAndTheLimit() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Raw.buffers(0, 64))
                .withMessageContainingAll("is 0", "16384");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Raw.buffers(1, -1))
                .withMessageContainingAll("is -1", "268435456");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Raw.buffers(4096, 1 << 20))
                .withMessageContainingAll("4294967296", "1073741824");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> RAW.privateData(new byte[197]))
                .withMessageContainingAll("197", "196");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> RdmaClient.create().raw(RAW.privateData(new byte[57])))
                .withMessageContainingAll("57", "56");
    }
}
