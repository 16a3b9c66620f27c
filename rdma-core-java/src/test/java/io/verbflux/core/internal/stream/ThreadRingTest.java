package io.verbflux.core.internal.stream;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbflux.core.Encoder;
import io.verbflux.core.internal.buffer.BufferBudget;
import io.verbflux.core.internal.buffer.BufferPool;
import io.verbflux.core.internal.counters.Stall;
import io.verbflux.core.internal.protocol.FrameDescriptor;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.agrona.MutableDirectBuffer;
import org.agrona.concurrent.UnsafeBuffer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A thread that has a ring of its own. The test's thread is the loop, and pumps only when it is called for. */
@Timeout(60)
class ThreadRingTest {
    private static final int SHORT = 40;
    private static final int PAYLOAD_BYTES = FrameDescriptor.BUFFER_BYTES - FrameDescriptor.HEADER_BYTES;

    private final ExecutorService owner = Executors.newSingleThreadExecutor();
    private final ExecutorService other = Executors.newSingleThreadExecutor();
    private final CompletableFuture<Void> resume = new CompletableFuture<>();
    private final Wire wire = new Wire();
    private final BufferBudget budget = new BufferBudget(64 << 20);
    private final SendStream stream =
            SendStream.unframed(wire, new BufferPool(PAYLOAD_BYTES, budget), budget, 2 * PAYLOAD_BYTES);

    private static final class Wire extends ManualHost {
        final List<Integer> numbers = new ArrayList<>();
        private long completed;
        private boolean awaitsCompletion;

        Wire() {
            super(2 * PAYLOAD_BYTES);
        }

        @Override
        public void execute(Runnable task) {
            throw new AssertionError("no send is running");
        }

        @Override
        protected void onPost(byte[] frame) {
            UnsafeBuffer buffer = new UnsafeBuffer(frame);
            assertThat(buffer.getInt(frame.length - Integer.BYTES)).isEqualTo(buffer.getInt(0));
            numbers.add(buffer.getInt(0));
        }

        @Override
        public long completed() {
            awaitsCompletion = true;
            return completed;
        }

        void complete() {
            if (completed != posted() && awaitsCompletion) {
                awaitsCompletion = false;
                wake();
            }
            completed = posted();
        }
    }

    /** Writes the number at both ends of the message, and runs {@code midway} in between. */
    private static Encoder<Integer> encoder(int length, Consumer<MutableDirectBuffer> midway) {
        return new Encoder<>() {
            @Override
            public int maxLength(Integer number) {
                return length;
            }

            @Override
            public int encode(Integer number, MutableDirectBuffer out, int offset) {
                out.putInt(offset, number);
                midway.accept(out);
                out.putInt(offset + length - Integer.BYTES, number);
                return length;
            }
        };
    }

    private static <T> T on(ExecutorService thread, Supplier<T> task) {
        return CompletableFuture.supplyAsync(task, thread).join();
    }

    private boolean write(int number) {
        return write(number, SHORT);
    }

    private boolean write(int number, int length) {
        return stream.write(number, encoder(length, out -> {}));
    }

    private void pump() {
        while (wire.woken.getAndSet(false)) {
            while (stream.step(true)) {
                stream.completeSends();
            }
        }
    }

    private void settle() {
        do {
            pump();
            wire.complete();
        } while (wire.woken.get());
    }

    private void seal() {
        stream.sends().seal(IllegalStateException::new);
    }

    /** Leaves the owner in the middle of a message in its own frame. */
    private CompletableFuture<Boolean> hold(int number) {
        CompletableFuture<MutableDirectBuffer> held = new CompletableFuture<>();
        Encoder<Integer> slow = encoder(SHORT, out -> {
            held.complete(out);
            resume.join();
        });
        CompletableFuture<Boolean> taken = CompletableFuture.supplyAsync(() -> stream.write(number, slow), owner);
        assertThat(held.join()).isInstanceOf(ThreadRing.Frame.class);
        return taken;
    }

    @BeforeEach
    void giveTheOwnerAFrame() {
        AtomicBoolean hasFrame = new AtomicBoolean();
        Encoder<Integer> noting = encoder(SHORT, out -> hasFrame.set(out instanceof OpenFrame));
        for (int i = 0; i < 200 && !hasFrame.get(); i++) {
            assertThat(on(owner, () -> stream.write(-1, noting))).isTrue();
        }
        assertThat(hasFrame).isTrue();
        settle();
        wire.numbers.clear();
    }

    @AfterEach
    void nothingStaysCounted() {
        resume.complete(null);
        owner.shutdown();
        other.shutdown();
        assertThat(stream.heldBytes()).isZero();
    }

    @Test
    void messagesOfTwoThreadsAndTheLoopKeepTheOrderOfEmission() {
        int[] lengths = {SHORT, SHORT, 8, 300, SHORT, PAYLOAD_BYTES + 1, SHORT};
        for (int i = 0; i < 600; i++) {
            int number = i;
            Supplier<Boolean> task = () -> write(number, lengths[number % lengths.length]);
            assertThat(i % 11 == 0 ? task.get() : on(i % 5 == 0 ? other : owner, task))
                    .isTrue();
            if (i % 13 == 0) {
                pump();
            }
            if (i % 37 == 0) {
                wire.complete();
            }
        }
        settle();

        assertThat(wire.numbers).isEqualTo(IntStream.range(0, 600).boxed().toList());
    }

    @Test
    void threadsThatRaceTheLoopAndItsTrimsLoseNothing() {
        int count = 20_000;
        CompletableFuture<Void> both = CompletableFuture.allOf(
                CompletableFuture.runAsync(() -> IntStream.range(0, count).forEach(i -> write(2 * i)), owner),
                CompletableFuture.runAsync(() -> IntStream.range(0, count).forEach(i -> write(2 * i + 1)), other));
        while (!both.isDone()) {
            settle();
            stream.trim();
        }
        both.join();
        settle();

        for (int parity : new int[] {0, 1}) {
            assertThat(wire.numbers.stream().filter(n -> n % 2 == parity).toList())
                    .isEqualTo(IntStream.range(0, count)
                            .mapToObj(i -> 2 * i + parity)
                            .toList());
        }
    }

    @Test
    void aHalfFilledFrameLeavesWhenTheOneInFlightCompletes() {
        on(owner, () -> write(1));
        pump();
        on(owner, () -> write(2));
        pump();
        assertThat(wire.numbers).containsExactly(1);

        wire.complete();
        pump();
        assertThat(wire.numbers).containsExactly(1, 2);
    }

    @Test
    void aSlowEncoderHoldsUpNobody() {
        on(owner, () -> write(1));
        CompletableFuture<Boolean> taken = hold(4);
        on(other, () -> write(2));
        write(3);
        settle();
        assertThat(wire.numbers).containsExactly(1, 2, 3);

        resume.complete(null);
        assertThat(taken.join()).isTrue();
        settle();
        assertThat(wire.numbers).containsExactly(1, 2, 3, 4);
    }

    @Test
    void aTrimInMidMessageLosesNothing() {
        on(owner, () -> write(1));
        CompletableFuture<Boolean> taken = hold(2);
        stream.trim();
        stream.trim();
        settle();
        assertThat(wire.numbers).containsExactly(1);

        resume.complete(null);
        assertThat(taken.join()).isTrue();
        on(owner, () -> write(3));
        settle();
        assertThat(wire.numbers).containsExactly(1, 2, 3);
    }

    @Test
    void aMessageFromATrimmedRingGoesBehindThoseOfTheNextRing() {
        CompletableFuture<Boolean> taken = hold(500);
        stream.trim();
        stream.trim();
        on(other, () -> IntStream.range(0, 500).allMatch(this::write));

        resume.complete(null);
        assertThat(taken.join()).isTrue();
        settle();

        assertThat(wire.numbers).isEqualTo(IntStream.rangeClosed(0, 500).boxed().toList());
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aSealWaitsForTheMessageThatWasBegun(boolean fails) {
        CompletableFuture<Boolean> taken = hold(1);
        seal();
        settle();
        assertThat(stream.isDelivered()).isFalse();

        if (fails) {
            resume.completeExceptionally(new ArithmeticException("broken"));
            assertThatThrownBy(taken::join).hasRootCauseMessage("broken");
        } else {
            resume.complete(null);
            assertThat(taken.join()).isTrue();
        }
        assertThat(wire.woken).isTrue();
        assertThat(on(owner, () -> write(2))).isFalse();
        settle();
        assertThat(stream.isDelivered()).isTrue();
        assertThat(wire.numbers).isEqualTo(fails ? List.of() : List.of(1));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aMessageThatComesAfterTheEndIsRefused(boolean abandoned) {
        CompletableFuture<Boolean> taken = hold(1);
        if (abandoned) {
            seal();
            stream.abandon(IllegalStateException::new, true);
        } else {
            stream.trim();
            stream.trim();
            seal();
        }
        assertThat(stream.isDelivered()).isTrue();

        resume.complete(null);
        assertThat(taken.join()).isFalse();
        settle();
        assertThat(wire.numbers).isEmpty();
        assertThat(stream.isDelivered()).isTrue();
    }

    @Test
    void anEncoderThatThrowsLosesOnlyItsOwnMessage() {
        on(owner, () -> write(1));
        CompletableFuture<Boolean> taken = hold(2);
        resume.completeExceptionally(new ArithmeticException("broken"));
        assertThatThrownBy(taken::join).hasRootCauseMessage("broken");
        on(owner, () -> write(3));
        settle();

        assertThat(wire.numbers).containsExactly(1, 3);
    }

    @Test
    void anEncoderThatSendsIsToldNotTo() {
        assertThatThrownBy(() -> on(owner, () -> stream.write(1, encoder(SHORT, out -> write(2)))))
                .hasRootCauseMessage("an encoder tried to send a message. Send before or after encoding.");
        on(owner, () -> write(3));
        settle();

        assertThat(wire.numbers).containsExactly(3);
    }

    @Test
    void takingTurnsWithAnotherThreadCostsNoRoom() {
        Encoder<Integer> plain = encoder(SHORT, out -> {});
        int taken = 0;
        while (taken < 4096 && on(taken % 2 == 0 ? owner : other, () -> stream.trySend(1, plain))) {
            taken++;
        }
        settle();

        assertThat(taken * (SHORT + Integer.BYTES)).isBetween(56 << 10, 72 << 10);
        assertThat(wire.numbers).hasSize(taken);
    }

    @Test
    void whatTheRingCannotHoldWaitsBehindItInOrder() {
        int count = 3 * ThreadRing.BYTES / SHORT;
        on(owner, () -> IntStream.range(0, count).allMatch(this::write));
        assertThat(stream.heldBytes()).isGreaterThan((long) count * SHORT);

        settle();

        assertThat(wire.numbers).isEqualTo(IntStream.range(0, count).boxed().toList());
    }

    @ParameterizedTest
    @ValueSource(ints = {SHORT, 1000, PAYLOAD_BYTES + 1})
    void trySendStopsAtItsHighWaterWhateverFollowsAShortMessage(int length) {
        long taken = on(
                owner,
                () -> IntStream.range(0, 4096)
                        .takeWhile(i -> stream.trySend(i, encoder(i == 0 ? SHORT : length, out -> {})))
                        .count());

        assertThat(taken * length).isBetween(44L << 10, 72L << 10);
        settle();
    }

    @ParameterizedTest
    @ValueSource(ints = {100 << 10, 256 << 10})
    void trySendGoesOnForAsLongAsThePeersWindowCoversWhatWaits(int coveredBytes) {
        BufferBudget own = new BufferBudget(64 << 20);
        OutboundMemory memory = new OutboundMemory(
                new BufferPool(PAYLOAD_BYTES, own), null, own.sending().newAccount(false, () -> {}), PAYLOAD_BYTES);
        SendStream covered = new SendStream(wire, new Stopped(coveredBytes), memory, PAYLOAD_BYTES, PAYLOAD_BYTES);
        Encoder<Integer> plain = encoder(SHORT, out -> {});

        long taken = on(
                owner,
                () -> IntStream.range(0, 100_000)
                        .takeWhile(i -> covered.trySend(i, plain))
                        .count());

        assertThat(taken * (SHORT + Integer.BYTES)).isBetween(coveredBytes * 9L / 10, coveredBytes * 11L / 10);
        covered.sends().seal(IllegalStateException::new);
        covered.abandon(IllegalStateException::new, true);
    }

    /** Posts nothing, though its peer's window is open. */
    private record Stopped(long coveredBytes) implements Framing {
        @Override
        public boolean tryPost(OutboundBuffer outbound, boolean moreComes) {
            return false;
        }

        @Override
        public boolean hasCredit() {
            return false;
        }

        @Override
        public long lastPosted() {
            return 0;
        }

        @Override
        public long sentMessages() {
            return 0;
        }

        @Override
        public long sentBytes() {
            return 0;
        }

        @Override
        public Stall stall(OutboundBuffer outbound) {
            return Stall.DEVICE;
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void theRingCountsAgainstTheBudgetUntilItIsUnusedOrTheStreamEnds(boolean ends) {
        assertThat(budget.reservedBytes()).isGreaterThan(ThreadRing.BYTES);

        if (ends) {
            seal();
            stream.abandon(IllegalStateException::new, true);
        } else {
            stream.trim();
            stream.trim();
        }

        assertThat(budget.reservedBytes()).isBetween(0L, 4L * PAYLOAD_BYTES);
    }

    @Test
    void aSmallBudgetHasNoRingAndLosesNothing() {
        BufferBudget small = new BufferBudget(4 << 20);
        SendStream plain = SendStream.unframed(wire, new BufferPool(PAYLOAD_BYTES, small), small, PAYLOAD_BYTES);

        on(owner, () -> IntStream.range(0, 1000).allMatch(i -> plain.write(i, encoder(SHORT, out -> {}))));

        assertThat(small.reservedBytes()).isEqualTo(plain.heldBytes());
        while (plain.step(true)) {
            wire.complete();
        }
        assertThat(wire.numbers).isEqualTo(IntStream.range(0, 1000).boxed().toList());
    }

    @Test
    void aSendThatCompletesBehindAFrameInFlightLeavesNoBacklog() {
        on(other, () -> write(1));
        pump();
        SendDemand send = stream.newSend(new io.verbflux.core.internal.stream.ValueSource() {
            @Override
            public void request(long count) {}

            @Override
            public void onEnd(Throwable failure) {}
        });
        on(other, () -> send.open() && send.offer(2, encoder(SHORT, out -> {})));
        send.complete();

        pump();

        assertThat(wire.numbers).containsExactly(1, 2);
        assertThat(stream.hasBacklog()).isFalse();
    }

    @Test
    void aRingThatTheHeapCannotHoldIsNotCounted() {
        BufferBudget own = new BufferBudget(64 << 20);
        OutboundMemory memory = new OutboundMemory(
                new BufferPool(PAYLOAD_BYTES, own), null, own.sending().newAccount(false, () -> {}), PAYLOAD_BYTES);

        memory.tryAddRing(() -> {
            assertThat(own.reservedBytes()).isEqualTo(ThreadRing.BYTES);
            throw new OutOfMemoryError("for the test");
        });

        assertThat(memory.ring()).isNull();
        assertThat(own.reservedBytes()).isZero();
    }
}
