package io.verbflux.perf.internal.parts;

import io.verbflux.core.internal.jni.NativeLoop;
import io.verbflux.core.internal.jni.NativeVerbs;
import io.verbflux.core.internal.jni.TurnDescriptor;
import io.verbflux.core.internal.os.Errors;
import java.nio.ByteBuffer;
import org.agrona.BufferUtil;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/** A loop's calls into the polling core, with one completion queue of the embedded device and no work. */
@State(Scope.Thread)
public class TurnBenchmark {
    private final ByteBuffer area =
            BufferUtil.allocateDirectAligned(TurnDescriptor.AREA_BYTES, 128).slice();
    private long loop;
    private long cq;

    @Setup
    public void open() {
        long[] devices = new long[NativeVerbs.MAX_DEVICES];
        Errors.check(NativeVerbs.devices(NativeVerbs.PROVIDER_EMBEDDED, devices), "start the embedded device");
        cq = Errors.check(NativeVerbs.createCq(devices[0], TurnDescriptor.POLL_BATCH, 0), "create a completion queue");
        loop = Errors.check(NativeLoop.create(area), "create a polling loop");
        Errors.check(NativeLoop.watch(loop, cq), "poll a queue");
    }

    /** Also fails the benchmark if it timed a call that the core refuses. */
    @TearDown
    public void close() {
        Errors.check(Math.min(crossing(), emptyPoll()), "take a turn");
        NativeLoop.unwatch(loop, cq);
        NativeLoop.destroy(loop);
        NativeVerbs.destroyCq(cq);
    }

    /** Into C and back, with the check of the loop's handle. */
    @Benchmark
    public int crossing() {
        return NativeLoop.post(loop, 0, 0);
    }

    /** A whole turn that polls the queue once. */
    @Benchmark
    public int emptyPoll() {
        return NativeLoop.turn(loop, 0, 0, 0, 0);
    }
}
