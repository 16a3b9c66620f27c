package io.verbflux.perf.internal.bench;

import io.verbflux.perf.internal.command.RuntimeCommand;
import io.verbflux.perf.internal.process.RuntimeSettings;
import java.time.Duration;
import picocli.CommandLine.Option;

/** A benchmark: how long it runs, and how it prints. */
public abstract class TimedCommand extends RuntimeCommand {
    static final String TOO_SHORT = "--seconds must be at least 1ms: write 10, 10s or 500ms";

    @Option(
            names = "--seconds",
            paramLabel = "TIME",
            description = "Length of a timed run, such as 10, 10s or 500ms (default: 5s, unless noted below).")
    protected Duration duration = Duration.ofSeconds(5);

    @Option(names = "--warmup", paramLabel = "TIME", description = "Untimed work before it (default: 1s).")
    protected Duration warmUp = Duration.ofSeconds(1);

    @Option(names = "--json", description = "Print one JSON object.")
    protected boolean json;

    protected abstract void measure(RuntimeSettings settings) throws Exception;

    @Override
    protected final void run(RuntimeSettings settings) throws Exception {
        if (duration.toMillis() < 1) {
            throw usageError(TOO_SHORT);
        }
        measure(settings);
    }
}
