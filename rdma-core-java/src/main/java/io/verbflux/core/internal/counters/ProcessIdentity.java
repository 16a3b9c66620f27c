package io.verbflux.core.internal.counters;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;

/** What tells a process from a later one with its number, and from one in another container. */
public record ProcessIdentity(long pid, long startTicks, long namespace) {
    /** Counted from the field after the command's name, in {@code /proc/PID/stat}. */
    private static final int START_FIELD = 19;

    public static ProcessIdentity self() throws IOException {
        return of(ProcessHandle.current().pid()).orElseThrow(() -> new IOException("/proc does not show this process"));
    }

    /** The process with that number, in this process's namespace, if it is running. */
    public static Optional<ProcessIdentity> of(long pid) throws IOException {
        Path folder = Path.of("/proc", Long.toString(pid));
        String stat;
        try {
            stat = Files.readString(folder.resolve("stat"), ISO_8859_1);
        } catch (IOException e) {
            if (Files.exists(folder)) {
                throw e;
            }
            return Optional.empty();
        }
        String[] fields = stat.substring(stat.lastIndexOf(')') + 2).split(" ", -1);
        if (fields[0].equals("Z")) {
            return Optional.empty();
        }
        long namespace = (Long) Files.getAttribute(Path.of("/proc/self/ns/pid"), "unix:ino");
        return Optional.of(new ProcessIdentity(pid, Long.parseLong(fields[START_FIELD]), namespace));
    }

    /** The user that it creates files as. */
    public long uid() throws IOException {
        for (String line : Files.readAllLines(Path.of("/proc", Long.toString(pid), "status"), ISO_8859_1)) {
            if (line.startsWith("Uid:")) {
                return Long.parseLong(line.split("\\s+", -1)[2]);
            }
        }
        throw new IOException("/proc does not show the user of process " + pid);
    }
}
