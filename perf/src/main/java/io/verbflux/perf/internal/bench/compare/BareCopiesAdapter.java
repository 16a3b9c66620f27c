package io.verbflux.perf.internal.bench.compare;

import io.verbflux.perf.internal.bench.workload.Measurement;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The C program {@code copies}: a message's copies through shared memory or a socket, and nothing else. */
final class BareCopiesAdapter implements Adapter {
    private static final Pattern COUNT = Pattern.compile("^(\\d+) messages in (\\d+) ns");

    /** Up to this size a message travels in a frame, and takes three copies. A longer one is pulled, and takes two. */
    private static final int MAX_FRAMED_BYTES = 4096;

    private final boolean isTcp;

    BareCopiesAdapter(boolean isTcp) {
        this.isTcp = isTcp;
    }

    @Override
    public Responder respond(Trial trial) {
        return Responder.NONE;
    }

    @Override
    public Driver connect(Trial trial, String address) throws IOException {
        Path program = PeerFiles.find("copies").get(0);
        return new Driver(isTcp ? "tcp" : "memory", duration -> run(program, trial, duration), () -> {});
    }

    private Measurement run(Path program, Trial trial, Duration duration) throws InterruptedException {
        List<String> command = new ArrayList<>(List.of(
                program.toString(),
                isTcp ? "tcp" : trial.sizeBytes() <= MAX_FRAMED_BYTES ? "framed" : "pulled",
                Integer.toString(trial.sizeBytes()),
                Long.toString(Math.max(1, duration.toMillis()))));
        if (trial.scans()) {
            command.add("scan");
        }
        Program.Result result = Program.run(command, duration);
        Matcher count = COUNT.matcher(result.output());
        if (result.exitCode() != 0 || !count.find()) {
            throw new IllegalStateException(program + " printed '" + result.output() + "': build it again");
        }
        return new Measurement(Long.parseLong(count.group(1)), Long.parseLong(count.group(2)), null);
    }
}
