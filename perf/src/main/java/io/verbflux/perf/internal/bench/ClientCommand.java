package io.verbflux.perf.internal.bench;

import io.verbflux.core.RdmaRuntime;
import io.verbflux.core.Tls;
import io.verbflux.perf.internal.client.LocalServer;
import io.verbflux.perf.internal.client.ServiceClient;
import io.verbflux.perf.internal.command.TlsOptions;
import io.verbflux.perf.internal.process.RuntimeSettings;
import io.verbflux.perf.internal.text.Address;
import io.verbflux.perf.internal.text.Report;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** A benchmark that needs a server, and starts one unless it is given an address. */
abstract class ClientCommand extends TimedCommand {
    @Parameters(
            arity = "0..1",
            paramLabel = "HOST:PORT",
            description = "A running 'verbflux serve'. Without it, one is started as a second process.")
    @Nullable
    Address address;

    @Mixin
    TlsOptions tlsOptions = new TlsOptions();

    /** The part that runs once there is a server. */
    interface Benchmark {
        void run(ServiceClient client, Report report) throws Exception;
    }

    /** Checks the options. Nothing has been started yet. */
    abstract Benchmark prepare();

    /** What a server that is started for this benchmark needs. */
    List<String> serverOptions() {
        return List.of();
    }

    @Override
    protected final void measure(RuntimeSettings settings) throws Exception {
        Address given = address;
        if (given != null) {
            requireRange("the port", given.port(), 1, Address.MAX_PORT);
        }
        Benchmark benchmark = prepare();
        Tls tls = tlsOptions.toTls();
        try (RdmaRuntime runtime = settings.build()) {
            if (given != null) {
                runAgainst(benchmark, runtime, given, tls);
                return;
            }
            List<String> options = new ArrayList<>(settings.toOptions());
            options.addAll(serverOptions());
            options.addAll(tlsOptions.toServerOptions());
            try (LocalServer server =
                    LocalServer.start(LocalServer.host(runtime, provider), options, tlsOptions.environment())) {
                runAgainst(benchmark, runtime, server.address(), tls);
            }
        }
    }

    private void runAgainst(Benchmark benchmark, RdmaRuntime runtime, Address server, @Nullable Tls tls)
            throws Exception {
        try (ServiceClient client = new ServiceClient(runtime, server, tls)) {
            // These keep their place in the output, but are known only once connected.
            Report report =
                    new Report().both("mode", spec.name()).both("provider", "").both("wire", "");
            benchmark.run(client, report);
            report.both("provider", client.provider())
                    .both("wire", client.wire())
                    .print(out(), json);
        }
    }
}
