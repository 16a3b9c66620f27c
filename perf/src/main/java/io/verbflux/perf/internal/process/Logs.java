package io.verbflux.perf.internal.process;

import io.verbflux.perf.internal.text.Text;
import java.util.logging.Formatter;
import java.util.logging.Handler;
import java.util.logging.Level;
import java.util.logging.LogRecord;
import java.util.logging.Logger;

/** Sends the log to standard error, one line for each warning, unless the user has configured logging. */
public final class Logs {
    private Logs() {}

    /** Call this first in {@code main}. */
    public static void configure() {
        System.setProperty("reactor.logging.fallback", "JDK");
        if (System.getProperty("java.util.logging.config.file") != null) {
            return;
        }
        Logger root = Logger.getLogger("");
        root.setLevel(Level.WARNING);
        for (Handler handler : root.getHandlers()) {
            handler.setFormatter(new OneLine());
        }
    }

    private static final class OneLine extends Formatter {
        @Override
        public String format(LogRecord entry) {
            String cause = entry.getThrown() == null ? "" : ": " + Text.describe(entry.getThrown());
            return "verbflux: " + Text.oneLine(String.valueOf(formatMessage(entry))) + cause + System.lineSeparator();
        }
    }
}
