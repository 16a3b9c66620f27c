package io.verbflux.contract.ending;

import static io.verbflux.contract.Failures.assertFails;
import static io.verbflux.contract.Messages.assertCarriesMessages;
import static io.verbflux.contract.Messages.assertNumbers;
import static io.verbflux.contract.Messages.fill;
import static io.verbflux.contract.Messages.numbers;
import static io.verbflux.contract.Messages.padded;
import static io.verbflux.core.Codecs.int64;

import io.verbflux.BoundServer;
import io.verbflux.RdmaConnection;
import io.verbflux.contract.Await;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.Messages;
import io.verbflux.contract.Testbed;
import io.verbflux.core.Codec;
import java.util.concurrent.CompletableFuture;
import reactor.core.publisher.Mono;
import reactor.test.StepVerifier;

class HalfCloseTest {
    @ContractTest(Coverage.DEVICES)
    void completeSendingEndsOneDirectionAndLeavesTheOther(Testbed bed) {
        Testbed.Pair pair = bed.pair();

        Await.completion(
                pair.client().send(numbers(5), int64()).then(pair.client().completeSending()));

        assertNumbers(pair.server().receive(int64()), 5);
        assertCarriesMessages(pair.server(), pair.client());
    }

    @ContractTest
    void aHandlerAnswersAfterTheWholeRequest(Testbed bed) {
        BoundServer server = bed.bind(bed.server()
                .handle(peer -> peer.send(peer.receive(int64()).reduce(0L, Long::sum), int64())));
        RdmaConnection connection = bed.connect(server);

        StepVerifier.create(connection
                        .send(numbers(100), int64())
                        .then(connection.completeSending())
                        .thenMany(connection.receive(int64())))
                .expectNext(4950L)
                .verifyComplete();
    }

    @ContractTest
    void aSendAfterCompleteSendingIsTheCallersMistake(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        Await.completion(pair.client().completeSending());

        assertFails(pair.client().send(numbers(1), int64()), IllegalStateException.class, "completeSending");
        assertNumbers(pair.server().receive(int64()), 0);
    }

    @ContractTest
    void completeSendingTwiceIsHarmless(Testbed bed) {
        Testbed.Pair pair = bed.pair();

        Await.completion(
                Mono.when(pair.client().completeSending(), pair.client().completeSending()));
        Await.completion(pair.client().completeSending());

        assertNumbers(pair.server().receive(int64()), 0);
        assertCarriesMessages(pair.server(), pair.client());
    }

    @ContractTest
    void theEndFollowsEveryMessageThatWasTaken(Testbed bed) {
        Testbed.Pair pair = bed.narrowPair();
        Codec<Long> codec = padded(Messages.FRAME_BYTES);
        long taken = fill(pair.client(), codec);

        CompletableFuture<Void> completed = pair.client().completeSending().toFuture();

        assertNumbers(pair.server().receive(codec), taken);
        Await.result(completed);
    }

    @ContractTest
    void aStreamThatWasCompletedStaysCompleteAfterAnAbruptEnd(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        Await.completion(
                pair.client().send(numbers(5), int64()).then(pair.client().completeSending()));

        pair.client().dispose();
        Await.completion(pair.server().onDispose());

        assertNumbers(pair.server().receive(int64()), 5);
    }
}
