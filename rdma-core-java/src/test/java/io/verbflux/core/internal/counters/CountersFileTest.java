package io.verbflux.core.internal.counters;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import io.verbflux.core.Resource;
import io.verbflux.core.internal.eventloop.Blockage;
import java.io.IOException;
import java.io.InputStream;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Arrays;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class CountersFileTest {
    private static final Map<String, String> ENDS = new TreeMap<>(Map.of("local", "[::1]:7471", "role", "server"));

    @TempDir
    Path folder;

    @Test
    void readsTheRecordedFileOfVersionTwo() throws IOException {
        Snapshot snapshot = read(recorded());

        assertThat(snapshot.pinnedBytes()).isEqualTo(4096);
        assertThat(snapshot.bufferedBytes()).isEqualTo(8448);
        assertThat(snapshot.blockage()).isEqualTo(new Blockage(2, 1500, 4000));
        assertThat(snapshot.resources())
                .containsExactly(new Snapshot.Node(7, 3, "queue_pair", "größe", Map.of("qp_num", "17")));
        assertThat(snapshot.connections()).singleElement().satisfies(connection -> {
            assertThat(connection.id()).isEqualTo(5);
            assertThat(connection.sampledNs()).isEqualTo(123_456_789);
            assertThat(connection.attributes()).isEqualTo(ENDS);
            assertThat(Counter.ALL).extracting(connection::get).startsWith(1L, 2L, 3L, 4L, 5L, 6L, 7L, 8L);
            assertThat(Stall.ALL).extracting(connection::stalledNs).startsWith(17L, 18L, 19L, 20L, 21L, 22L);
            assertThat(Stall.ALL).filteredOn(connection::isStalledBy).containsExactly(Stall.LOCAL_SUBSCRIBER);
        });
    }

    @Test
    void writesTheRecordedFileOfVersionTwo() throws IOException {
        Path path = folder.resolve("written");
        try (CountersFile file = CountersFile.create(path, 2)) {
            RecordImage connection = RecordImage.ofConnection(5, ENDS);
            connection.setSlots(LongStream.rangeClosed(1, Counter.SLOTS).toArray(), 123_456_789);
            file.begin();
            file.put(5, connection);
            file.put(7, queuePair(7, "größe", Map.of("qp_num", "17")));
            file.end(4096, 8448, new Blockage(2, 1500, 4000));

            assertThat(path).hasBinaryContent(recorded());
            assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(path)))
                    .isEqualTo("rw-------");
        }
        assertThat(folder).isEmptyDirectory();
    }

    @Test
    void aFullTableCountsWhatItLeavesOutAndReusesFreedRecords() throws IOException {
        Path path = folder.resolve("full");
        try (CountersFile file = CountersFile.create(path, 2)) {
            file.begin();
            LongStream.rangeClosed(1, 4).forEach(id -> file.put(id, queuePair(id, "", Map.of())));
            file.remove(1);
            file.put(4, queuePair(4, "", Map.of()));
            file.end(0, 0, Blockage.NONE);

            Snapshot snapshot = CountersReader.read(path);
            assertThat(snapshot.resources()).extracting(Snapshot.Node::id).containsExactly(2L, 4L);
            assertThat(snapshot.unlisted()).isEqualTo(1);
        }
    }

    @Test
    void cutsLongTextsBetweenCharactersAndLeavesOutWhatDoesNotFit() throws IOException {
        Path path = folder.resolve("long");
        String wide = "€".repeat(1000);
        try (CountersFile file = CountersFile.create(path, 1)) {
            file.begin();
            file.put(1, queuePair(1, wide, new TreeMap<>(Map.of("a", wide, "b", wide, "c", wide, "d", "short"))));
            file.end(0, 0, Blockage.NONE);

            Snapshot.Node node = CountersReader.read(path).resources().get(0);
            assertThat(node.label()).isEqualTo("€".repeat(42));
            assertThat(node.attributes()).containsOnlyKeys("a", "b", "d");
        }
    }

    @Test
    void theWriterNoticesThatItsFileWasTruncated() throws IOException {
        Path path = folder.resolve("cut");
        try (CountersFile file = CountersFile.create(path, 100);
                RandomAccessFile other = new RandomAccessFile(path.toFile(), "rw")) {
            other.setLength(0);

            assertThatIOException().isThrownBy(file::begin).withMessageContaining("truncated");
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 100, 512, 1535})
    void aTruncatedFileIsAnError(int length) {
        assertThatIOException()
                .isThrownBy(() -> read(Arrays.copyOf(recorded(), length)))
                .withMessageContaining("is truncated: it has " + length + " bytes");
    }

    @ParameterizedTest
    @CsvSource({
        "0, 1, not a counters file",
        "8, 1, has format version 1",
        "8, 3, has format version 3",
        "15, -1, damaged: it claims",
        "14, 100, damaged: it claims",
        "16, 3, half written",
        "774, -1, damaged: a text runs past"
    })
    void aDamagedFileIsAnError(int offset, byte value, String message) throws IOException {
        byte[] bytes = recorded();
        bytes[offset] = value;

        assertThatIOException().isThrownBy(() -> read(bytes)).withMessageContaining(message);
    }

    @Test
    void randomDamageToRecordsIsReadOrReported() throws IOException {
        Random random = new Random(1);
        for (int round = 0; round < 300; round++) {
            byte[] bytes = recorded();
            for (int i = 0; i < 100; i++) {
                bytes[512 + random.nextInt(1024)] = (byte) random.nextInt();
            }
            try {
                assertThat(read(bytes).pinnedBytes()).isEqualTo(4096);
            } catch (IOException e) {
                assertThat(e).hasMessageContaining("is damaged");
            }
        }
    }

    private Snapshot read(byte[] bytes) throws IOException {
        return CountersReader.read(Files.write(folder.resolve("copy"), bytes));
    }

    private static byte[] recorded() throws IOException {
        try (InputStream in = CountersFileTest.class.getResourceAsStream("version-2.counters")) {
            return in.readAllBytes();
        }
    }

    private static RecordImage queuePair(long id, String label, Map<String, String> attributes) {
        return RecordImage.ofResource(new QueuePair(
                id, Resource.Kind.QUEUE_PAIR, OptionalLong.of(3), OptionalLong.empty(), label, attributes));
    }

    private record QueuePair(
            long id,
            Kind kind,
            OptionalLong parentId,
            OptionalLong kernelId,
            String label,
            Map<String, String> attributes)
            implements Resource {
        @Override
        public void label(String label) {
            throw new UnsupportedOperationException();
        }
    }
}
