package io.verbflux.contract.messaging;

import static io.verbflux.contract.Await.LIMIT;
import static io.verbflux.contract.Messages.numbers;
import static io.verbflux.contract.Regions.MIB;
import static io.verbflux.contract.Testbed.scaled;
import static io.verbflux.core.Codecs.int64;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import io.verbflux.RdmaConnection;
import io.verbflux.contract.Await;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.Regions;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.TestbedTest;
import io.verbflux.core.Access;
import io.verbflux.core.Codec;
import io.verbflux.core.RemoteRegion;
import java.lang.management.BufferPoolMXBean;
import java.lang.management.ManagementFactory;
import java.util.Collections;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import org.agrona.DirectBuffer;
import org.agrona.MutableDirectBuffer;
import reactor.core.publisher.Flux;

/**
 * With a flyweight codec, the loops allocate nothing in the steady state. Early rounds load classes and fill pools,
 * and whatever is allocated for each message shows in every round, so the best round counts.
 */
class AllocationTest {
    private static final int ROUNDS = 8;
    private static final int SMALLEST_OBJECT_BYTES = 16;

    /** Each read is a subscription of its own, which takes a few objects. */
    private static final int BYTES_FOR_A_READ = 1024;

    @ContractTest
    void messagesOf8KiBAllocateNothing(Testbed bed) {
        assertMessagesAllocateNothing(bed.pair(), 8 << 10, scaled(5000, 300));
    }

    @ContractTest
    void messagesOf1MiBAllocateNothing(Testbed bed) {
        assertMessagesAllocateNothing(bed.pair(), MIB, scaled(100, 16));
    }

    @ContractTest(Coverage.ONCE)
    void messagesInFragmentsAllocateNothing(Testbed bed) {
        Testbed.Pair pair = bed.pair(server -> server.initiatorDepth(0), client -> client.initiatorDepth(0));
        assertMessagesAllocateNothing(pair, MIB, scaled(100, 16));
    }

    @TestbedTest(Coverage.ONCE)
    void messagesOf16MiBAllocateNothing(Testbed bed) {
        assertMessagesAllocateNothing(bed.pair(), 16 * MIB, 16);
    }

    @ContractTest(Coverage.ONCE)
    void aReadOf8KiBAllocatesNoBuffer(Testbed bed) {
        assertReadsAllocateNoBuffer(bed, 8 << 10, scaled(200, 20));
    }

    @ContractTest(Coverage.ONCE)
    void aReadOf1MiBAllocatesNoBuffer(Testbed bed) {
        assertReadsAllocateNoBuffer(bed, MIB, scaled(20, 4));
    }

    @TestbedTest(Coverage.ONCE)
    void aReadOf16MiBAllocatesNoBuffer(Testbed bed) {
        assertReadsAllocateNoBuffer(bed, 16 * MIB, 4);
    }

    private static void assertMessagesAllocateNothing(Testbed.Pair pair, int lengthBytes, int perRound) {
        Flyweight codec = new Flyweight(lengthBytes);
        Rounds rounds = new Rounds(pair, perRound, SMALLEST_OBJECT_BYTES);
        CompletableFuture<Void> received =
                pair.server().receive(codec).takeUntil(rounds).then().toFuture();

        CompletableFuture<Void> sent = pair.client()
                .send(Flux.fromIterable(Collections.nCopies((ROUNDS + 2) * perRound, codec)), codec)
                .toFuture();

        Await.result(received);
        sent.cancel(false);
        rounds.assertWithinLimit();
    }

    private static void assertReadsAllocateNoBuffer(Testbed bed, int lengthBytes, int perRound) {
        Testbed.Pair pair = bed.pair();
        RemoteRegion remote = Regions.offer(bed, pair, new byte[lengthBytes], Access.READ);
        Flyweight codec = new Flyweight(lengthBytes);
        Rounds rounds = new Rounds(pair, perRound, BYTES_FOR_A_READ);

        Await.completion(pair.client()
                .read(remote, codec)
                .repeat((long) ROUNDS * perRound)
                .takeUntil(rounds)
                .then());

        rounds.assertWithinLimit();
    }

    /** Is told of each value, and is true after the first round that is within the limit, or else after the last. */
    private static final class Rounds implements Predicate<Flyweight> {
        private final ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        private final BufferPoolMXBean direct = ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class).stream()
                .filter(pool -> pool.getName().equals("direct"))
                .findFirst()
                .orElseThrow();
        private final long[] loops;
        private final int perRound;
        private final long limitBytes;
        private long values;
        private long heapBytes;
        private long directBytes;
        private long leastBytes = Long.MAX_VALUE;

        Rounds(Testbed.Pair pair, int perRound, int limitBytesForEach) {
            this.loops = new long[] {loopOf(pair.client(), pair.server()), loopOf(pair.server(), pair.client())};
            this.perRound = perRound;
            this.limitBytes = (long) perRound * limitBytesForEach;
        }

        @Override
        public boolean test(Flyweight value) {
            if (values++ % perRound != 0) {
                return false;
            }
            long[] allocated = threads.getThreadAllocatedBytes(loops);
            long heapNow = allocated[0] + allocated[1];
            long directNow = direct.getMemoryUsed();
            if (values > 1) {
                leastBytes = Math.min(leastBytes, heapNow - heapBytes + Math.max(0, directNow - directBytes));
            }
            heapBytes = heapNow;
            directBytes = directNow;
            return leastBytes < limitBytes || values > (long) ROUNDS * perRound;
        }

        void assertWithinLimit() {
            assertThat(leastBytes)
                    .as("the bytes allocated on and off the heap for %d values", perRound)
                    .isLessThan(limitBytes);
        }

        private static long loopOf(RdmaConnection connection, RdmaConnection peer) {
            Await.completion(peer.send(numbers(1), int64()));
            return connection
                    .receive((in, offset, length) -> Thread.currentThread().getId())
                    .take(1)
                    .blockLast(LIMIT);
        }
    }

    /** A codec that is its own only value. */
    private record Flyweight(int lengthBytes) implements Codec<Flyweight> {
        @Override
        public int maxLength(Flyweight value) {
            return lengthBytes;
        }

        @Override
        public int encode(Flyweight value, MutableDirectBuffer out, int offset) {
            out.setMemory(offset, lengthBytes, (byte) 0);
            return lengthBytes;
        }

        @Override
        public Flyweight decode(DirectBuffer in, int offset, int length) {
            if (length != lengthBytes) {
                throw new IllegalStateException("expected " + lengthBytes + " bytes but got " + length);
            }
            return this;
        }
    }
}
