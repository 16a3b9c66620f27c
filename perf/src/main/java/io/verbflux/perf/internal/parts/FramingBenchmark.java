package io.verbflux.perf.internal.parts;

import io.verbflux.core.internal.stream.MessageSink;
import io.verbflux.core.internal.stream.SendStream;
import io.verbflux.perf.internal.protocol.NumberedMessage;
import io.verbflux.perf.internal.protocol.SequenceCounter;
import org.agrona.DirectBuffer;
import org.jspecify.annotations.Nullable;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.OperationsPerInvocation;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/** Messages encoded, framed, checked and delivered, with their credits, but with no device and no Reactor. */
@State(Scope.Thread)
public class FramingBenchmark {
    private static final int STREAM_MESSAGES = 4096;

    private final SessionPair sessions = new SessionPair();
    private final SendStream stream = sessions.clientStream();
    private final SequenceCounter counter = new SequenceCounter();
    private final NumberedMessage small = new NumberedMessage(64);
    private final NumberedMessage large = new NumberedMessage(64 << 10);

    @Setup
    public void subscribe() {
        sessions.serverMessages().attach(new Sink());
        sessions.serverMessages().onDemand();
    }

    @TearDown
    public void check() {
        counter.requireAll(Math.max(small.number(), large.number()) + 1);
    }

    /** 64 bytes, in a frame of their own. */
    @Benchmark
    public void single() {
        pass(small, 1);
    }

    /** 64 bytes, in full frames. */
    @Benchmark
    @OperationsPerInvocation(STREAM_MESSAGES)
    public void stream() {
        pass(small, STREAM_MESSAGES);
    }

    /** 64 KiB, split and put together again. */
    @Benchmark
    public void fragmented() {
        pass(large, 1);
    }

    private void pass(NumberedMessage message, int count) {
        for (int i = 0; i < count; i++) {
            message.next();
            while (!stream.trySend(message, NumberedMessage.ENCODER)) {
                sessions.settle();
            }
        }
        sessions.settle();
    }

    private final class Sink implements MessageSink {
        @Override
        public @Nullable Throwable onMessage(Object origin, DirectBuffer in, int offset, int length) {
            counter.count(in, offset, length);
            return null;
        }

        @Override
        public boolean hasDemand() {
            return true;
        }

        @Override
        public void onEnd(@Nullable Throwable failure) {
            throw new IllegalStateException("the messages ended", failure);
        }

        @Override
        public boolean isActive() {
            return true;
        }
    }
}
