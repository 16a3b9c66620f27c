package io.verbflux.perf.internal.parts;

import io.verbflux.core.internal.jni.CompletionDescriptor;
import io.verbflux.core.internal.jni.TurnDescriptor;
import org.agrona.BufferUtil;
import org.agrona.concurrent.MessageHandler;
import org.agrona.concurrent.UnsafeBuffer;
import org.agrona.concurrent.ringbuffer.OneToOneRingBuffer;
import org.agrona.concurrent.ringbuffer.RecordDescriptor;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.OperationsPerInvocation;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.State;

/** Completions through a ring like a loop's. Agrona writes them here, where in a loop the polling core does. */
@State(Scope.Thread)
public class RingBenchmark {
    private final UnsafeBuffer memory = new UnsafeBuffer(
            BufferUtil.allocateDirectAligned(TurnDescriptor.RING_BYTES, 128).slice());
    private final OneToOneRingBuffer ring = new OneToOneRingBuffer(memory);
    private long written;
    private long lastRead;
    private final MessageHandler reader =
            (type, record, at, length) -> lastRead = record.getLong(at + CompletionDescriptor.ID_OFFSET);

    @Benchmark
    public long single() {
        return pass(1);
    }

    /** As many as one turn takes from a queue. */
    @Benchmark
    @OperationsPerInvocation(TurnDescriptor.POLL_BATCH)
    public long batch() {
        return pass(TurnDescriptor.POLL_BATCH);
    }

    private long pass(int count) {
        for (int i = 0; i < count; i++) {
            int at = ring.tryClaim(1, CompletionDescriptor.RECORD_BYTES - RecordDescriptor.HEADER_LENGTH);
            memory.putLong(at + CompletionDescriptor.ID_OFFSET, ++written);
            ring.commit(at);
        }
        while (lastRead != written) {
            ring.read(reader);
        }
        return lastRead;
    }
}
