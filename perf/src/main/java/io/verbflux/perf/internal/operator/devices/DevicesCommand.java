package io.verbflux.perf.internal.operator.devices;

import io.verbflux.core.RdmaRuntime;
import io.verbflux.perf.internal.command.ToolCommand;
import java.io.PrintWriter;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;

@Command(
        name = "devices",
        description = "List the RDMA devices and the embedded one, with their addresses and features.",
        footer = "%nExample:%n  verbflux devices --json")
public final class DevicesCommand extends ToolCommand {
    @Override
    protected int run(PrintWriter out) {
        try (RdmaRuntime runtime = RdmaRuntime.builder().loops(1).build()) {
            DeviceList.print(runtime.devices(), out, json);
        }
        return ExitCode.OK;
    }
}
