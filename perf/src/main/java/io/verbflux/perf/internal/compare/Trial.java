package io.verbflux.perf.internal.compare;

import io.verbflux.perf.internal.bench.Measurement;
import io.verbflux.perf.internal.bench.RuntimeSettings;
import io.verbflux.perf.internal.bench.Workload;
import java.time.Duration;

/** One run of one kind of work. The settings apply to verbflux only. */
public record Trial(Work work, int sizeBytes, long warmUpNs, long durationNs, RuntimeSettings settings) {
    Trial withWarmUp(Duration warmUp) {
        return new Trial(work, sizeBytes, warmUp.toNanos(), durationNs, settings);
    }

    Measurement measure(Workload workload) throws InterruptedException {
        return workload.measure(Duration.ofNanos(warmUpNs), Duration.ofNanos(durationNs));
    }
}
