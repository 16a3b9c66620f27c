package io.verbflux.perf.internal.operator.stat;

import io.verbflux.core.internal.counters.CountersFolder;
import io.verbflux.core.internal.counters.CountersReader;
import io.verbflux.core.internal.counters.ProcessIdentity;
import io.verbflux.core.internal.counters.Snapshot;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** Reads the counters of one process, or of all of this user's, again and again. */
public final class Observer {
    private final CountersFolder folder;
    private final OptionalLong pid;
    private final Consumer<IOException> onUnreadable;
    private Map<CountersFolder.Entry, Reading> last = Map.of();

    private record Reading(Snapshot snapshot, long readNs) {}

    private Observer(CountersFolder folder, OptionalLong pid, Consumer<IOException> onUnreadable) {
        this.folder = folder;
        this.pid = pid;
        this.onUnreadable = onUnreadable;
    }

    /** Takes the first reading. Without a {@code pid}, a bad file goes to {@code onUnreadable} and hides no other. */
    public static Observer start(OptionalLong pid, Consumer<IOException> onUnreadable) throws IOException {
        CountersFolder folder;
        try {
            folder = CountersFolder.open(CountersFolder.defaultParent());
        } catch (NoSuchFileException e) {
            throw new IOException(e.getFile() + " does not exist. Check -D" + CountersFolder.PARENT_PROPERTY, e);
        }
        Observer observer = new Observer(folder, pid, onUnreadable);
        observer.last = observer.read(failure -> {});
        if (pid.isPresent() && observer.last.isEmpty()) {
            throw new IOException(observer.whyMissing(pid.getAsLong()));
        }
        return observer;
    }

    /** Waits, and returns each runtime that is there now, with its rates since the last reading. */
    public List<RuntimeView> next(Duration interval) throws IOException, InterruptedException {
        TimeUnit.NANOSECONDS.sleep(interval.toNanos());
        Map<CountersFolder.Entry, Reading> current = read(onUnreadable);
        List<RuntimeView> views = new ArrayList<>();
        current.forEach((entry, now) -> {
            Reading before = last.getOrDefault(entry, now);
            views.add(RuntimeView.of(
                    entry.process().pid(),
                    entry.runtime(),
                    before.snapshot(),
                    now.snapshot(),
                    now.readNs() - before.readNs()));
        });
        last = current;
        return views;
    }

    private Map<CountersFolder.Entry, Reading> read(Consumer<IOException> onSkipped) throws IOException {
        Map<CountersFolder.Entry, Reading> readings = new LinkedHashMap<>();
        for (CountersFolder.Entry entry : folder.sweep()) {
            try {
                if (pid.isEmpty() || pid.getAsLong() == entry.process().pid()) {
                    readings.put(entry, new Reading(CountersReader.read(entry.file()), System.nanoTime()));
                }
            } catch (NoSuchFileException closed) {
                // The runtime has closed since the folder was listed.
            } catch (IOException e) {
                if (pid.isPresent()) {
                    throw e;
                }
                onSkipped.accept(e);
            }
        }
        return readings;
    }

    private String whyMissing(long wanted) throws IOException {
        ProcessIdentity process = ProcessIdentity.of(wanted).orElse(null);
        if (process == null) {
            return "no process " + wanted + " is running. 'verbflux stat' alone shows those that use verbflux";
        }
        long uid = process.uid();
        if (uid != ProcessIdentity.self().uid()) {
            return "process " + wanted + " belongs to another user, who alone can read its counters. Run: sudo -u '#"
                    + uid + "' verbflux stat " + wanted;
        }
        return "process " + wanted + " has no verbflux runtime with counters in " + folder.path()
                + ". If it has one, run this command in its container and with its -D"
                + CountersFolder.PARENT_PROPERTY + ", and see its log";
    }
}
