package io.verbflux.samples.manual;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The Java files that the build compiles. */
final class Sources {
    private static final Pattern MODULE = Pattern.compile("<module>(.*?)</module>");

    private Sources() {}

    /** Those of every module, in the scope {@code main} or {@code test}. */
    static Stream<Path> in(String scope) {
        return Page.matches(MODULE, Page.read(Page.ROOT.resolve("pom.xml"))).stream()
                .flatMap(module -> of(module, scope));
    }

    static Stream<Path> of(String module, String scope) {
        return Stream.of(Page.ROOT.resolve(Path.of(module, "src", scope, "java")))
                .filter(Files::isDirectory)
                .flatMap(folder -> Page.filesIn(folder, Integer.MAX_VALUE).stream())
                .filter(file -> file.toString().endsWith(".java"));
    }
}
