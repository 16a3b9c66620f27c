package io.verbflux.contract.connecting;

import io.verbflux.RdmaClient;
import io.verbflux.contract.ChildJvm;
import io.verbflux.core.internal.runtime.Engine;
import java.io.Closeable;
import java.io.FileInputStream;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.stream.Stream;

/** Holds the free descriptors of a {@link ChildJvm} that runs under {@link #LIMITED}. */
final class Descriptors implements Closeable {
    static final int LIMIT = 256;
    static final List<String> LIMITED = List.of("sh", "-c", "ulimit -n " + LIMIT + " && exec \"$@\"", "sh");

    /** Otherwise the JVM opens its control group's files now and then, and leaves a descriptor free afterwards. */
    static final List<String> JVM_FLAGS = List.of(ChildJvm.ADD_OPENS, "-XX:-UseContainerSupport", "-Duser.language=en");

    private final Deque<FileInputStream> held = new ArrayDeque<>();

    private Descriptors() {}

    static Descriptors takeAllBut(int spare) throws IOException {
        Descriptors descriptors = new Descriptors();
        try {
            while (descriptors.held.size() < LIMIT) {
                descriptors.held.push(new FileInputStream("/dev/null"));
            }
            throw new AssertionError("the limit on descriptors does not hold");
        } catch (FileNotFoundException exhausted) {
            for (int i = 0; i < spare; i++) {
                descriptors.held.pop().close();
            }
            return descriptors;
        }
    }

    @Override
    public void close() throws IOException {
        for (FileInputStream each : held) {
            each.close();
        }
    }

    /** A class in a folder takes a descriptor to load, which one in a jar that is open does not. */
    static void loadClassesAhead() throws IOException, URISyntaxException, ClassNotFoundException {
        // Classes that come from an archive leave their jars closed.
        var unused = ClassLoader.getSystemResource("in no jar, so that each is opened");
        for (Class<?> member : List.of(Engine.class, RdmaClient.class)) {
            Path root = Path.of(
                    member.getProtectionDomain().getCodeSource().getLocation().toURI());
            try (Stream<Path> files = Files.walk(root)) {
                for (Path file : files.toList()) {
                    String name = root.relativize(file).toString().replace('/', '.');
                    if (name.matches("io\\.verbflux\\.(?!metrics|rsocket)[\\w.$]+\\.class")) {
                        Class.forName(name.replaceFirst("\\.class$", ""), false, member.getClassLoader());
                    }
                }
            }
        }
    }
}
