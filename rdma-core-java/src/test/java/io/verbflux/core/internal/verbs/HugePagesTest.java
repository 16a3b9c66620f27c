package io.verbflux.core.internal.verbs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.agrona.BufferUtil;
import org.junit.jupiter.api.Test;

class HugePagesTest {
    private static final int SLAB_BYTES = 270_000;

    private final HugePages pages = new HugePages();

    @Test
    void slabsFollowOneAnotherInAnAlignedRangeAndNeverLeaveIt() {
        List<ByteBuffer> slabs =
                Stream.generate(() -> pages.take(SLAB_BYTES)).limit(14).toList();

        for (int i = 0; i < slabs.size(); i++) {
            assertThat(slabs.get(i).capacity()).isEqualTo(SLAB_BYTES);
            assertThat(BufferUtil.address(slabs.get(i)) % HugePages.PAGE_BYTES).isEqualTo(i % 7 * 66L * 4096);
        }
    }

    @Test
    void oneThatIsLongerThanAHugePageOutlivesItsRangesOwnBuffer() {
        ByteBuffer slab = pages.take(HugePages.PAGE_BYTES + 1);
        pages.take(2 * HugePages.PAGE_BYTES);
        System.gc();

        assertThat(slab.put(HugePages.PAGE_BYTES, (byte) 7).get(HugePages.PAGE_BYTES))
                .isEqualTo((byte) 7);
    }

    @Test
    void theKernelIsAskedForHugePages() throws IOException {
        assumeTrue(Files.exists(Path.of("/sys/kernel/mm/transparent_hugepage")));
        long address = BufferUtil.address(pages.take(SLAB_BYTES));

        String flags = Files.readAllLines(Path.of("/proc/self/smaps")).stream()
                .dropWhile(line -> !covers(line, address))
                .filter(line -> line.startsWith("VmFlags:"))
                .findFirst()
                .orElseThrow();

        assertThat(flags.split(" ", -1)).contains("hg");
    }

    private static boolean covers(String line, long address) {
        Matcher range = Pattern.compile("(\\p{XDigit}+)-(\\p{XDigit}+) .*").matcher(line);
        return range.matches() && Long.parseUnsignedLong(range.group(2), 16) > address;
    }
}
