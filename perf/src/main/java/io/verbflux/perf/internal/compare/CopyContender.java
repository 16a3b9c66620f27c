package io.verbflux.perf.internal.compare;

import io.verbflux.perf.internal.bench.Measurement;
import org.agrona.BufferUtil;
import org.agrona.concurrent.UnsafeBuffer;

/** The limit for a transfer on one host: one thread that copies between two native buffers of its own. */
final class CopyContender implements Contender {
    @Override
    public Responder respond(Trial trial) {
        return new Responder("", () -> {});
    }

    @Override
    public Outcome drive(Trial trial, String address) throws InterruptedException {
        UnsafeBuffer source = new UnsafeBuffer(BufferUtil.allocateDirectAligned(trial.sizeBytes(), 4096));
        UnsafeBuffer target = new UnsafeBuffer(BufferUtil.allocateDirectAligned(trial.sizeBytes(), 4096));
        source.setMemory(0, source.capacity(), (byte) 'v');
        return new Outcome("memory", trial.measure(duration -> {
            long copies = 0;
            long startNs = System.nanoTime();
            long elapsedNs;
            do {
                target.putBytes(0, source, 0, source.capacity());
                copies++;
                elapsedNs = System.nanoTime() - startNs;
            } while (elapsedNs < duration.toNanos());
            return new Measurement(copies, elapsedNs, null);
        }));
    }
}
