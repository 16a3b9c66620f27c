package io.verbflux.perf;

import io.verbflux.perf.internal.cli.RootCommand;
import io.verbflux.perf.internal.process.Logs;

/** The {@code verbflux} command. It exits with 0 if all went well, 1 after a failure and 2 after a usage error. */
public final class Verbflux {
    private Verbflux() {}

    /** Runs one command and exits. */
    public static void main(String[] args) {
        Logs.configure();
        System.exit(RootCommand.commandLine().execute(args));
    }
}
