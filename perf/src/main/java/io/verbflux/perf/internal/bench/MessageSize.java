package io.verbflux.perf.internal.bench;

import io.verbflux.perf.internal.command.Converters;
import io.verbflux.perf.internal.command.RuntimeCommand;
import picocli.CommandLine.Option;

/** The option {@code --size} of the benchmarks that send messages. */
final class MessageSize {
    @Option(
            names = "--size",
            paramLabel = "SIZE",
            converter = Converters.Size.class,
            description = "Bytes in a message, such as 64, 4k or 1MiB (default: 64).")
    long bytes = 64;

    int checked(RuntimeCommand command, int maxBytes) {
        command.requireRange("--size", bytes, 1, maxBytes);
        return (int) bytes;
    }
}
