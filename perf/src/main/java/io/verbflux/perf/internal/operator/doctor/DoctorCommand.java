package io.verbflux.perf.internal.operator.doctor;

import io.verbflux.core.Tls;
import io.verbflux.perf.internal.command.TlsOptions;
import io.verbflux.perf.internal.command.ToolCommand;
import io.verbflux.perf.internal.text.Address;
import java.io.IOException;
import java.io.PrintWriter;
import java.security.GeneralSecurityException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
        name = "doctor",
        description = "Check this host, try each device, and say how to fix what is wrong.",
        footer = {
            "%nRun it as the application's user, and with its limits. It exits with 1 if a check fails. Having no"
                    + " RDMA device is no failure.",
            "%nExample:%n  verbflux doctor localhost:7471"
        })
public final class DoctorCommand extends ToolCommand {
    @Parameters(arity = "0..1", paramLabel = "HOST:PORT", description = "A running 'verbflux serve' to try as well.")
    @Nullable
    Address address;

    @Mixin
    TlsOptions tlsOptions = new TlsOptions();

    @Override
    protected int run(PrintWriter out) throws IOException, GeneralSecurityException {
        require(address == null || address.port() != 0, "the port must be from 1 to " + Address.MAX_PORT + ", not 0");
        Tls tls = tlsOptions.toTls();
        require(tls == null || address != null, "TLS is for trying a server: give its HOST:PORT");
        Findings findings = Doctor.examine(address, tls);
        findings.print(out, json);
        return findings.hasFailure() ? ExitCode.SOFTWARE : ExitCode.OK;
    }
}
