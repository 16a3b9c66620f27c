package io.verbflux.contract.environment;

import static io.verbflux.contract.Await.LIMIT;
import static io.verbflux.core.Codecs.bytes;
import static io.verbflux.core.Codecs.int64;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.AccessTarget;
import com.tngtech.archunit.core.domain.JavaAccess;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import io.verbflux.contract.Await;
import io.verbflux.contract.ChildJvm;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.Messages;
import io.verbflux.contract.Regions;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.Variant;
import io.verbflux.core.Access;
import io.verbflux.core.RdmaException;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.core.RemoteRegion;
import io.verbflux.core.internal.buffer.CheckedAtomicBuffer;
import io.verbflux.core.internal.counters.Counter;
import io.verbflux.core.internal.counters.CountersFolder;
import io.verbflux.core.internal.counters.CountersReader;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URISyntaxException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.jar.JarFile;
import java.util.stream.Stream;
import org.agrona.DirectBuffer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import reactor.core.publisher.Flux;

/** An application's Aeron can choose the version of Agrona. The build of rdma-core-java fetches these jars. */
class AgronaVersionTest {
    private static final String OLDEST = "2.0.0";

    @TempDir
    Path folder;

    @ContractTest(Coverage.ONCE)
    void theOldestVersionCarriesTrafficAndKeepsCounters() {
        assertOldestWorks(List.of());
    }

    @Test
    void theOldestVersionWorksWithoutItsBoundsChecks() {
        assertOldestWorks(List.of(BoundsChecksOffTest.FLAG));
    }

    /** That Agrona itself does not run on Java 25, so there it must be refused. */
    private void assertOldestWorks(List<String> flags) {
        if (Runtime.version().feature() < 25) {
            assertThat(run(Traffic.class, flags, jar(OLDEST))).doesNotContain("Error", "Exception");
        } else {
            assertThat(run(Start.class, flags, jar(OLDEST)))
                    .contains(
                            "refused: ", jar(OLDEST).toString(), "does not run on Java", "org.agrona:agrona to 2.6.0");
        }
    }

    @ContractTest(Coverage.ONCE)
    void version1IsRefusedWithItsJarAndTheFix() {
        for (String version : List.of("1.15.2", "1.23.1")) {
            assertRefused("found " + version, jar(version));
        }
    }

    @ContractTest(Coverage.ONCE)
    void version1IsRefusedInAMergedJarThatHidesANewerOne() throws IOException {
        Path merged = Files.copy(jar("1.23.1"), folder.resolve("application.jar"));
        try (FileSystem entries = FileSystems.newFileSystem(merged)) {
            Files.writeString(
                    entries.getPath(JarFile.MANIFEST_NAME), "Manifest-Version: 1.0\nImplementation-Version: 7.0\n");
        }

        assertRefused("found 1.x", merged, locationOf(DirectBuffer.class));
    }

    /** Covers the paths that {@link Traffic} does not take. */
    @Test
    void theOldestVersionHasAllThatTheLibraryUses() throws IOException {
        JavaClasses oldest;
        try (JarFile jar = new JarFile(jar(OLDEST).toFile())) {
            oldest = new ClassFileImporter().importJar(jar);
        }
        List<JavaAccess<?>> uses = new ClassFileImporter()
                .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS).importPackages("io.verbflux").stream()
                        .filter(type -> !type.getPackageName().startsWith("io.verbflux.perf")) // it bundles its Agrona
                        .filter(type -> !type.isEquivalentTo(CheckedAtomicBuffer.class))
                        .flatMap(type -> type.getAccessesFromSelf().stream())
                        .filter(use -> use.getTargetOwner().getPackageName().startsWith("org.agrona"))
                        .toList();

        assertThat(uses).isNotEmpty();
        assertThat(uses.stream().filter(use -> !has(oldest, use.getTarget())).map(JavaAccess::getDescription))
                .isEmpty();
    }

    private static boolean has(JavaClasses agrona, AccessTarget target) {
        JavaClass owner = target.getOwner();
        String signature = target.getFullName().substring(owner.getName().length());
        return agrona.contain(owner.getName())
                && agrona.get(owner.getName()).getAllMembers().stream()
                        .anyMatch(member ->
                                member.getFullName().equals(member.getOwner().getName() + signature));
    }

    private void assertRefused(String found, Path... agrona) {
        assertThat(run(Start.class, List.of(), agrona))
                .contains("refused: verbflux needs Agrona " + OLDEST, found, agrona[0].toString())
                .contains("org.agrona:agrona", "dependencyManagement", "Gradle")
                .doesNotContain("Error");
    }

    /** Runs {@code main} with these jars in place of the build's Agrona. */
    private String run(Class<?> main, List<String> flags, Path... agrona) {
        List<String> classPath =
                new ArrayList<>(Stream.of(agrona).map(Path::toString).toList());
        Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
                .filter(entry ->
                        !Path.of(entry).endsWith(locationOf(DirectBuffer.class).getFileName()))
                .forEach(classPath::add);
        List<String> command = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "--enable-native-access=ALL-UNNAMED",
                ChildJvm.ADD_OPENS,
                "-Dverbflux.provider=" + (Testbed.onKernel() ? "verbs" : "embedded"),
                "-Dverbflux.test.host=" + Testbed.host(),
                "-D" + CountersFolder.PARENT_PROPERTY + "=" + folder));
        command.addAll(flags);
        command.addAll(List.of("-cp", String.join(File.pathSeparator, classPath), main.getName()));
        return ChildJvm.run(command.toArray(String[]::new));
    }

    private static Path jar(String version) {
        Path jar = locationOf(RdmaRuntime.class).resolveSibling("old-agrona/agrona-" + version + ".jar");
        assertThat(jar).exists();
        return jar;
    }

    private static Path locationOf(Class<?> type) {
        try {
            return Path.of(
                    type.getProtectionDomain().getCodeSource().getLocation().toURI());
        } catch (URISyntaxException e) {
            throw new AssertionError(e);
        }
    }

    static final class Start {
        public static void main(String[] arguments) {
            try {
                RdmaRuntime.builder().loops(1).build().close();
            } catch (RdmaException e) {
                System.out.println("refused: " + e.getMessage());
            }
        }
    }

    /** Short and long messages, transfers, and the counters file. */
    static final class Traffic {
        public static void main(String[] arguments) {
            assertThat(DirectBuffer.class.getPackage().getImplementationVersion())
                    .isEqualTo(OLDEST);
            try (Testbed bed = new Testbed(Variant.RC)) {
                Testbed.Pair pair = bed.pair();
                byte[] data = Regions.random(20_000);

                CompletableFuture<Void> sent = pair.client()
                        .send(Messages.numbers(500), int64())
                        .then(pair.client().send(Flux.just(data), bytes()))
                        .toFuture();
                Messages.assertNumbers(pair.server().receive(int64()).take(500), 500);
                Regions.assertSame(pair.server().receive(bytes()).blockFirst(LIMIT), data);
                Await.result(sent);

                RemoteRegion remote = Regions.offer(bed, pair, data, Access.READ);
                Regions.assertSame(pair.client().read(remote, bytes()).block(LIMIT), data);
                Await.until("the counters file shows the messages", () -> messagesInCountersFiles() == 501);
            }
        }

        private static long messagesInCountersFiles() {
            try {
                long messages = 0;
                for (CountersFolder.Entry entry :
                        CountersFolder.open(CountersFolder.defaultParent()).sweep()) {
                    messages += CountersReader.read(entry.file()).connections().stream()
                            .mapToLong(connection -> connection.get(Counter.MESSAGES_RECEIVED))
                            .sum();
                }
                return messages;
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }
}
