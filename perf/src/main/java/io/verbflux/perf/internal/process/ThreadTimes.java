package io.verbflux.perf.internal.process;

import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;

/** The CPU time of some threads of other processes, to the nanosecond. It reads as 0 on a kernel without schedstat. */
public final class ThreadTimes {
    private final List<Path> threads;

    private ThreadTimes(List<Path> threads) {
        this.threads = threads;
    }

    /** Takes the threads that exist now, and whose names contain {@code part}. */
    public static ThreadTimes of(String part, long... pids) throws IOException {
        return named(name -> name.contains(part), pids);
    }

    /** Takes the other threads. */
    public static ThreadTimes without(String part, long... pids) throws IOException {
        return named(name -> !name.contains(part), pids);
    }

    private static ThreadTimes named(Predicate<String> isWanted, long... pids) throws IOException {
        List<Path> threads = new ArrayList<>();
        for (long pid : pids) {
            try (DirectoryStream<Path> tasks = Files.newDirectoryStream(Path.of("/proc/" + pid + "/task"))) {
                for (Path task : tasks) {
                    if (isWanted.test(read(task.resolve("comm"), ""))) {
                        threads.add(task.resolve("schedstat"));
                    }
                }
            }
        }
        return new ThreadTimes(threads);
    }

    /** The time that they have run, and have waited for a core. A thread that has ended no longer counts. */
    public long busyNs() {
        return sumNs(true);
    }

    /** Only the time that they have run. */
    public long cpuNs() {
        return sumNs(false);
    }

    private long sumNs(boolean withWaits) {
        long sum = 0;
        for (Path thread : threads) {
            String[] fields = read(thread, "0 0").split(" ", 3);
            sum += Long.parseLong(fields[0]) + (withWaits ? Long.parseLong(fields[1]) : 0);
        }
        return sum;
    }

    private static String read(Path file, String ifGone) {
        try {
            return Files.readString(file);
        } catch (IOException gone) {
            return ifGone;
        }
    }
}
