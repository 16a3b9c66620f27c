package io.verbflux.perf.internal.bench.compare;

import io.verbflux.core.Idle;
import io.verbflux.core.Provider;
import io.verbflux.perf.internal.process.RuntimeSettings;
import java.time.Duration;
import java.util.List;
import java.util.Set;

/**
 * What to compare, and for how long.
 *
 * @param sizeBytes replaces each row's own size, unless it is 0
 * @param stateNs the cache line's round trip at which runs count, or 0 for that of most runs
 * @param threadIdle the idle mode where a user's thread or Soft-RoCE needs a core too
 */
public record Plan(
        List<Row> rows,
        Set<Implementation> peers,
        int sizeBytes,
        int rounds,
        Duration warmUp,
        Duration run,
        long stateNs,
        RuntimeSettings settings,
        Idle threadIdle) {
    /** Whether any chosen peer takes part in the row. */
    public boolean covers(Row row) {
        return !checks(row).isEmpty();
    }

    int sizeOf(Row row) {
        return sizeBytes == 0 ? row.sizeBytes : sizeBytes;
    }

    Duration runOf(Row row) {
        return run.multipliedBy(row.conditions.runFactor());
    }

    /** A target holds only at its row's own size. */
    List<Row.Check> checks(Row row) {
        return row.checks().stream()
                .filter(check -> peers.contains(check.peer()))
                .map(check -> sizeOf(row) == row.sizeBytes ? check : new Row.Check(check.peer(), check.metric()))
                .distinct()
                .toList();
    }

    Trial trial(Row row, Implementation implementation) {
        RuntimeSettings own = switch (implementation) {
            case VERBFLUX_THREAD, VERBFLUX_TRY_SEND ->
                new RuntimeSettings(settings.provider(), threadIdle, settings.loops());
            case VERBFLUX_TCP -> new RuntimeSettings(Provider.EMBEDDED, settings.idle(), settings.loops());
            case VERBFLUX_VERBS -> new RuntimeSettings(Provider.VERBS, threadIdle, settings.loops());
            default ->
                row.conditions.sleeps()
                        ? new RuntimeSettings(settings.provider(), Idle.ADAPTIVE, settings.loops())
                        : settings;
        };
        return new Trial(row.work, sizeOf(row), row.conditions, own);
    }
}
