package io.verbflux.samples.manual;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A Markdown file of the manual. */
record Page(Path path) {
    /** Maven runs a module's tests in its folder. */
    static final Path ROOT = Path.of("..").toAbsolutePath().normalize();

    private static final Pattern JAVA_BLOCK = Pattern.compile("(?ms)^ *```java$(.*?)^ *```$");
    private static final Pattern BLOCK = Pattern.compile("(?ms)^ *```.*?^ *```$");
    private static final Pattern LINK = Pattern.compile("]\\((?![a-z]+:)([^)\\s]+)\\)");
    private static final Pattern HEADING = Pattern.compile("(?m)^#+ (.*)$");

    static List<Page> all() {
        return Stream.concat(filesIn(ROOT, 1).stream(), filesIn(ROOT.resolve("docs"), Integer.MAX_VALUE).stream())
                .filter(file -> file.toString().endsWith(".md"))
                .map(Page::new)
                .toList();
    }

    List<String> javaBlocks() {
        return matches(JAVA_BLOCK, read(path));
    }

    /** The targets of its links and pictures, but for those with a scheme. */
    List<String> relativeLinks() {
        return matches(LINK, prose());
    }

    /** The names by which GitHub lets a link reach its headings. */
    List<String> anchors() {
        return matches(HEADING, prose()).stream()
                .map(heading -> heading.toLowerCase(Locale.ROOT)
                        .replaceAll("[^\\w -]", "")
                        .replace(' ', '-'))
                .toList();
    }

    private String prose() {
        return BLOCK.matcher(read(path)).replaceAll("");
    }

    /** The first group of each match. */
    static List<String> matches(Pattern pattern, String text) {
        return pattern.matcher(text).results().map(match -> match.group(1)).toList();
    }

    static List<Path> filesIn(Path folder, int depth) {
        try (Stream<Path> files = Files.walk(folder, depth)) {
            return files.sorted().toList();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static String read(Path file) {
        try {
            return Files.readString(file);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public String toString() {
        return ROOT.relativize(path).toString();
    }
}
