package io.verbflux.contract.environment;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.verbflux.contract.ChildJvm;
import io.verbflux.core.internal.jni.NativeLibrary;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.Method;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Where the native library is hard to load, a program either works or is told the fix. */
class NativeLoadingTest {
    private static final String WORKS = "replies [A, B] on EMBEDDED";
    private static final String FAILS = "failed: io.verbflux.core.RdmaException";
    private static final String PLATFORM =
            "linux-" + System.getProperty("os.arch").replace("amd64", "x86_64");

    @TempDir
    Path folder;

    @Test
    void aTemporaryFolderThatIsMountedNoexecIsPassedOver() {
        assertThat(run(withNoexecFolder(), EnvironmentTest.Program.class, "-Djava.io.tmpdir=" + folder))
                .contains(WORKS);
    }

    @Test
    void aChosenFolderThatIsMountedNoexecIsNamedWithTheFix() {
        assertThat(run(withNoexecFolder(), EnvironmentTest.Program.class, "-Dverbflux.native.dir=" + folder))
                .contains(FAILS, folder.toString(), "failed to map segment", "noexec", "-Dverbflux.native.dir=");
    }

    @Test
    void theUnpackedCopyIsNotLeftBehind() {
        assertThat(run("-Dverbflux.native.dir=" + folder)).contains(WORKS);
        assertThat(folder).isEmptyDirectory();
    }

    @Test
    void anotherArchitectureIsNamedWithThoseThatWork() {
        assertThat(run("-Dos.arch=riscv64"))
                .contains(FAILS, "for linux-riscv64", "linux-x86_64 and linux-aarch64", "-Drelease");
    }

    @Test
    void aLibraryThatWasBuiltForAnotherMachineIsRefusedWithTheLoadersReason() throws IOException {
        int machineOffset = 18;
        char s390 = 22;

        assertThat(run(withLibraryInFront(
                        elf -> elf.substring(0, machineOffset) + s390 + elf.substring(machineOffset + 1))))
                .contains(FAILS, "for " + PLATFORM, "390");
    }

    @Test
    void aLibraryOfAnotherVersionIsRefusedWithBothVersionsAndItsPlace() throws IOException {
        String version =
                resource("io/verbflux/core/internal/runtime/version.txt").strip();
        String other = "9".repeat(version.length());

        assertThat(run(withLibraryInFront(bytes -> bytes.replace(version, other))))
                .contains(FAILS, "has version " + other, "have version " + version)
                .contains(folder.toString(), "one version of all io.verbflux jars");
    }

    @Test
    void twoClassLoadersEachRunACopyOfTheirOwn() {
        assertThat(run(List.of(), TwoLoaders.class).lines())
                .filteredOn(line -> line.matches("(replies|failed|WARNING|SEVERE).*"))
                .containsExactly(WORKS, WORKS);
    }

    /** The mount is in a namespace of the child's own, and ends with it. */
    private List<String> withNoexecFolder() {
        String unshare = "unshare --map-root-user --mount";
        assumeTrue(
                ChildJvm.run("sh", "-c", unshare + " true && echo allowed || true")
                        .equals("allowed"),
                "this host allows no user namespaces");
        List<String> wrapper = new ArrayList<>(List.of(unshare.split(" ", -1)));
        wrapper.addAll(List.of("sh", "-c", "mount -t tmpfs -o noexec tmpfs \"$0\" && exec \"$@\"", folder.toString()));
        return wrapper;
    }

    /** Returns the flag that has an edited library found first, as that of a stale jar would be. */
    private String withLibraryInFront(UnaryOperator<String> edit) throws IOException {
        String name = NativeLibrary.class.getPackageName().replace('.', '/') + "/" + PLATFORM + "/libverbflux.so";
        Path copy = folder.resolve(name);
        Files.createDirectories(copy.getParent());
        Files.writeString(copy, edit.apply(resource(name)), ISO_8859_1);
        return "-Xbootclasspath/a:" + folder;
    }

    /** One character for each byte. */
    private static String resource(String name) throws IOException {
        try (InputStream in = ClassLoader.getSystemResourceAsStream(name)) {
            return new String(in.readAllBytes(), ISO_8859_1);
        }
    }

    private static String run(String flag) {
        return run(List.of(), EnvironmentTest.Program.class, flag);
    }

    private static String run(List<String> wrapper, Class<?> main, String... flags) {
        List<String> jvmFlags = new ArrayList<>(List.of(flags));
        jvmFlags.add(ChildJvm.ADD_OPENS);
        ChildJvm child = ChildJvm.start(wrapper, jvmFlags, main, "localhost", "localhost");
        try {
            return child.awaitSuccess();
        } finally {
            child.dispose();
        }
    }

    /** As two applications in one server: the first one's runtime still runs when the second starts. */
    static final class TwoLoaders {
        public static void main(String[] arguments) throws IOException, ReflectiveOperationException {
            List<URL> classPath = new ArrayList<>();
            for (String entry : System.getProperty("java.class.path").split(File.pathSeparator, -1)) {
                classPath.add(Path.of(entry).toUri().toURL());
            }
            for (int i = 0; i < 2; i++) {
                ClassLoader loader =
                        new URLClassLoader(classPath.toArray(URL[]::new), ClassLoader.getPlatformClassLoader());
                Method main = loader.loadClass(EnvironmentTest.Program.class.getName())
                        .getMethod("main", String[].class);
                main.setAccessible(true);
                main.invoke(null, (Object) arguments);
            }
        }
    }
}
