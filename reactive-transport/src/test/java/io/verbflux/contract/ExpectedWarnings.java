package io.verbflux.contract;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import java.util.List;
import java.util.logging.ConsoleHandler;
import java.util.logging.Filter;
import java.util.logging.Logger;
import java.util.stream.Stream;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * Keeps from the console the log lines that a class's tests cause on purpose, so that any other stands out. A {@link
 * LogCapture} still gets them.
 */
@Target(ElementType.TYPE)
@Retention(RetentionPolicy.RUNTIME)
@ExtendWith(ExpectedWarnings.ConsoleFilter.class)
public @interface ExpectedWarnings {
    /** A part of each line. */
    String[] value();

    /** Filters the console while the class's tests run. */
    final class ConsoleFilter implements BeforeAllCallback, AfterAllCallback {
        @Override
        public void beforeAll(ExtensionContext context) {
            List<String> parts = List.of(context.getRequiredTestClass()
                    .getAnnotation(ExpectedWarnings.class)
                    .value());
            set(entry -> parts.stream().noneMatch(String.valueOf(entry.getMessage())::contains));
        }

        @Override
        public void afterAll(ExtensionContext context) {
            set(null);
        }

        private static void set(Filter filter) {
            Stream.of(Logger.getLogger("").getHandlers())
                    .filter(ConsoleHandler.class::isInstance)
                    .forEach(console -> console.setFilter(filter));
        }
    }
}
