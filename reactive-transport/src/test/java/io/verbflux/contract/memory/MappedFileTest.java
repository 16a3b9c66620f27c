package io.verbflux.contract.memory;

import static io.verbflux.contract.Await.LIMIT;
import static io.verbflux.contract.Failures.assertFails;
import static io.verbflux.contract.Regions.assertSame;
import static io.verbflux.contract.Regions.contents;
import static io.verbflux.contract.Regions.grant;
import static io.verbflux.contract.Regions.random;
import static io.verbflux.core.Access.READ;
import static io.verbflux.core.Access.WRITE;
import static io.verbflux.core.Codecs.bytes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.Features;
import io.verbflux.contract.Regions;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.Testbed.Pair;
import io.verbflux.contract.TestbedTest;
import io.verbflux.core.MemoryRegion;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.core.RemoteRegion;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel.MapMode;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import org.junit.jupiter.api.io.TempDir;

class MappedFileTest {
    private static final byte[] DATA = random(5000);

    @TempDir
    Path folder;

    @ContractTest(Coverage.DEVICES)
    void aFileOfOver4GibIsOneRegion(Testbed bed) throws IOException {
        long start = (4L << 30) - 1000;
        Path file = folder.resolve("large file");
        try (RandomAccessFile sparse = new RandomAccessFile(file.toFile(), "rw")) {
            sparse.seek(start);
            sparse.write(DATA);
        }
        Pair pair = bed.pair();

        MemoryRegion region = Regions.own(bed, bed.serverRuntime().map(file, MapMode.PRIVATE));

        assertThat(region.size()).isEqualTo(start + DATA.length);
        assertSame(contents(region.slice(start, DATA.length)), DATA);
        // A card pins what is granted.
        RemoteRegion end = Features.isCard()
                ? grant(pair.server(), region.slice(start, DATA.length), READ).remote()
                : grant(pair.server(), region, READ).remote().slice(start, DATA.length);
        assertSame(pair.client().read(end, bytes()).block(LIMIT), DATA);
    }

    @TestbedTest(Coverage.ONCE)
    void theModeDecidesWhatAChangeReaches(Testbed bed) throws IOException {
        Path file = Files.write(folder.resolve("file"), new byte[] {1, 2});
        MemoryRegion readOnly = bed.serverRuntime().map(file);
        ByteBuffer view = readOnly.byteBuffer();

        Regions.own(bed, bed.serverRuntime().map(file, MapMode.PRIVATE))
                .buffer()
                .putByte(0, (byte) 7);
        Regions.own(bed, bed.serverRuntime().map(file, MapMode.READ_WRITE))
                .buffer()
                .putByte(1, (byte) 8);

        assertThat(file).hasBinaryContent(new byte[] {1, 8});
        assertThat(view.isReadOnly()).isTrue();
        assertFails(bed.pair().server().grant(readOnly, WRITE), IllegalArgumentException.class, "read-only");
        readOnly.close();
        assertThat(view.get(1)).isEqualTo((byte) 8);
    }

    @TestbedTest(Coverage.ONCE)
    void whatCannotBeMappedIsNamed(Testbed bed) throws IOException {
        RdmaRuntime runtime = bed.serverRuntime();
        Path empty = Files.createFile(folder.resolve("nothing"));

        assertThatThrownBy(() -> runtime.map(folder.resolve("absent"))).isInstanceOf(NoSuchFileException.class);
        assertThatThrownBy(() -> runtime.map(empty))
                .isInstanceOf(IOException.class)
                .hasMessageContainingAll("nothing", "empty");
        assertThatThrownBy(() -> runtime.map(folder))
                .isInstanceOf(IOException.class)
                .hasMessageContaining("not a regular file");
    }
}
