package io.verbflux.core.internal.eventloop;

import java.lang.System.Logger;
import java.util.ResourceBundle;
import org.jspecify.annotations.Nullable;

/** A logger that never throws, so that a broken log cannot keep its caller from handling a failure. */
public final class SafeLogger implements Logger {
    private final Logger delegate;

    SafeLogger(Logger delegate) {
        this.delegate = delegate;
    }

    @Override
    public String getName() {
        return delegate.getName();
    }

    @Override
    public boolean isLoggable(Level level) {
        try {
            return delegate.isLoggable(level);
        } catch (Throwable t) {
            return true;
        }
    }

    @Override
    public void log(Level level, @Nullable ResourceBundle bundle, String message, @Nullable Throwable thrown) {
        try {
            delegate.log(level, bundle, message, thrown);
        } catch (Throwable t) {
            printInstead(message, thrown, t);
        }
    }

    @Override
    public void log(Level level, @Nullable ResourceBundle bundle, String format, Object @Nullable ... parameters) {
        try {
            delegate.log(level, bundle, format, parameters);
        } catch (Throwable t) {
            printInstead(format, null, t);
        }
    }

    private static void printInstead(String message, @Nullable Throwable thrown, Throwable loggersFailure) {
        try {
            new Throwable("verbflux cannot log (" + loggersFailure + "): " + message, thrown).printStackTrace();
        } catch (Throwable ignored) {
            // There is nowhere left to say it.
        }
    }
}
