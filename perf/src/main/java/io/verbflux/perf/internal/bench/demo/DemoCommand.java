package io.verbflux.perf.internal.bench.demo;

import io.verbflux.core.RdmaRuntime;
import io.verbflux.perf.internal.client.LocalServer;
import io.verbflux.perf.internal.client.ServiceClient;
import io.verbflux.perf.internal.command.RuntimeCommand;
import io.verbflux.perf.internal.process.RuntimeSettings;
import java.io.IOException;
import java.time.Duration;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "demo",
        description = "Watch a producer process follow the demand of a consumer process.",
        footer = {"%nIt uses an RDMA device if there is one.", "%nExample:%n  verbflux demo --provider embedded"})
public final class DemoCommand extends RuntimeCommand {
    private static final Duration MAX_DURATION = Duration.ofHours(1);

    @Option(names = "--seconds", paramLabel = "TIME", description = "How long it runs (default: 15s).")
    Duration duration = Duration.ofSeconds(15);

    @Override
    protected void run(RuntimeSettings settings) throws IOException, InterruptedException {
        if (duration.toMillis() < 1 || duration.compareTo(MAX_DURATION) > 0) {
            throw usageError("--seconds must be from 1ms to 60m: write 10, 10s or 500ms");
        }
        Display display =
                new Display(out(), spec.commandLine().getColorScheme().ansi().enabled());
        try (RdmaRuntime runtime = settings.build();
                LocalServer consumer = LocalServer.start(LocalServer.host(runtime, provider), settings.toOptions());
                ServiceClient client = new ServiceClient(runtime, consumer.address())) {
            new Demo(client, display).run(duration, consumer.pid());
        }
    }
}
