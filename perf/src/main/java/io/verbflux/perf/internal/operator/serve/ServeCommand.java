package io.verbflux.perf.internal.operator.serve;

import io.verbflux.BoundServer;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.core.Tls;
import io.verbflux.perf.internal.client.LocalServer;
import io.verbflux.perf.internal.command.Converters;
import io.verbflux.perf.internal.command.RuntimeCommand;
import io.verbflux.perf.internal.command.TlsOptions;
import io.verbflux.perf.internal.process.ParentLink;
import io.verbflux.perf.internal.process.RuntimeSettings;
import io.verbflux.perf.internal.text.Address;
import java.io.IOException;
import java.security.GeneralSecurityException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "serve",
        description = "Serve every benchmark until interrupted.",
        footer = {
            "%nAnyone who can reach the address may run benchmarks against it.",
            "%nExample:%n  verbflux serve localhost:7471"
        })
public final class ServeCommand extends RuntimeCommand {
    @Parameters(
            arity = "0..1",
            paramLabel = "HOST:PORT",
            description = "Where to listen; port 0 takes a free one (default: ${DEFAULT-VALUE}).")
    Address address = new Address("localhost", 7471);

    @Option(names = "--host", paramLabel = "HOST", description = "Change only the host.")
    @Nullable
    String host;

    @Option(names = "--port", paramLabel = "PORT", description = "Change only the port.")
    int port = -1;

    @Option(
            names = "--max-region",
            paramLabel = "SIZE",
            converter = Converters.Size.class,
            description = "Memory that all clients together may read and write (default: 1G).")
    long maxRegionBytes = 1 << 30;

    @Mixin
    TlsOptions tlsOptions = new TlsOptions();

    @Option(names = "--require-client-certificate", description = "Refuse clients without a trusted certificate.")
    boolean requiresClientCertificate;

    @Option(names = "--child", hidden = true, description = "End when standard input does.")
    boolean child;

    @Override
    protected void run(RuntimeSettings settings) throws IOException, GeneralSecurityException {
        Address wanted = new Address(host == null ? address.host() : host, port < 0 ? address.port() : port);
        requireRange("--port", wanted.port(), 0, Address.MAX_PORT);
        Tls tls = tlsOptions.toTls();
        if ((tls != null || requiresClientCertificate) && !tlsOptions.hasKey()) {
            throw usageError("a server with TLS needs a key: add --key-store");
        }
        if (child) {
            ParentLink.follow(line -> {});
        }
        try (RdmaRuntime runtime = settings.build()) {
            BoundServer server = ServiceServer.bind(
                    runtime,
                    wanted,
                    maxRegionBytes,
                    tls != null && requiresClientCertificate ? tls.requireClientCertificate() : tls);
            out().println(LocalServer.LISTENING + new Address(wanted.host(), server.port()));
            out().flush();
            server.onDispose().block();
        }
        throw new IllegalStateException("the server has stopped listening");
    }
}
