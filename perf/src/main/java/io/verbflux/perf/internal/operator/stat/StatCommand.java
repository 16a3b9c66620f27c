package io.verbflux.perf.internal.operator.stat;

import io.verbflux.perf.internal.command.ToolCommand;
import io.verbflux.perf.internal.text.Text;
import java.io.IOException;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.List;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "stat",
        description = "Show a process's connections, what holds each back, and its resources.",
        footer = "%nExample:%n  verbflux stat 4242 --watch")
public final class StatCommand extends ToolCommand {
    /** Well above the 100 ms at which a process publishes. */
    private static final Duration MIN_INTERVAL = Duration.ofMillis(250);

    @Parameters(arity = "0..1", paramLabel = "PID", description = "The process (default: all of this user's).")
    @Nullable
    String pid;

    @Option(names = "--watch", description = "Repeat until interrupted, or until the process ends.")
    boolean watch;

    @Option(names = "--id", paramLabel = "N", description = "Only this connection or resource, and what is below it.")
    @Nullable
    String id;

    @Option(names = "--interval", paramLabel = "TIME", description = "What rates are taken over (default: 1s).")
    Duration interval = Duration.ofSeconds(1);

    private boolean skippedAny;

    @Override
    protected int run(PrintWriter out) throws IOException, InterruptedException {
        require(interval.compareTo(MIN_INTERVAL) >= 0, "--interval must be at least 250ms");
        OptionalLong process = number(pid, "a process id: write a number such as 4242");
        OptionalLong only = number(id, "an id: write a number such as 7");
        Observer observer = Observer.start(process, this::onUnreadable);
        boolean first = true;
        do {
            List<RuntimeView> views = observer.next(interval);
            if (only.isPresent()) {
                views = RuntimeView.select(views, only.getAsLong());
            }
            if (views.isEmpty() && (process.isPresent() || only.isPresent())) {
                if (!first) {
                    break;
                }
                throw new IOException(
                        only.isPresent()
                                ? "no connection or resource has the id " + id + ". Leave out --id to list them"
                                : "process " + pid + " has just closed its runtime");
            }
            if (!first && !json) {
                out.println();
            }
            StatOutput.print(views, out, json);
            first = false;
            // Each of the two hides its errors, and a closed pipe must end a watch.
        } while (watch && !out.checkError() && !System.out.checkError());
        return skippedAny ? ExitCode.SOFTWARE : ExitCode.OK;
    }

    private void onUnreadable(IOException failure) {
        skippedAny = true;
        spec.commandLine().getErr().println("verbflux: " + Text.describe(failure));
    }

    private OptionalLong number(@Nullable String text, String what) {
        if (text == null) {
            return OptionalLong.empty();
        }
        require(text.matches("[1-9]\\d{0,17}"), "'" + text + "' is not " + what);
        return OptionalLong.of(Long.parseLong(text));
    }
}
