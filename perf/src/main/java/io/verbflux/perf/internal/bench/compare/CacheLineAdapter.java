package io.verbflux.perf.internal.bench.compare;

import io.verbflux.perf.internal.bench.workload.RoundTrips;
import java.io.IOException;
import java.nio.MappedByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import org.agrona.IoUtil;
import org.agrona.concurrent.UnsafeBuffer;

/**
 * The limit for a round trip on one host: two processes that take turns to raise one number in shared memory. The
 * driver makes it odd, and the responder even.
 */
final class CacheLineAdapter implements Adapter {
    private static final int PAGE_BYTES = 4096;

    @Override
    public Responder respond(Trial trial) throws IOException {
        Path file = Files.createTempFile(Path.of("/dev/shm"), "verbflux-line", "");
        Files.write(file, new byte[PAGE_BYTES]);
        MappedByteBuffer page = IoUtil.mapExistingFile(file.toFile(), "the cache line");
        UnsafeBuffer line = new UnsafeBuffer(page);
        SpinningThread thread = new SpinningThread("line-responder", () -> {
            long number = line.getLongVolatile(0);
            if ((number & 1) == 1) {
                line.putLongRelease(0, number + 1);
            } else {
                Thread.onSpinWait();
            }
        });
        return new Responder(file.toString(), () -> {
            thread.stop();
            IoUtil.unmap(page);
        });
    }

    @Override
    public Driver connect(Trial trial, String address) throws IOException {
        Path file = Path.of(address);
        MappedByteBuffer page = IoUtil.mapExistingFile(file.toFile(), "the cache line");
        Files.delete(file);
        UnsafeBuffer line = new UnsafeBuffer(page);
        RoundTrips roundTrips = new RoundTrips();
        return new Driver(
                "memory", duration -> roundTrips.time(duration, () -> roundTrip(line)), () -> IoUtil.unmap(page));
    }

    private static void roundTrip(UnsafeBuffer line) {
        long odd = line.getLong(0) + 1;
        line.putLongRelease(0, odd);
        while (line.getLongVolatile(0) == odd) {
            Thread.onSpinWait();
        }
    }
}
