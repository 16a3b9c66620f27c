package io.verbflux.perf.internal.command;

import io.verbflux.core.Idle;
import io.verbflux.core.Provider;
import io.verbflux.perf.internal.process.RuntimeSettings;
import java.io.PrintWriter;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

/** A command that runs verbflux: the runtime's options, and checks that fail as usage errors. */
@Command(sortOptions = false)
public abstract class RuntimeCommand implements Callable<Integer> {
    private static final int MAX_LOOPS = 256;

    /** The library's default limit, which the server keeps. */
    protected static final int MAX_MESSAGE_BYTES = 16 << 20;

    protected static final int MAX_PEERS = 100_000;

    @Spec
    @SuppressWarnings("NullAway.Init") // picocli sets it.
    protected CommandSpec spec;

    @Option(
            names = "--provider",
            paramLabel = "NAME",
            defaultValue = "${sys:verbflux.provider:-auto}",
            description = "auto (default), verbs or embedded.")
    protected Provider provider = Provider.AUTO;

    @Option(
            names = "--idle",
            paramLabel = "NAME",
            description = "What a loop does without work: adaptive, spin or sleep (default: ${DEFAULT-VALUE}).")
    protected Idle idle = Idle.ADAPTIVE;

    @Option(names = "--loops", paramLabel = "N", description = "Polling threads in each process (default: 1).")
    protected int loops = 1;

    protected abstract void run(RuntimeSettings settings) throws Exception;

    @Override
    public final Integer call() throws Exception {
        requireRange("--loops", loops, 1, MAX_LOOPS);
        run(new RuntimeSettings(provider, idle, loops));
        out().flush();
        return ExitCode.OK;
    }

    protected final PrintWriter out() {
        return spec.commandLine().getOut();
    }

    public final void requireRange(String option, long value, long min, long max) {
        if (value < min || value > max) {
            throw usageError(option + " must be from " + min + " to " + max + ", not " + value);
        }
    }

    protected final ParameterException usageError(String message) {
        return new ParameterException(spec.commandLine(), message);
    }
}
