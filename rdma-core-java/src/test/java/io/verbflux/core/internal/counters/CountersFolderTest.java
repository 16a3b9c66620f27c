package io.verbflux.core.internal.counters;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CountersFolderTest {
    @TempDir
    Path parent;

    @Test
    void isTheUsersAlone() throws IOException {
        Path path = CountersFolder.open(parent).path();

        assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(path)))
                .isEqualTo("rwx------");
        assertThat(CountersFolder.open(parent).path()).isEqualTo(path);
    }

    @Test
    void refusesALinkInItsPlace() throws IOException {
        Path path = CountersFolder.open(parent).path();
        Files.createSymbolicLink(path, Files.move(path, parent.resolve("elsewhere")));

        assertRefused("is not a folder of user");
    }

    @Test
    void refusesAFolderThatOthersCanEnter() throws IOException {
        Files.setAttribute(CountersFolder.open(parent).path(), "unix:mode", 0755);

        assertRefused("mode 0700");
    }

    @Test
    void needsTheStickyBitOnAParentThatOthersCanWrite() throws IOException {
        Files.setAttribute(parent, "unix:mode", 0777);
        assertRefused("other users can replace");

        Files.setAttribute(parent, "unix:mode", 01777);
        assertThat(CountersFolder.open(parent).path()).isDirectory();
    }

    @Test
    void sweepsTheFilesOfDeadProcessesAndNothingElse() throws IOException {
        CountersFolder folder = CountersFolder.open(parent);
        ProcessIdentity self = ProcessIdentity.self();
        Path own = Files.createFile(folder.unusedFile(1));
        Path second = Files.createFile(folder.unusedFile(1));
        Path dead = create(folder, 99_999_999, 1, self.namespace());
        Path earlierWithThisPid = create(folder, self.pid(), self.startTicks() + 1, self.namespace());
        Path otherContainer = create(folder, 99_999_999, 1, self.namespace() + 1);
        Path unrelated = Files.createFile(folder.path().resolve("notes"));

        assertThat(folder.sweep())
                .containsExactly(new CountersFolder.Entry(own, self, 1), new CountersFolder.Entry(second, self, 2));
        assertThat(dead).doesNotExist();
        assertThat(earlierWithThisPid).doesNotExist();
        assertThat(otherContainer).exists();
        assertThat(unrelated).exists();
    }

    private static Path create(CountersFolder folder, long pid, long startTicks, long namespace) throws IOException {
        return Files.createFile(folder.path().resolve(pid + "-" + startTicks + "-" + namespace + "-1.counters"));
    }

    private void assertRefused(String message) {
        assertThatIOException().isThrownBy(() -> CountersFolder.open(parent)).withMessageContaining(message);
    }
}
