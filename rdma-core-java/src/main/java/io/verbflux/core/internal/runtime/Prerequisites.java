package io.verbflux.core.internal.runtime;

import io.verbflux.core.RdmaException;
import io.verbflux.core.internal.jni.NativeLibrary;
import org.agrona.concurrent.UnsafeBuffer;

/** Checks the JVM before any class is initialized that would fail in it, obscurely and for good. */
final class Prerequisites {
    private static final String UNSAFE_PACKAGE = "jdk.internal.misc";

    private Prerequisites() {}

    static void check() {
        Module agrona = UnsafeBuffer.class.getModule();
        if (!Object.class.getModule().isExported(UNSAFE_PACKAGE, agrona)) {
            throw new RdmaException(
                    "verbflux uses Agrona, which needs a JVM flag. Start Java with --add-opens java.base/"
                            + UNSAFE_PACKAGE + "=" + (agrona.isNamed() ? agrona.getName() : "ALL-UNNAMED")
                            + " (in an executable jar: the manifest entry Add-Opens: java.base/" + UNSAFE_PACKAGE
                            + ").");
        }
        try {
            NativeLibrary.load();
        } catch (UnsatisfiedLinkError e) {
            throw new RdmaException(String.valueOf(e.getMessage()), e);
        }
    }
}
