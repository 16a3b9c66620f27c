package io.verbflux.contract.messaging;

import static io.verbflux.contract.Await.LIMIT;
import static io.verbflux.contract.Messages.assertCarriesMessages;
import static io.verbflux.contract.Messages.assertNumbers;
import static io.verbflux.contract.Messages.fill;
import static io.verbflux.contract.Messages.padded;
import static io.verbflux.contract.Testbed.scaled;
import static io.verbflux.core.Codecs.bytes;
import static io.verbflux.core.Codecs.int64;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.management.ThreadMXBean;
import io.verbflux.BoundServer;
import io.verbflux.RdmaConnection;
import io.verbflux.contract.Await;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.Encoders;
import io.verbflux.contract.Messages;
import io.verbflux.contract.Testbed;
import io.verbflux.core.Codec;
import io.verbflux.core.Encoder;
import io.verbflux.core.ResourceLimitException;
import java.lang.management.ManagementFactory;
import java.util.concurrent.locks.LockSupport;
import reactor.core.publisher.Mono;
import reactor.test.StepVerifier;

class TrySendTest {
    @ContractTest(Coverage.DEVICES)
    void refusesWhileThePeerStallsAndDeliversAllThatItTook(Testbed bed) {
        Testbed.Pair pair = bed.narrowPair();
        Codec<Long> codec = padded(Messages.FRAME_BYTES);

        long taken = fill(pair.client(), codec);

        assertNumbers(pair.server().receive(codec).take(taken), taken);
        Await.until("there is room again", () -> pair.client().trySend(-1L, codec));
        StepVerifier.create(pair.server().receive(codec).take(1))
                .expectNext(-1L)
                .verifyComplete();
    }

    @ContractTest
    void takesTheFirstMessageOfANewConnectionOnItsLoop(Testbed bed) {
        BoundServer server = bed.bind(bed.server()
                .handle(peer -> peer.trySend(0L, int64()) ? Mono.empty() : Mono.error(new AssertionError("refused"))));

        assertNumbers(bed.connect(server).receive(int64()), 1);
    }

    @ContractTest
    void takesAMessageLargerThanABuffer(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        Codec<Long> codec = padded(1 << 20);

        Await.until("the message is taken", () -> pair.client().trySend(0L, codec));

        assertNumbers(pair.server().receive(codec).take(1), 1);
    }

    @ContractTest
    void allocatesNothing(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        bed.own(pair.server().receive((in, offset, length) -> true).subscribe(null, error -> {}));
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        RdmaConnection connection = pair.client();
        Codec<Long> codec = int64();
        Long value = 42L;
        int count = scaled(50_000, 5000);

        // Early rounds load classes and grow queues. Whatever is allocated for each message shows in every round.
        long allocatedBytes = Long.MAX_VALUE;
        long deadlineNs = System.nanoTime() + LIMIT.toNanos();
        for (int round = 0; round < 10 && allocatedBytes > 0; round++) {
            long beforeBytes = threads.getCurrentThreadAllocatedBytes();
            int taken = 0;
            while (taken < count && System.nanoTime() - deadlineNs < 0) {
                if (connection.trySend(value, codec)) {
                    taken++;
                } else {
                    LockSupport.parkNanos(100_000);
                }
            }
            allocatedBytes = threads.getCurrentThreadAllocatedBytes() - beforeBytes;
            assertThat(taken).isEqualTo(count);
        }

        assertThat(allocatedBytes).isZero();
    }

    @ContractTest
    void returnsFalseOnceTheConnectionHasEnded(Testbed bed) {
        Testbed.Pair pair = bed.pair();

        pair.client().dispose();
        assertThat(pair.client().trySend(1L, int64())).isFalse();

        Await.completion(pair.server().onDispose());
        assertThat(pair.server().trySend(1L, int64())).isFalse();
    }

    @ContractTest
    void throwsAfterCompleteSending(Testbed bed) {
        RdmaConnection connection = bed.pair().client();
        Await.completion(connection.completeSending());

        assertThatIllegalStateException()
                .isThrownBy(() -> connection.trySend(1L, int64()))
                .withMessageContaining("completeSending");
    }

    @ContractTest
    void throwsForAnOversizeMessageAndKeepsTheConnection(Testbed bed) {
        Testbed.Pair pair = bed.pair(server -> server.maxMessageBytes(1000), client -> client);

        assertThatThrownBy(() -> pair.client().trySend(new byte[1001], bytes()))
                .isInstanceOf(ResourceLimitException.class)
                .hasMessageContainingAll("1001", "1000", "maxMessageBytes");
        assertCarriesMessages(pair.client(), pair.server());
    }

    @ContractTest
    void passesOnAnEncodersFailureAndSendsNothing(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        RuntimeException failure = new ArithmeticException("from the encoder");
        Encoder<Long> throwing = Encoders.observed(int64(), value -> {
            throw failure;
        });

        assertThatThrownBy(() -> pair.client().trySend(1L, throwing)).isSameAs(failure);
        assertCarriesMessages(pair.client(), pair.server());
    }
}
