package io.verbflux.perf.internal.bench.compare;

import io.verbflux.perf.internal.bench.workload.Measurement;
import java.time.Duration;
import org.agrona.BufferUtil;
import org.agrona.concurrent.UnsafeBuffer;

/** The limit for a transfer on one host: one thread that copies between two native buffers of its own. */
final class CopyAdapter implements Adapter {
    @Override
    public Responder respond(Trial trial) {
        return Responder.NONE;
    }

    @Override
    public Driver connect(Trial trial, String address) {
        UnsafeBuffer source = new UnsafeBuffer(BufferUtil.allocateDirectAligned(trial.sizeBytes(), 4096));
        UnsafeBuffer target = new UnsafeBuffer(BufferUtil.allocateDirectAligned(trial.sizeBytes(), 4096));
        source.setMemory(0, source.capacity(), (byte) 'v');
        return new Driver("memory", duration -> copy(source, target, duration), () -> {});
    }

    private static Measurement copy(UnsafeBuffer source, UnsafeBuffer target, Duration duration) {
        long copies = 0;
        long startNs = System.nanoTime();
        long elapsedNs;
        do {
            target.putBytes(0, source, 0, source.capacity());
            copies++;
            elapsedNs = System.nanoTime() - startNs;
        } while (elapsedNs < duration.toNanos());
        return new Measurement(copies, elapsedNs, null);
    }
}
