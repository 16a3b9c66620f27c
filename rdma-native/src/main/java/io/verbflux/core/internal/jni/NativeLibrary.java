package io.verbflux.core.internal.jni;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.stream.Stream;

/** Unpacks the native library from the jar and loads it. */
public final class NativeLibrary {
    private static final String FOLDER_PROPERTY = "verbflux.native.dir";

    private static boolean loaded;

    private NativeLibrary() {}

    /**
     * Does nothing the second time.
     *
     * @throws UnsatisfiedLinkError with the cause and the fix
     */
    static synchronized void load() {
        if (!loaded) {
            unpackAndLoad(read());
            loaded = true;
        }
    }

    /**
     * Loads the library, and checks that it has the version of the caller's jar.
     *
     * @throws UnsatisfiedLinkError with the cause and the fix
     */
    public static void load(String callersVersion) {
        load();
        String version = version();
        if (!version.equals(callersVersion)) {
            throw new UnsatisfiedLinkError("the native library of verbflux has version " + version
                    + ", but the classes that call it have version " + callersVersion + ". The library is "
                    + NativeLibrary.class.getResource(resource())
                    + ". Use one version of all io.verbflux jars: mvn dependency:tree shows where each comes from.");
        }
    }

    private static native String version();

    private static void unpackAndLoad(byte[] library) {
        List<String> failures = new ArrayList<>();
        for (String folder : folders()) {
            try {
                loadFrom(Path.of(folder), library);
                return;
            } catch (IOException | InvalidPathException | UnsatisfiedLinkError e) {
                failures.add(folder + " (" + e + ")");
            }
        }
        throw new UnsatisfiedLinkError("cannot load the native library of verbflux for " + platform() + " from "
                + String.join(" or ", failures)
                + ". It needs glibc 2.27 or later, and a writable folder that is not mounted noexec: name one with -D"
                + FOLDER_PROPERTY + "=FOLDER.");
    }

    private static String platform() {
        String arch = System.getProperty("os.arch", "");
        return System.getProperty("os.name", "").toLowerCase(Locale.ROOT) + "-"
                + (arch.equals("amd64") ? "x86_64" : arch);
    }

    private static String resource() {
        return platform() + "/libverbflux.so";
    }

    private static byte[] read() {
        try (InputStream in = NativeLibrary.class.getResourceAsStream(resource())) {
            if (in == null) {
                throw new UnsatisfiedLinkError("this rdma-native jar has no native library for " + platform()
                        + ". verbflux runs on linux-x86_64 and linux-aarch64. A jar that was built with -Drelease has"
                        + " both, and any other only that of the machine that built it.");
            }
            return in.readAllBytes();
        } catch (IOException e) {
            throw new UnsatisfiedLinkError("cannot read the native library from the rdma-native jar: " + e);
        }
    }

    private static List<String> folders() {
        String chosen = System.getProperty(FOLDER_PROPERTY);
        if (chosen != null) {
            return List.of(chosen);
        }
        return Stream.of(System.getProperty("java.io.tmpdir"), "/var/tmp", "/dev/shm", System.getProperty("user.home"))
                .filter(Objects::nonNull)
                .toList();
    }

    /** Each copy has a name of its own, so that each class loader can load one. */
    @SuppressWarnings("restricted")
    private static void loadFrom(Path folder, byte[] library) throws IOException {
        Path copy = Files.createTempFile(folder, "libverbflux", ".so");
        try {
            Files.write(copy, library, StandardOpenOption.WRITE);
            System.load(copy.toAbsolutePath().toString());
        } finally {
            Files.deleteIfExists(copy);
        }
    }
}
