package io.verbflux.core.internal.buffer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbflux.core.internal.jni.NativeMapping;
import io.verbflux.core.internal.jni.SharedMemory;
import java.io.IOException;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.agrona.BufferUtil;
import org.agrona.DirectBuffer;
import org.agrona.ExpandableArrayBuffer;
import org.agrona.ExpandableDirectByteBuffer;
import org.agrona.concurrent.UnsafeBuffer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A claim's long copies into memory off the heap must do just what Agrona's do. */
class LongCopyTest {
    private static final int LEAST = 16 << 10;
    private static final int PIECE = 64 << 10;
    private static final int START = 7;
    private static final int ROOM = 2 * PIECE + 100;

    private final byte[] source = new byte[ROOM];
    private final ByteBuffer target = ByteBuffer.allocateDirect(ROOM + 2 * START);
    private final BufferClaim claim = new BufferClaim();

    @TempDir
    Path directory;

    LongCopyTest() {
        new Random(1).nextBytes(source);
        claim.wrap(target, START, ROOM);
    }

    private ByteBuffer mappedFile() throws IOException {
        Path file = Files.write(directory.resolve("source"), source);
        try (FileChannel channel = FileChannel.open(file, StandardOpenOption.READ)) {
            return channel.map(FileChannel.MapMode.READ_ONLY, 0, ROOM);
        }
    }

    private ByteBuffer filledBehind(int offset, ByteBuffer buffer) {
        return buffer.put(offset, source).slice(offset, ROOM);
    }

    private void assertCopied(int index, int from, int length) {
        byte[] expected = new byte[target.capacity()];
        System.arraycopy(source, from, expected, START + index, length);
        assertThat(target.mismatch(ByteBuffer.wrap(expected))).isEqualTo(-1);
        target.put(0, new byte[target.capacity()]);
    }

    @Test
    void everyKindOfSourceIsCopiedWholeAndNoFurther() throws IOException {
        ByteBuffer direct = filledBehind(0, ByteBuffer.allocateDirect(ROOM));
        ExpandableArrayBuffer growingArray = new ExpandableArrayBuffer();
        growingArray.putBytes(0, source);
        ExpandableDirectByteBuffer growingDirect = new ExpandableDirectByteBuffer();
        growingDirect.putBytes(0, source);
        List<DirectBuffer> views = List.of(
                new UnsafeBuffer(source),
                new UnsafeBuffer(filledBehind(5, ByteBuffer.allocate(ROOM + 5))),
                new UnsafeBuffer(ByteBuffer.wrap(source).asReadOnlyBuffer()),
                new UnsafeBuffer(direct),
                new UnsafeBuffer(filledBehind(3, ByteBuffer.allocateDirect(ROOM + 3))),
                new UnsafeBuffer(filledBehind(9, SharedMemory.allocate(ROOM + 9))),
                new UnsafeBuffer(BufferUtil.address(direct), ROOM),
                new UnsafeBuffer(mappedFile()),
                growingArray,
                growingDirect);
        for (int length : new int[] {LEAST - 1, LEAST, LEAST + 1, PIECE - 1, PIECE, PIECE + 1, 2 * PIECE + 3}) {
            for (int[] at : new int[][] {{0, 0}, {1, 13}, {ROOM - length, ROOM - length}}) {
                claim.putBytes(at[0], source, at[1], length);
                assertCopied(at[0], at[1], length);
                for (DirectBuffer view : views) {
                    claim.putBytes(at[0], view, at[1], length);
                    assertCopied(at[0], at[1], length);
                }
            }
        }
    }

    /** At least one of 64 copies in a row goes past the cache. */
    @Test
    void aCopyPastTheCacheIsRightAtAnyAlignment() {
        UnsafeBuffer direct = new UnsafeBuffer(filledBehind(0, ByteBuffer.allocateDirect(ROOM)));
        for (DirectBuffer view : List.of(new UnsafeBuffer(source), direct)) {
            for (int i = 0; i < 8 * 64; i++) {
                int index = i / 64 * 9;
                claim.putBytes(index, view, 3, LEAST + i / 64 * 11);
                assertCopied(index, 3, LEAST + i / 64 * 11);
            }
        }
    }

    @Test
    void aCopyWithinTheClaimMayOverlap() {
        int length = PIECE + 9;
        for (int[] at : new int[][] {{0, 1}, {1, 0}, {0, length - 1}, {length - 1, 0}, {0, length}, {length, 0}}) {
            claim.putBytes(0, source);
            claim.putBytes(at[0], claim, at[1], length);
            byte[] expected = source.clone();
            System.arraycopy(source, at[1], expected, at[0], length);
            byte[] actual = new byte[ROOM];
            claim.getBytes(0, actual);
            assertThat(Arrays.mismatch(actual, expected)).isEqualTo(-1);
        }
    }

    @Test
    void aRangeOutsideEitherBufferMovesNoByte() {
        DirectBuffer heap = new UnsafeBuffer(source);
        DirectBuffer direct = new UnsafeBuffer(filledBehind(1, ByteBuffer.allocateDirect(2 * ROOM)));
        for (int[] bad : new int[][] {
            {-1, 0, LEAST},
            {ROOM - LEAST + 1, 0, LEAST},
            {Integer.MAX_VALUE, 0, LEAST},
            {0, -1, LEAST},
            {0, ROOM - PIECE, PIECE + 1},
            {0, Integer.MAX_VALUE, LEAST},
            {0, 0, Integer.MAX_VALUE},
            {0, 0, Integer.MIN_VALUE}
        }) {
            assertThatThrownBy(() -> claim.putBytes(bad[0], source, bad[1], bad[2]))
                    .isInstanceOf(IndexOutOfBoundsException.class);
            for (DirectBuffer view : List.of(heap, direct)) {
                assertThatThrownBy(() -> claim.putBytes(bad[0], view, bad[1], bad[2]))
                        .isInstanceOf(IndexOutOfBoundsException.class);
            }
        }
        assertCopied(0, 0, 0);
    }

    @Test
    void arraysDirectBuffersAndArenasTakeTheNativePath() {
        assertThat(LongCopy.suits(source, null, LEAST)).isTrue();
        assertThat(LongCopy.suits(source, null, LEAST - 1)).isFalse();
        for (ByteBuffer buffer : List.of(ByteBuffer.allocateDirect(ROOM), SharedMemory.allocate(ROOM))) {
            assertThat(LongCopy.suits(null, buffer, LEAST)).isTrue();
            assertThat(LongCopy.suits(null, buffer.slice(1, PIECE).asReadOnlyBuffer(), LEAST))
                    .isTrue();
        }
    }

    @Test
    void aMappedFileNeverDoes() throws IOException {
        ByteBuffer mapped = mappedFile();
        for (ByteBuffer view : List.of(mapped, mapped.slice(1, PIECE), mapped.duplicate(), mapped.asReadOnlyBuffer())) {
            assertThat(LongCopy.suits(null, view, LEAST)).isFalse();
        }
        assertThat(LongCopy.suits(null, null, LEAST)).isFalse();
    }

    @SuppressWarnings("ReachabilityFenceUsage") // nothing follows a failed assertion
    @Test
    void norDoesOneThatALibraryHasWrapped() throws IOException {
        ByteBuffer mapped = mappedFile();
        ByteBuffer wrapped = NativeMapping.view(BufferUtil.address(mapped), ROOM);

        assertThat(LongCopy.suits(null, wrapped, LEAST)).isFalse();
        assertThat(LongCopy.suits(null, wrapped.slice(1, PIECE), LEAST)).isFalse();
        Reference.reachabilityFence(mapped);
    }
}
