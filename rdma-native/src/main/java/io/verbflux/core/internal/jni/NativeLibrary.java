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
    public static synchronized void load() {
        if (loaded) {
            return;
        }
        byte[] library = read();
        List<String> failures = new ArrayList<>();
        for (String folder : folders()) {
            try {
                loadFrom(Path.of(folder), library);
                loaded = true;
                return;
            } catch (IOException | InvalidPathException | UnsatisfiedLinkError e) {
                failures.add(folder + " (" + e + ")");
            }
        }
        throw new UnsatisfiedLinkError(
                "cannot load the native library of verbflux from " + String.join(" or ", failures)
                        + ". It needs glibc, and a writable folder that is not mounted noexec: name one with -D"
                        + FOLDER_PROPERTY + "=FOLDER.");
    }

    private static byte[] read() {
        String arch = System.getProperty("os.arch", "");
        String platform = System.getProperty("os.name", "").toLowerCase(Locale.ROOT) + "-"
                + (arch.equals("amd64") ? "x86_64" : arch);
        try (InputStream in = NativeLibrary.class.getResourceAsStream(platform + "/libverbflux.so")) {
            if (in == null) {
                throw new UnsatisfiedLinkError("this rdma-native jar has no native library for " + platform
                        + ". verbflux runs on Linux, on x86_64 and aarch64: build it on such a machine.");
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
