package io.verbflux.contract.memory;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Regions;
import io.verbflux.contract.Testbed;
import io.verbflux.core.Access;
import io.verbflux.core.MemoryRegion;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.stream.IntStream;

class MemoryKeyTest {
    private static final int GRANTS = 33;

    /** A read-only buffer is granted by a registration's key, and other memory by a window's where there are any. */
    @ContractTest
    void oneKeyTellsNothingOfTheNext(Testbed bed) {
        assumeFalse(Testbed.onKernel(), "there the driver chooses the keys");
        Testbed.Pair pair = bed.pair();
        ByteBuffer memory = ByteBuffer.allocateDirect(8);
        for (ByteBuffer buffer : List.of(memory, memory.asReadOnlyBuffer())) {
            MemoryRegion region = Regions.own(bed, bed.serverRuntime().register(buffer));
            int[] keys = IntStream.range(0, GRANTS)
                    .map(i -> Regions.grant(pair.server(), region, Access.READ)
                            .remote()
                            .rkey())
                    .toArray();

            // Of 1,024 random bits, 512 change, give or take 16.
            assertThat(IntStream.range(1, GRANTS)
                            .map(i -> Integer.bitCount(keys[i] ^ keys[i - 1]))
                            .sum())
                    .isBetween(384, 640);
        }
    }
}
