package io.verbflux.perf.internal;

import java.util.logging.Logger;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** Hides the library's log lines that the tests expect, by a part of their text or exception. All others are still printed. */
public final class ExpectedLog implements BeforeEachCallback, AfterEachCallback {
    private final Logger logger = Logger.getLogger("io.verbflux");
    private final String expected;

    public ExpectedLog(String expected) {
        this.expected = expected;
    }

    @Override
    public void beforeEach(ExtensionContext context) {
        logger.setFilter(entry -> !(entry.getMessage() + " " + entry.getThrown()).contains(expected));
    }

    @Override
    public void afterEach(ExtensionContext context) {
        logger.setFilter(null);
    }
}
