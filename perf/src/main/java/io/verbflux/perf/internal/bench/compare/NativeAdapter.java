package io.verbflux.perf.internal.bench.compare;

import io.verbflux.perf.internal.bench.workload.Measurement;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The C program {@code pingpong}: the embedded device without Java. For each run, it starts its own two processes. */
final class NativeAdapter implements Adapter {
    private static final Pattern COUNT = Pattern.compile("^(\\d+) round trips");
    private static final Pattern PERCENTILE = Pattern.compile("p[\\d.]+ (\\d+) ns");

    @Override
    public Responder respond(Trial trial) {
        return Responder.NONE;
    }

    @Override
    public Driver connect(Trial trial, String address) throws IOException {
        Path program = PeerFiles.find("pingpong").get(0);
        return new Driver("embedded", duration -> run(program, trial.sizeBytes(), duration), () -> {});
    }

    private static Measurement run(Path program, int sizeBytes, Duration duration) throws InterruptedException {
        String millis = Long.toString(Math.max(1, duration.toMillis()));
        Program.Result result =
                Program.run(List.of(program.toString(), "latency", Integer.toString(sizeBytes), millis), duration);
        Matcher count = COUNT.matcher(result.output());
        List<Long> timesNs = PERCENTILE
                .matcher(result.output())
                .results()
                .map(found -> Long.valueOf(found.group(1)))
                .toList();
        if (result.exitCode() != 0 || !count.find() || timesNs.size() != Measurement.Percentiles.RANKS.size()) {
            throw new IllegalStateException(program + " printed '" + result.output() + "': build it again");
        }
        return new Measurement(
                Long.parseLong(count.group(1)), duration.toNanos(), new Measurement.Percentiles(timesNs));
    }
}
