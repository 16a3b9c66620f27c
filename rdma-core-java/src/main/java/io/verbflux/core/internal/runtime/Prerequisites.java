package io.verbflux.core.internal.runtime;

import io.verbflux.core.RdmaException;
import io.verbflux.core.internal.jni.NativeLibrary;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import org.agrona.concurrent.UnsafeBuffer;

/** Checks the JVM before any class is initialized that would fail in it, obscurely and for good. */
final class Prerequisites {
    private static final String UNSAFE_PACKAGE = "jdk.internal.misc";

    private Prerequisites() {}

    static void check() {
        AgronaVersion.check();
        Module agrona = UnsafeBuffer.class.getModule();
        if (!Object.class.getModule().isExported(UNSAFE_PACKAGE, agrona)) {
            throw new RdmaException(
                    "verbflux uses Agrona, which needs a JVM flag. Start Java with --add-opens java.base/"
                            + UNSAFE_PACKAGE + "=" + (agrona.isNamed() ? agrona.getName() : "ALL-UNNAMED")
                            + " (in an executable jar: the manifest entry Add-Opens: java.base/" + UNSAFE_PACKAGE
                            + ").");
        }
        AgronaVersion.checkAgainstJdk();
        try {
            NativeLibrary.load(jarVersion());
        } catch (UnsatisfiedLinkError e) {
            throw new RdmaException(String.valueOf(e.getMessage()), e);
        }
    }

    /** Not from the manifest, which is lost when an application merges its jars. */
    private static String jarVersion() {
        try (InputStream in = Prerequisites.class.getResourceAsStream("version.txt")) {
            if (in == null) {
                throw new RdmaException("the rdma-core-java jar has lost its version.txt. When you merge or shrink"
                        + " jars, keep all resources under io/verbflux.");
            }
            return new String(in.readAllBytes(), StandardCharsets.UTF_8).strip();
        } catch (IOException e) {
            throw new RdmaException("cannot read the version of the rdma-core-java jar: " + e, e);
        }
    }
}
