package io.verbflux.core.internal.stream;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.core.Codecs;
import io.verbflux.core.internal.buffer.BufferBudget;
import io.verbflux.core.internal.buffer.BufferPool;
import io.verbflux.core.internal.counters.Stall;
import io.verbflux.core.internal.eventloop.Timers;
import io.verbflux.core.internal.protocol.FrameDescriptor;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.agrona.concurrent.UnsafeBuffer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A send on a thread of its own, which has filled frames of a ring. */
class RingPollingTest {
    private static final int PAYLOAD_BYTES = FrameDescriptor.BUFFER_BYTES - FrameDescriptor.HEADER_BYTES;

    private final ExecutorService thread = Executors.newSingleThreadExecutor();
    private final Timers timers = new Timers();
    private final Wire wire = new Wire();
    private final BufferBudget budget = new BufferBudget(256 << 20);
    private final OutboundMemory memory = new OutboundMemory(
            new BufferPool(PAYLOAD_BYTES, budget), null, budget.sending().newAccount(false, () -> {}), PAYLOAD_BYTES);
    private final SendStream stream = new SendStream(wire, wire, memory, PAYLOAD_BYTES, PAYLOAD_BYTES);
    private long requested;
    private long emitted;
    private long postedAtEnd;

    private final SendDemand send = stream.newSend(new io.verbflux.core.internal.stream.ValueSource() {
        @Override
        public void request(long count) {
            requested += count;
        }

        @Override
        public void onEnd(Throwable failure) {
            postedAtEnd = wire.messages;
        }
    });

    /** It only counts what is posted, and that completes at once. */
    private final class Wire extends ManualHost implements Framing {
        long messages;

        /** Of each frame's first message. */
        final List<Integer> firstLengths = new ArrayList<>();

        Wire() {
            super(FrameDescriptor.BUFFER_BYTES);
        }

        @Override
        public Timers.Timer newTimer(Runnable task) {
            return timers.newTimer(task);
        }

        @Override
        public boolean tryPost(OutboundBuffer outbound, boolean moreComes) {
            if (outbound.isInPlace()) {
                outbound.closeFrame(moreComes);
            } else if (outbound.appendedMessages() != outbound.framedMessages()) {
                var buffer = outbound.next();
                messages += buffer.messages;
                firstLengths.add(buffer.memory.getInt(0));
                outbound.consume(buffer.messages);
                memory.give(buffer);
            } else {
                return false;
            }
            return true;
        }

        @Override
        public UnsafeBuffer tryClaim(OutboundBuffer outbound, boolean isOwnTurn) {
            return claim();
        }

        @Override
        public boolean postClaimed(int payloadBytes, int frameMessages, boolean backlog) {
            messages += frameMessages;
            if (payloadBytes != 0) {
                firstLengths.add(claim().getInt(FrameDescriptor.HEADER_BYTES));
            }
            return payloadBytes != 0;
        }

        @Override
        public long coveredBytes() {
            return (long) StreamFraming.COVERED_FRAMES * PAYLOAD_BYTES;
        }

        @Override
        public boolean hasCredit() {
            return true;
        }

        @Override
        public long lastPosted() {
            return 0;
        }

        @Override
        public long completed() {
            return 0;
        }

        @Override
        public long sentMessages() {
            return messages;
        }

        @Override
        public long sentBytes() {
            return 0;
        }

        @Override
        public Stall stall(OutboundBuffer outbound) {
            return null;
        }

        @Override
        protected void onPost(byte[] frame) {
            throw new AssertionError("it is its own framing");
        }
    }

    @AfterEach
    void stop() {
        thread.shutdownNow();
    }

    /** As far as there is demand. */
    private void emit(int values, int length) {
        CompletableFuture.runAsync(
                        () -> {
                            for (int i = 0; i < values && emitted < requested; i++, emitted++) {
                                assertThat(send.offer(new byte[length], Codecs.bytes()))
                                        .isTrue();
                            }
                        },
                        thread)
                .join();
    }

    private void pump() {
        while (wire.woken.getAndSet(false)) {
            while (stream.step(true)) {
                stream.completeSends();
            }
        }
    }

    private void tick() {
        timers.skip(Long.MAX_VALUE / 4);
        assertThat(timers.runDue()).as("a timer runs").isTrue();
        pump();
    }

    private void stream() {
        send.open();
        send.requestFirst();
        emit(500, 64);
        pump();
        assertThat(wire.messages).isEqualTo(500);
    }

    /** Its thread still sees that the loop is watching, as it can without a fence. */
    private void emitUnreported() {
        memory.ring().setWatched(true);
        emit(1, 64);
        assertThat(wire.woken).isFalse();
    }

    @Test
    void theNextPumpFindsAMessageThatWasNotReported() {
        stream();
        emitUnreported();

        wire.wake();
        pump();

        assertThat(wire.messages).isEqualTo(501);
    }

    @Test
    void theSendCompletesBehindSuchAMessage() {
        stream();
        emitUnreported();
        send.complete();

        stream.step(true);
        stream.completeSends();
        pump();

        assertThat(postedAtEnd).isEqualTo(501);
    }

    @Test
    void aValueThatIsEmittedOnTheLoopFollowsSuchAMessage() {
        stream();
        emitUnreported();

        wire.firstLengths.clear();
        send.offer(new byte[7], Codecs.bytes());
        pump();

        assertThat(wire.messages).isEqualTo(502);
        assertThat(wire.firstLengths).startsWith(64);
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 2})
    void withoutAPumpTheTimerFindsIt(int earlierTicks) {
        stream();
        for (int i = 0; i < earlierTicks; i++) {
            tick();
        }
        emitUnreported();

        tick();

        assertThat(wire.messages).isEqualTo(501);
    }

    @Test
    void theTimerRunsOnlyWhileFramesComeAndKeepsTheRingMeanwhile() {
        stream();
        for (int i = 0; i < 10; i++) {
            tick();
            emit(100, 64);
            pump();
        }
        tick();
        tick();
        stream.trim();
        stream.trim();
        assertThat(memory.ring()).isNotNull();

        tick();

        assertThat(timers.sleepMs()).isEqualTo(-1);
        stream.trim();
        assertThat(memory.ring()).isNull();
        assertThat(wire.messages).isEqualTo(1500);
    }

    /** A ring that overflows is copied to the heap, all of it. */
    @ParameterizedTest
    @ValueSource(ints = {8, 64, 200, 255})
    void aSendThatUsesItsOwnRoomTooStaysInItsRing(int length) {
        stream();
        stream.sends().markShared();

        emit(Integer.MAX_VALUE, length);

        assertThat(memory.heldBytes()).isGreaterThan((StreamFraming.COVERED_FRAMES + 4L) * PAYLOAD_BYTES);
        assertThat(memory.heldShareBytes()).isZero();
    }
}
