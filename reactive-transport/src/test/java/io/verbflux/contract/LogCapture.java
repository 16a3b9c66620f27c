package io.verbflux.contract;

import java.util.List;
import java.util.Objects;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.logging.Handler;
import java.util.logging.Level;
import java.util.logging.LogRecord;
import java.util.logging.Logger;

/** Collects what the process logs while it is open. */
public final class LogCapture extends Handler implements AutoCloseable {
    private final Logger root = Logger.getLogger("");
    private final List<LogRecord> records = new CopyOnWriteArrayList<>();
    private final List<Handler> silenced = new CopyOnWriteArrayList<>();

    public LogCapture() {
        root.addHandler(this);
    }

    public List<String> messages() {
        return records.stream().map(LogRecord::getMessage).toList();
    }

    /** Also keeps the records from the console, for a test that causes hundreds. */
    public static LogCapture silencing() {
        List<Handler> others = List.of(Logger.getLogger("").getHandlers());
        LogCapture capture = new LogCapture();
        capture.silenced.addAll(others);
        others.forEach(capture.root::removeHandler);
        return capture;
    }

    /** What escaped from the tasks of the runtimes' threads. */
    public List<Throwable> failedTasks() {
        return records.stream()
                .filter(entry -> String.valueOf(entry.getMessage()).startsWith("a task failed"))
                .map(LogRecord::getThrown)
                .toList();
    }

    public List<Throwable> causes() {
        return records.stream()
                .map(LogRecord::getThrown)
                .filter(Objects::nonNull)
                .toList();
    }

    public boolean hasWarningWith(Throwable cause) {
        return records.stream()
                .anyMatch(entry ->
                        cause.equals(entry.getThrown()) && entry.getLevel().intValue() >= Level.WARNING.intValue());
    }

    public boolean hasWarningWith(String text) {
        return records.stream()
                .anyMatch(entry -> entry.getLevel().equals(Level.WARNING)
                        && entry.getMessage().contains(text));
    }

    @Override
    public void publish(LogRecord entry) {
        records.add(entry);
    }

    @Override
    public void flush() {}

    @Override
    public void close() {
        root.removeHandler(this);
        silenced.forEach(root::addHandler);
    }
}
