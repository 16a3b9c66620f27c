package io.verbflux.core.internal.verbs.cm;

import io.verbflux.core.RdmaException;
import io.verbflux.core.internal.eventloop.Tasks;
import java.lang.System.Logger.Level;
import java.time.ZoneId;
import java.util.concurrent.TimeUnit;

/** Logs the clients that a runtime turns away because its process has run out of something. The control thread calls. */
final class Shortages {
    private static final long WARNING_PERIOD_NS = TimeUnit.SECONDS.toNanos(10);

    private long nextWarningNs = System.nanoTime();
    private long sinceWarning;

    /** The JDK's logging opens its configuration and the time zones on first use, and fails for good if it cannot. */
    static void prepareLog() {
        if (Tasks.LOG.isLoggable(Level.WARNING)) {
            var unused = ZoneId.systemDefault().getRules();
        }
    }

    void log(String client, RdmaException shortage) {
        String text = "refused " + client + ": " + shortage.getMessage();
        long nowNs = System.nanoTime();
        if (nowNs - nextWarningNs < 0) {
            sinceWarning++;
            Tasks.LOG.log(Level.DEBUG, text);
            return;
        }
        Tasks.LOG.log(
                Level.WARNING,
                sinceWarning == 0 ? text : text + " " + sinceWarning + " more were refused since the last warning.");
        nextWarningNs = nowNs + WARNING_PERIOD_NS;
        sinceWarning = 0;
    }
}
