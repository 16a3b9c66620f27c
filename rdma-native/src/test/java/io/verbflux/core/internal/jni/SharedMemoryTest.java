package io.verbflux.core.internal.jni;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

class SharedMemoryTest {
    private static final int BYTES = 65_536;

    private static boolean mapsItsFile(long address) throws IOException {
        return Files.readAllLines(Path.of("/proc/self/maps")).stream()
                .anyMatch(line -> line.startsWith(Long.toHexString(address) + "-") && line.contains("verbflux-arena"));
    }

    private static boolean isUnmappedWithin(int collections, long address) throws IOException, InterruptedException {
        for (int i = 0; i < collections && mapsItsFile(address); i++) {
            System.gc();
            Thread.sleep(10);
        }
        return !mapsItsFile(address);
    }

    @Test
    void isZeroedAndAligned() {
        ByteBuffer buffer = SharedMemory.allocate(BYTES + 1);

        assertThat(buffer).isEqualTo(ByteBuffer.allocate(BYTES + 1));
        assertThat(buffer.alignmentOffset(0, 4096)).isZero();
    }

    @Test
    void aViewOutlivesADiscard() throws IOException {
        ByteBuffer buffer = SharedMemory.allocate(BYTES);
        ByteBuffer view = buffer.slice(4096, 8).putLong(0, 7);

        SharedMemory.discard(buffer);
        SharedMemory.discard(buffer);

        assertThat(mapsItsFile(NativeMapping.addressOf(buffer))).isFalse();
        assertThat(view.getLong(0)).isZero();
        assertThat(view.putLong(0, 8).getLong(0)).isEqualTo(8);
    }

    @Test
    void isUnmappedAfterItsLastSlice() throws IOException, InterruptedException {
        ByteBuffer[] slice = {SharedMemory.allocate(BYTES).slice(0, 8)};
        long address = NativeMapping.addressOf(slice[0]);

        assertThat(isUnmappedWithin(3, address)).isFalse();
        assertThat(slice[0].getLong(0)).isZero();
        slice[0] = ByteBuffer.allocate(0);

        assertThat(isUnmappedWithin(1000, address)).isTrue();
    }

    @Test
    void refusesWhatIsNotAWholeAllocation() {
        ByteBuffer part = SharedMemory.allocate(BYTES).slice(0, 4096);

        assertThatIllegalArgumentException().isThrownBy(() -> SharedMemory.discard(part));
        assertThatIllegalArgumentException().isThrownBy(() -> SharedMemory.discard(ByteBuffer.allocateDirect(BYTES)));
        assertThatIllegalArgumentException().isThrownBy(() -> SharedMemory.discard(ByteBuffer.allocate(BYTES)));
        assertThatIllegalArgumentException().isThrownBy(() -> SharedMemory.allocate(0));
    }
}
