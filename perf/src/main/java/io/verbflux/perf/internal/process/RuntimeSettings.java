package io.verbflux.perf.internal.process;

import io.verbflux.core.Idle;
import io.verbflux.core.Provider;
import io.verbflux.core.RdmaRuntime;
import java.util.List;

/** How each process of a benchmark builds its runtime. */
public record RuntimeSettings(Provider provider, Idle idle, int loops) {
    public RdmaRuntime build() {
        return RdmaRuntime.builder().provider(provider).idle(idle).loops(loops).build();
    }

    /** The same settings, as options for another process. */
    public List<String> toOptions() {
        return List.of("--provider=" + provider, "--idle=" + idle, "--loops=" + loops);
    }
}
