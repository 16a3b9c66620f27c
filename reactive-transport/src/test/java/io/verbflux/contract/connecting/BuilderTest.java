package io.verbflux.contract.connecting;

import static io.verbflux.contract.Await.LIMIT;
import static io.verbflux.contract.Failures.assertFails;
import static io.verbflux.contract.Messages.assertCarriesMessages;
import static io.verbflux.core.Codecs.utf8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatNullPointerException;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import io.verbflux.BoundServer;
import io.verbflux.RdmaClient;
import io.verbflux.RdmaConnection;
import io.verbflux.RdmaServer;
import io.verbflux.contract.Await;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.TestbedTest;
import io.verbflux.core.Negotiated;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.core.Transport;
import java.time.Duration;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.reactivestreams.Publisher;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.test.publisher.PublisherProbe;

class BuilderTest {
    static Stream<Arguments> badArguments() {
        RdmaServer server = RdmaServer.create();
        RdmaClient client = RdmaClient.create();
        return Stream.of(
                bad("server port", "-1", () -> server.port(-1)),
                bad("server port", "65536", () -> server.port(65536)),
                bad("server host", "host", () -> server.host("")),
                bad("server depth", "-3", () -> server.initiatorDepth(-3)),
                bad("server message limit", "-7", () -> server.maxMessageBytes(-7)),
                bad("server peer timeout", "peerTimeout", () -> server.peerTimeout(Duration.ZERO)),
                bad("connection limit", "-2", () -> server.maxConnections(-2)),
                bad("handshake limit", "maxHandshakes", () -> server.maxHandshakes(0)),
                bad("inbox name", "inbox", () -> server.inbox("")),
                bad("client port", "70000", () -> client.port(70000)),
                bad("client host", "host", () -> client.host("")),
                bad("client depth", "-1", () -> client.initiatorDepth(-1)),
                bad("client message limit", "-1", () -> client.maxMessageBytes(-1)),
                bad("client peer timeout", "peerTimeout", () -> client.peerTimeout(Duration.ofSeconds(-1))),
                bad("connect timeout", "connectTimeout", () -> client.connectTimeout(Duration.ZERO)),
                bad("loops", "0", () -> RdmaRuntime.builder().loops(0)),
                bad("pinned budget", "-5", () -> RdmaRuntime.builder().maxPinnedBytes(-5)),
                bad("buffered budget", "-6", () -> RdmaRuntime.builder().maxBufferedBytes(-6)));
    }

    private static Arguments bad(String what, String mention, Supplier<?> setter) {
        return arguments(Named.of(what, setter), mention);
    }

    @ParameterizedTest(name = "{0}: {1}")
    @MethodSource("badArguments")
    void aSetterRejectsABadArgumentAndNamesIt(Supplier<?> setter, String mention) {
        assertThatIllegalArgumentException().isThrownBy(setter::get).withMessageContaining(mention);
    }

    @Test
    void aSetterRejectsNull() {
        RdmaServer server = RdmaServer.create();
        RdmaClient client = RdmaClient.create();
        Stream.<Supplier<?>>of(
                        () -> server.host(null),
                        () -> server.runOn(null),
                        () -> server.peerTimeout(null),
                        () -> server.handle(null),
                        () -> server.inbox(null),
                        () -> server.admit(null),
                        () -> client.host(null),
                        () -> client.runOn(null),
                        () -> client.transport(null),
                        () -> client.token(null),
                        () -> client.localAddress(null),
                        () -> client.connectTimeout(null))
                .forEach(setter -> assertThatNullPointerException().isThrownBy(setter::get));
    }

    @ContractTest(Coverage.ONCE)
    void aSetterLeavesItsBuilderUnchanged(Testbed bed) {
        RdmaServer server = bed.echoServer().maxMessageBytes(5000);
        assertThat(server.maxMessageBytes(100)).isNotSameAs(server);
        assertThat(server.admit(request -> Mono.just(false))).isNotSameAs(server);
        RdmaClient client = bed.client(bed.bind(server)).initiatorDepth(4);
        assertThat(client.initiatorDepth(2)).isNotSameAs(client);

        Negotiated negotiated = bed.connect(client).negotiated();

        assertThat(negotiated.maxMessageBytes()).isEqualTo(5000);
        assertThat(negotiated.initiatorDepth()).isEqualTo(4);
    }

    @TestbedTest(Coverage.ONCE)
    void theDefaultsAreLocalhostRcDepthSixteenAndSixteenMebibytes(Testbed bed) {
        BoundServer server =
                bed.bind(RdmaServer.create().runOn(bed.serverRuntime()).inbox("any"));
        RdmaConnection connection =
                bed.connect(RdmaClient.create().runOn(bed.clientRuntime()).port(server.port()));

        assertThat(server.address().getAddress().isLoopbackAddress()).isTrue();
        assertThat(connection.negotiated().transport()).isEqualTo(Transport.RC);
        assertThat(connection.negotiated().initiatorDepth()).isEqualTo(16);
        assertThat(connection.negotiated().responderResources()).isEqualTo(16);
        assertThat(connection.negotiated().maxMessageBytes()).isEqualTo(16 << 20);
    }

    @ContractTest(Coverage.ONCE)
    void bindDoesNothingUntilSubscribedAndTakesAFreePortEachTime(Testbed bed) {
        Mono<BoundServer> bind = bed.echoServer().bind();
        Await.stays("nothing is created", () -> bed.serverRuntime().resources().isEmpty());

        BoundServer first = bed.own(bind.block(LIMIT));
        BoundServer second = bed.own(bind.block(LIMIT));

        assertThat(first.port()).isPositive().isNotEqualTo(second.port());
    }

    @ContractTest
    void connectDoesNothingUntilSubscribedAndConnectsAnewEachTime(Testbed bed) {
        Testbed.Acceptor acceptor = bed.accept(bed.server());
        Mono<RdmaConnection> connect = bed.client(acceptor.bound()).connect();
        Await.stays("nothing is created", () -> bed.clientRuntime().resources().isEmpty());

        RdmaConnection first = bed.own(connect.block(LIMIT));
        RdmaConnection second = bed.own(connect.block(LIMIT));

        assertThat(first.id()).isNotEqualTo(second.id());
        assertThat(acceptor.next().id()).isNotEqualTo(acceptor.next().id());
    }

    @ContractTest
    void theOperationsOfAConnectionDoNothingUntilSubscribed(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        PublisherProbe<String> source = PublisherProbe.of(Flux.just("never sent"));

        List<Publisher<?>> unsubscribed = List.of(
                pair.client().send(source.flux(), utf8()),
                pair.client().completeSending(),
                pair.client().disposeGracefully(),
                pair.bound().disposeGracefully(),
                pair.server().receive(utf8()));

        assertCarriesMessages(pair.client(), pair.server());
        assertThat(source.wasSubscribed())
                .as("subscribed through one of %s", unsubscribed)
                .isFalse();
    }

    @ContractTest(Coverage.ONCE)
    void aServerWithNeitherHandlerNorInboxFailsToBind(Testbed bed) {
        assertFails(Mono.defer(bed.server()::bind), IllegalStateException.class, "handle", "inbox");
    }
}
