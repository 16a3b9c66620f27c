package io.verbflux.contract.ending;

import static io.verbflux.contract.Failures.assertFails;
import static io.verbflux.contract.Messages.assertCarriesMessages;
import static io.verbflux.contract.Messages.assertNumbersThenLoss;
import static io.verbflux.contract.Messages.numbers;
import static io.verbflux.contract.Messages.padded;
import static io.verbflux.contract.Testbed.scaled;
import static io.verbflux.core.Codecs.int64;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.BoundServer;
import io.verbflux.RdmaConnection;
import io.verbflux.contract.Await;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.Encoders;
import io.verbflux.contract.Flood;
import io.verbflux.contract.Messages;
import io.verbflux.contract.Testbed;
import io.verbflux.core.Codec;
import io.verbflux.core.ConnectionLostException;
import io.verbflux.core.Resource;
import io.verbflux.core.internal.runtime.Engine;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.test.StepVerifier;

class DisposeTest {
    @ContractTest(Coverage.DEVICES)
    void endsEverythingThatIsPendingOnBothSides(Testbed bed) {
        Testbed.Pair pair = bed.narrowPair();
        Flood flood = Flood.of(pair.client(), padded(Messages.FRAME_BYTES)).stalled();
        List<CompletableFuture<Void>> pending = List.of(
                pair.client().receive(int64()).then().toFuture(),
                pair.client().send(Flux.never(), int64()).toFuture(),
                pair.server().send(Flux.never(), int64()).toFuture());
        assertThat(pair.client().isDisposed()).isFalse();

        pair.client().dispose();

        flood.assertCutShort();
        pending.forEach(operation -> assertThat(Await.failure(operation)).isInstanceOf(ConnectionLostException.class));
        Await.completion(Mono.when(pair.client().onDispose(), pair.server().onDispose()));
        assertThat(List.of(pair.client(), pair.server())).allMatch(RdmaConnection::isDisposed);
    }

    @ContractTest
    void discardsUnreadInput(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        Await.completion(pair.server().send(numbers(5), int64()));

        pair.client().dispose();

        assertFails(pair.client().receive(int64()), ConnectionLostException.class);
        Await.until("the memory is free", () -> Engine.of(bed.clientRuntime()).bufferedBytes() == 0);
    }

    @ContractTest
    void disposingTwiceIsHarmlessAndLaterCallsFailClearly(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        RdmaConnection connection = pair.client();

        for (int round = 0; round < 2; round++) {
            connection.dispose();
            connection.dispose();
            pair.bound().dispose();
            Await.completion(Mono.when(connection.onDispose(), pair.bound().onDispose()));
        }

        assertFails(connection.send(numbers(1), int64()), ConnectionLostException.class);
        assertFails(connection.completeSending(), ConnectionLostException.class);
        assertThat(connection.remoteAddress().getPort()).isEqualTo(pair.bound().port());
        assertThat(pair.bound().isDisposed()).isTrue();
    }

    @ContractTest
    void cancellingOnDisposeLeavesTheConnectionAndServerAlone(Testbed bed) {
        Testbed.Pair pair = bed.pair();

        pair.client().onDispose().subscribe().dispose();
        pair.bound().onDispose().subscribe().dispose();

        assertCarriesMessages(pair.client(), pair.server());
        Await.completion(pair.client().disposeGracefully().then(pair.client().onDispose()));
    }

    @ContractTest
    void mayBeCalledFromOnNextAndNoMessageFollows(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        Await.completion(pair.client().send(numbers(50), int64()));

        StepVerifier.create(pair.server()
                        .receive(int64())
                        .doOnNext(number -> pair.server().dispose()))
                .expectNext(0L)
                .verifyError(ConnectionLostException.class);
    }

    @ContractTest
    void mayBeCalledFromAnEncoder(Testbed bed) {
        Testbed.Pair pair = bed.pair();

        Flood.of(
                        pair.client(),
                        Encoders.observed(int64(), value -> pair.client().dispose()))
                .assertCutShort();

        assertThat(assertNumbersThenLoss(pair.server().receive(int64()))).isLessThanOrEqualTo(1);
    }

    @ContractTest
    void mayBeCalledFromADecoderThatThenReadsItsInput(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        Codec<Long> codec = padded(Messages.FRAME_BYTES);
        CompletableFuture<Long> decoded = new CompletableFuture<>();
        CompletableFuture<Void> received = pair.server()
                .receive((in, offset, length) -> {
                    pair.server().dispose();
                    Await.pause(Await.QUIET);
                    return decoded.complete(codec.decode(in, offset, length));
                })
                .then()
                .toFuture();

        assertThat(pair.client().trySend(9L, codec)).isTrue();

        assertThat(Await.result(decoded)).isEqualTo(9);
        assertThat(Await.failure(received)).isInstanceOf(ConnectionLostException.class);
    }

    @ContractTest
    void mayBeCalledFromTheCallbacksOfConnectAndOnDispose(Testbed bed) {
        Testbed.Acceptor acceptor = bed.accept(bed.server());
        RdmaConnection other = bed.connect(acceptor.bound());

        Await.completion(bed.client(acceptor.bound())
                .connect()
                .doOnNext(RdmaConnection::dispose)
                .flatMap(connection -> connection.onDispose().doOnTerminate(() -> {
                    connection.dispose();
                    acceptor.bound().dispose();
                })));

        Await.completion(Mono.when(other.onDispose(), acceptor.bound().onDispose()));
    }

    @ContractTest
    void aHandlerMayDisposeItsOwnServer(Testbed bed) {
        AtomicReference<BoundServer> server = new AtomicReference<>();
        server.set(bed.bind(bed.server()
                .handle(peer -> peer.receive(int64())
                        .doOnNext(number -> server.get().dispose())
                        .onErrorComplete()
                        .then())));
        RdmaConnection connection = bed.connect(server.get());

        assertThat(connection.trySend(0L, int64())).isTrue();

        Await.completion(Mono.when(server.get().onDispose(), connection.onDispose()));
    }

    @ContractTest(Coverage.DEVICES)
    void mayBeCalledWhileOtherThreadsSend(Testbed bed) {
        Testbed.Acceptor acceptor = bed.accept(bed.server());
        Codec<Long> codec = padded(600);

        for (int round = 0; round < scaled(8, 2); round++) {
            RdmaConnection client = bed.connect(acceptor.bound());
            AtomicLong arrived = new AtomicLong();
            CompletableFuture<Void> received = acceptor.next()
                    .receive(codec)
                    .doOnNext(number -> arrived.incrementAndGet())
                    .then()
                    .toFuture();
            CompletableFuture<Void> ended = client.onDispose().toFuture();
            Runnable sender = () -> {
                for (long number = 0; number < 10_000_000 && !ended.isDone(); number++) {
                    if (!client.trySend(number, codec)) {
                        LockSupport.parkNanos(10_000);
                    }
                }
            };
            CompletableFuture<Void> senders = CompletableFuture.allOf(Await.onThread(sender), Await.onThread(sender));
            Flood flood = Flood.of(client, codec);
            Await.until("messages flow", () -> arrived.get() > 100);

            Await.result(CompletableFuture.allOf(Await.onThread(client::dispose), Await.onThread(client::dispose)));

            Await.result(senders);
            flood.assertCutShort();
            assertThat(Await.failure(received)).isInstanceOf(ConnectionLostException.class);
        }
    }

    @ContractTest(Coverage.DEVICES)
    void aServerDisposesEachConnectionAndFreesItsPort(Testbed bed) {
        BoundServer server = bed.bind(bed.server().handle(peer -> Mono.never()));
        List<RdmaConnection> clients = bed.connect(server, 3);

        server.dispose();
        Await.completion(server.onDispose());

        clients.forEach(client -> assertFails(client.receive(int64()), ConnectionLostException.class));
        RdmaConnection again = bed.connect(bed.bind(bed.echoServer().port(server.port())));
        assertCarriesMessages(again, again);
    }

    @ContractTest(Coverage.DEVICES)
    void connectionsThatComeAndGoLeaveNothingBehind(Testbed bed) {
        BoundServer server = bed.bind(bed.echoServer());

        for (int round = 0; round < scaled(40, 6); round++) {
            RdmaConnection connection = bed.connect(server);
            assertCarriesMessages(connection, connection);
            Await.completion(connection.disposeGracefully());
        }

        Await.untilAsserted(() -> assertThat(bed.serverRuntime().resources())
                .noneMatch(resource -> resource.kind() == Resource.Kind.QUEUE_PAIR));
    }
}
