package io.verbflux.contract.ending;

import static io.verbflux.contract.Await.LIMIT;
import static io.verbflux.contract.Failures.assertConnectFails;
import static io.verbflux.contract.Failures.assertFails;
import static io.verbflux.contract.Messages.assertCarriesMessages;
import static io.verbflux.contract.Messages.assertNumbers;
import static io.verbflux.contract.Messages.assertNumbersThenLoss;
import static io.verbflux.contract.Messages.endless;
import static io.verbflux.contract.Messages.fill;
import static io.verbflux.contract.Messages.padded;
import static io.verbflux.contract.Testbed.scaled;
import static io.verbflux.core.Codecs.int64;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.RdmaConnection;
import io.verbflux.contract.Await;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.Encoders;
import io.verbflux.contract.Flood;
import io.verbflux.contract.Messages;
import io.verbflux.contract.Testbed;
import io.verbflux.core.Codec;
import io.verbflux.core.ConnectFailedException.Reason;
import io.verbflux.core.ConnectionLostException;
import io.verbflux.core.Encoder;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import org.agrona.MutableDirectBuffer;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;
import reactor.core.scheduler.Schedulers;
import reactor.test.StepVerifier;

class GracefulEndTest {
    private static final Duration SHORT_TIMEOUT = Duration.ofMillis(scaled(1000, 2500));
    private static final Codec<Long> FRAMES = padded(Messages.FRAME_BYTES);
    private static final Codec<Long> WIDER_THAN_THE_WINDOW = padded(1 << 20);

    @ContractTest(Coverage.DEVICES)
    void deliversWhatWasTakenFromAPublisherAndCutsTheSendShort(Testbed bed) {
        Testbed.Pair pair = bed.narrowPair();
        Flood flood = Flood.of(pair.client(), FRAMES).stalled();
        long taken = flood.emitted();

        CompletableFuture<Void> ended =
                pair.client().disposeGracefully(Duration.ZERO).toFuture();

        assertThat(assertNumbersThenLoss(pair.server().receive(FRAMES))).isBetween(taken, flood.emitted());
        Await.result(ended);
        flood.assertCutShort();
        Await.completion(Mono.when(pair.client().onDispose(), pair.server().onDispose()));
        assertThat(pair.client().isDisposed()).isTrue();
    }

    @ContractTest
    void waitsForAValueThatAnotherThreadIsEncoding(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        CompletableFuture<Boolean> encoding = new CompletableFuture<>();
        CompletableFuture<Boolean> resume = new CompletableFuture<>();
        Encoder<Long> slow = new Encoder<>() {
            @Override
            public int maxLength(Long value) {
                return Long.BYTES;
            }

            @Override
            public int encode(Long value, MutableDirectBuffer out, int offset) {
                encoding.complete(true);
                Await.result(resume);
                return int64().encode(value, out, offset);
            }
        };
        CompletableFuture<Void> sender =
                Await.onThread(() -> assertThat(pair.client().trySend(0L, slow)).isTrue());
        Await.result(encoding);

        CompletableFuture<Void> closed = pair.client().disposeGracefully().toFuture();
        Await.stays("the end waits", () -> !closed.isDone());
        resume.complete(true);

        Await.result(sender);
        Await.result(closed);
        assertNumbers(pair.server().receive(int64()), 1);
    }

    @ContractTest
    void deliversEveryValueThatWasEncodedWhileItRacesWithThePublisher(Testbed bed) {
        Testbed.Acceptor acceptor = bed.accept(bed.server());
        Scheduler emitter = bed.own(Schedulers.newSingle("emitter", true));

        for (int round = 0; round < scaled(10, 2); round++) {
            RdmaConnection client = bed.connect(acceptor.bound());
            AtomicLong encoded = new AtomicLong();
            CompletableFuture<Long> received = Messages.inOrder(acceptor.next().receive(int64()))
                    .onErrorComplete(ConnectionLostException.class)
                    .count()
                    .toFuture();
            CompletableFuture<Void> sent = client.send(
                            endless().subscribeOn(emitter),
                            Encoders.observed(int64(), value -> encoded.incrementAndGet()))
                    .toFuture();
            Await.until("messages flow", () -> encoded.get() > 100);

            Await.completion(client.disposeGracefully(Duration.ZERO));

            assertThat(Await.failure(sent)).isInstanceOf(ConnectionLostException.class);
            assertThat(Await.result(received)).isEqualTo(encoded.get());
        }
    }

    @ContractTest
    void completesThoughThePeerHasNotReadYet(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        assertThat(pair.client().trySend(0L, int64())).isTrue();

        Await.completion(pair.client().disposeGracefully());
        Await.completion(pair.server().onDispose());

        assertNumbers(pair.server().receive(int64()), 1);
    }

    @ContractTest(Coverage.DEVICES)
    void discardsUnreadInputAndCutsThePeersSendShort(Testbed bed) {
        Testbed.Pair pair = bed.narrowPair();
        Flood flood = Flood.of(pair.server(), FRAMES).stalled();

        Await.completion(pair.client().disposeGracefully());

        flood.assertCutShort();
        assertThat(pair.client()
                        .receive(FRAMES)
                        .onErrorComplete(ConnectionLostException.class)
                        .count()
                        .block(LIMIT))
                .isZero();
        assertNumbers(pair.server().receive(FRAMES), 0);
    }

    @ContractTest(Coverage.DEVICES)
    void bothSidesMayEndAtOnceWithFullWindows(Testbed bed) {
        Testbed.Pair pair = bed.narrowPair();
        List<Flood> floods = List.of(Flood.of(pair.client(), FRAMES), Flood.of(pair.server(), FRAMES));
        Flood.awaitStall(floods);

        Await.completion(
                Mono.when(pair.client().disposeGracefully(), pair.server().disposeGracefully()));

        floods.forEach(Flood::assertCutShort);
    }

    @ContractTest
    void bothSidesMayEndAtOnceWhenIdle(Testbed bed) {
        Testbed.Acceptor acceptor = bed.accept(bed.server());

        for (int round = 0; round < scaled(30, 4); round++) {
            RdmaConnection client = bed.connect(acceptor.bound());
            Await.completion(Mono.when(acceptor.next().disposeGracefully(), client.disposeGracefully()));
        }
    }

    @ContractTest
    void failsAfterPeerTimeoutWhenThePeerStalls(Testbed bed) {
        Testbed.Pair pair =
                bed.pair(server -> server, client -> client.initiatorDepth(1).peerTimeout(SHORT_TIMEOUT));
        Await.until("the message is taken", () -> pair.client().trySend(0L, WIDER_THAN_THE_WINDOW));

        Duration waited =
                StepVerifier.create(pair.client().disposeGracefully()).verifyError(ConnectionLostException.class);

        assertThat(waited).isGreaterThan(SHORT_TIMEOUT.dividedBy(2));
        Await.completion(Mono.when(pair.client().onDispose(), pair.server().onDispose()));
        assertFails(pair.server().receive(WIDER_THAN_THE_WINDOW), ConnectionLostException.class);
    }

    @ContractTest(Coverage.ONCE)
    void outlastsPeerTimeoutWhileThePeerMakesProgress(Testbed bed) {
        Testbed.Pair pair =
                bed.pair(server -> server, client -> client.initiatorDepth(1).peerTimeout(SHORT_TIMEOUT));
        Codec<Long> codec = padded(128 << 10);
        Flood flood = Flood.of(pair.client(), codec);
        Await.completion(pair.server().receive(codec).take(16).then());
        long unread = flood.stalled().emitted() - 16;
        Duration step = SHORT_TIMEOUT.dividedBy(4);

        CompletableFuture<Void> ended =
                pair.client().disposeGracefully(Duration.ZERO).toFuture();
        for (int slowly = 0; slowly < Math.min(6, unread); slowly++) {
            Await.pause(step);
            StepVerifier.create(pair.server().receive(codec).take(1))
                    .expectNext(16L + slowly)
                    .verifyComplete();
        }

        assertFails(pair.server().receive(codec).then(), ConnectionLostException.class, "did not finish sending");
        Await.result(ended);
    }

    @ContractTest
    void cancellingItDisposes(Testbed bed) {
        Testbed.Pair pair =
                bed.pair(server -> server, client -> client.initiatorDepth(1).peerTimeout(Duration.ofHours(1)));
        Await.until("the message is taken", () -> pair.client().trySend(0L, WIDER_THAN_THE_WINDOW));
        CompletableFuture<Void> ended = pair.client().disposeGracefully().toFuture();
        Await.until("a closing connection refuses", () -> !pair.client().trySend(1L, int64()));
        Await.stays("it waits for the peer", () -> !ended.isDone());

        ended.cancel(false);

        Await.completion(Mono.when(pair.client().onDispose(), pair.server().onDispose()));
        assertFails(pair.server().receive(WIDER_THAN_THE_WINDOW), ConnectionLostException.class);
    }

    @ContractTest
    void mayBeCalledTwiceAndAfterTheEnd(Testbed bed) {
        Testbed.Pair pair = bed.pair();

        Await.completion(
                Mono.when(pair.client().disposeGracefully(), pair.client().disposeGracefully()));
        Await.completion(pair.client().disposeGracefully());
        Await.completion(pair.server().onDispose().then(pair.server().disposeGracefully()));
    }

    @ContractTest
    void completesAfterAnAbruptEndThatLostNothing(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        assertCarriesMessages(pair.client(), pair.server());

        pair.server().dispose();

        Await.completion(pair.client().onDispose().then(pair.client().disposeGracefully()));
    }

    @ContractTest
    void failsAfterAnEndThatLostMessagesOfWhichNoSendWasTold(Testbed bed) {
        Testbed.Pair pair = bed.narrowPair();
        Await.until("the message is taken", () -> pair.client().trySend(0L, WIDER_THAN_THE_WINDOW));

        pair.server().dispose();

        assertFails(pair.client().onDispose().then(pair.client().disposeGracefully()), ConnectionLostException.class);
    }

    @ContractTest
    void aServerEndsEachConnectionGracefully(Testbed bed) {
        Testbed.Acceptor acceptor = bed.accept(bed.server().initiatorDepth(1));
        Map<RdmaConnection, Long> owed = new HashMap<>();
        for (int peer = 0; peer < 3; peer++) {
            owed.put(bed.connect(acceptor.bound()), fill(acceptor.next(), FRAMES));
        }

        CompletableFuture<Void> ended = acceptor.bound().disposeGracefully().toFuture();

        owed.forEach((client, count) -> assertNumbers(client.receive(FRAMES), count));
        Await.result(ended);
        Await.completion(acceptor.bound().onDispose());
        assertConnectFails(bed.client(acceptor.bound()), Reason.NO_LISTENER);
    }

    @ContractTest
    void cancellingAServersGracefulEndDisposesIt(Testbed bed) {
        Testbed.Pair pair =
                bed.pair(server -> server.initiatorDepth(1).peerTimeout(Duration.ofHours(1)), client -> client);
        Await.until("the message is taken", () -> pair.server().trySend(0L, WIDER_THAN_THE_WINDOW));
        CompletableFuture<Void> ended = pair.bound().disposeGracefully().toFuture();
        Await.stays("it waits for the peer", () -> !ended.isDone());

        ended.cancel(false);

        Await.completion(Mono.when(pair.bound().onDispose(), pair.client().onDispose()));
    }
}
