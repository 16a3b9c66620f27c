package io.verbflux.core.internal.runtime;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.verbflux.core.RdmaException;
import java.io.IOException;
import java.io.InputStream;
import java.security.CodeSource;
import org.agrona.UnsafeApi;
import org.agrona.concurrent.UnsafeBuffer;

/**
 * Refuses Agrona 1.x, which an application's Aeron can bring. It goes by the classes, since merged jars lose their
 * manifests, and {@link #check} initializes none of them.
 */
final class AgronaVersion {
    private static final String OLDEST = "2.0.0";
    private static final String TESTED = "2.6.0";

    private AgronaVersion() {}

    static void check() {
        if (!hasUnsafeApi() || buffersUseSunUnsafe()) {
            throw new RdmaException("verbflux needs Agrona " + OLDEST + " or later, but found " + version() + " in "
                    + location() + ". Pin org.agrona:agrona to " + OLDEST + " or later: in Maven's"
                    + " <dependencyManagement>, or with a Gradle constraint. If that jar bundles Agrona, as aeron-all"
                    + " does, upgrade it. Aeron uses Agrona 2 from version 1.47.");
        }
    }

    /** Agrona calls into the JDK's internals, which must be open to it by now, and which newer JDKs change. */
    static void checkAgainstJdk() {
        try {
            UnsafeApi.arrayBaseOffset(byte[].class);
        } catch (NoSuchMethodError e) {
            throw new RdmaException(
                    "the Agrona in " + location() + " does not run on Java "
                            + Runtime.version().feature() + ". Pin org.agrona:agrona to " + TESTED
                            + " or later: in Maven's <dependencyManagement>, or with a Gradle constraint.",
                    e);
        }
    }

    private static boolean hasUnsafeApi() {
        try {
            Class.forName("org.agrona.UnsafeApi", false, UnsafeBuffer.class.getClassLoader());
            return true;
        } catch (ClassNotFoundException e) {
            return false;
        }
    }

    /** With both versions on the class path, the buffers can be those of 1.x while {@code UnsafeApi} is found too. */
    private static boolean buffersUseSunUnsafe() {
        try (InputStream in = UnsafeBuffer.class.getResourceAsStream("UnsafeBuffer.class")) {
            return in != null && new String(in.readAllBytes(), ISO_8859_1).contains("sun/misc/Unsafe");
        } catch (IOException e) {
            throw new RdmaException("cannot read Agrona's classes in " + location() + ": " + e, e);
        }
    }

    /** A merged jar's manifest gives the application's version. */
    private static String version() {
        Package buffers = UnsafeBuffer.class.getPackage();
        String version = buffers.getImplementationVersion();
        return version != null && "Agrona".equals(buffers.getImplementationTitle()) ? version : "1.x";
    }

    private static String location() {
        CodeSource source = UnsafeBuffer.class.getProtectionDomain().getCodeSource();
        return source == null || source.getLocation() == null
                ? "the class path"
                : source.getLocation().toString();
    }
}
