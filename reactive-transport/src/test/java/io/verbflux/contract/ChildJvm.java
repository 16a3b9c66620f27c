package io.verbflux.contract;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import reactor.core.Disposable;

/** A second JVM on the tests' class path. Disposing it kills it. */
public final class ChildJvm implements Disposable {
    public static final String ADD_OPENS = "--add-opens=java.base/jdk.internal.misc=ALL-UNNAMED";

    /** Not one step but a JVM's start and a whole program, which can take 80 s on an emulated CPU. */
    private static final Duration LIMIT = Await.LIMIT.multipliedBy(5).dividedBy(2);

    /** What the scripts know to shorten a JVM's start, such as an archive of classes. */
    private static final List<String> INHERITED_FLAGS = Stream.of(
                    System.getProperty("verbflux.test.jvmFlags", "").split(",", -1))
            .filter(flag -> !flag.isEmpty())
            .toList();

    private final Process process;
    private final List<String> lines = new CopyOnWriteArrayList<>();
    private final CompletableFuture<Void> endOfOutput;

    private ChildJvm(List<String> command) {
        ProcessBuilder builder = new ProcessBuilder(command).redirectErrorStream(true);
        builder.environment().keySet().removeAll(Set.of("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS"));
        try {
            process = builder.start();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        endOfOutput = Await.onThread(() -> process.inputReader(UTF_8).lines().forEach(lines::add));
    }

    /** Runs {@code main} with this JVM's provider and host. */
    public static ChildJvm start(Class<?> main, String... arguments) {
        return start(List.of(), List.of(ADD_OPENS), main, arguments);
    }

    /**
     * Runs {@code main} with {@code jvmFlags}, which need not include {@link #ADD_OPENS}.
     *
     * @param wrapper a command that sets the process up and then executes its arguments
     */
    public static ChildJvm start(List<String> wrapper, List<String> jvmFlags, Class<?> main, String... arguments) {
        List<String> command = new ArrayList<>(wrapper);
        command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        command.addAll(List.of("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Xmx256m"));
        command.add("--enable-native-access=ALL-UNNAMED");
        command.addAll(INHERITED_FLAGS);
        System.getProperties().stringPropertyNames().stream()
                .filter(name -> name.startsWith("verbflux."))
                .forEach(name -> command.add("-D" + name + "=" + System.getProperty(name)));
        command.addAll(jvmFlags);
        command.addAll(List.of("-cp", System.getProperty("java.class.path"), main.getName()));
        command.addAll(List.of(arguments));
        return new ChildJvm(command);
    }

    /** Runs a short command to its successful end, and returns its output. */
    public static String run(String... command) {
        ChildJvm child = new ChildJvm(List.of(command));
        try {
            return child.awaitSuccess();
        } finally {
            child.dispose();
        }
    }

    /** For a child's main method: returns once the parent has gone, so that no child outlives a crashed test. */
    public static void awaitEndOfParent() throws IOException {
        System.in.transferTo(OutputStream.nullOutputStream());
    }

    public long pid() {
        return process.pid();
    }

    /** Waits for the first line of output that starts with {@code prefix}, and returns the rest of it. */
    public String awaitLine(String prefix) {
        Await.until(
                "the child prints " + prefix,
                LIMIT,
                () -> endOfOutput.isDone() || find(prefix).isPresent());
        return find(prefix).orElseThrow(() -> new AssertionError("the child ended with:\n" + output()));
    }

    /** Waits until the child exits with status 0, and returns its output. */
    public String awaitSuccess() {
        return awaitExit(0);
    }

    /** Waits until the child exits with that status, and returns its output. */
    public String awaitExit(int expected) {
        Await.until("the child exits", LIMIT, () -> !process.isAlive());
        int status = process.exitValue();
        Await.result(endOfOutput);
        assertThat(status).as("the exit status after:%n%s", output()).isEqualTo(expected);
        return output();
    }

    public void freeze() {
        signal("STOP");
        // On a busy host, its threads run on until one of them has had a core to take the signal.
        Await.until(
                "all of its threads have stopped",
                () -> Footprint.each(
                                Path.of("/proc/" + pid() + "/task"),
                                thread -> Files.readString(thread.resolve("status")))
                        .stream()
                        .noneMatch(status -> status.matches("(?s).*State:\\s+[RSD].*")));
    }

    public void thaw() {
        signal("CONT");
    }

    @Override
    public void dispose() {
        Await.result(process.destroyForcibly().onExit());
    }

    public void signal(String name) {
        run("sh", "-c", "kill -" + name + " " + pid());
    }

    private Optional<String> find(String prefix) {
        return lines.stream()
                .filter(line -> line.startsWith(prefix))
                .map(line -> line.substring(prefix.length()))
                .findFirst();
    }

    private String output() {
        return String.join("\n", lines);
    }
}
