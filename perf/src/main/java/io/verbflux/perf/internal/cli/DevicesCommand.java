package io.verbflux.perf.internal.cli;

import io.verbflux.core.RdmaRuntime;
import io.verbflux.perf.internal.devices.DeviceList;
import java.io.PrintWriter;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;

@Command(
        name = "devices",
        description = "List the RDMA devices and the embedded one, with their addresses and features.",
        footer = "%nExample:%n  verbflux devices --json")
final class DevicesCommand extends ToolCommand {
    @Override
    int run(PrintWriter out) {
        try (RdmaRuntime runtime = RdmaRuntime.builder().loops(1).build()) {
            DeviceList.print(runtime.devices(), out, json);
        }
        return ExitCode.OK;
    }
}
