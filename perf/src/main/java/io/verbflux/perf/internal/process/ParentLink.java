package io.verbflux.perf.internal.process;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.function.Consumer;

/** A child's side of {@link ChildJvm}. */
public final class ParentLink {
    private ParentLink() {}

    /** Passes the parent's lines to {@code listener}, which must not block, and ends this JVM when the parent goes. */
    public static void follow(Consumer<String> listener) {
        Thread reader = new Thread(
                () -> {
                    try {
                        new BufferedReader(new InputStreamReader(System.in, UTF_8))
                                .lines()
                                .forEach(listener);
                    } finally {
                        System.exit(0);
                    }
                },
                "parent-link");
        reader.setDaemon(true);
        reader.start();
    }
}
