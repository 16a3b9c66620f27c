package io.verbflux.rsocket;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.verbflux.contract.ExpectedWarnings;
import org.junit.jupiter.api.Test;

@ExpectedWarnings("LEAK: ")
class LeakCheckTest {
    @Test
    void aLeakFailsTheTest() {
        LeakCheck check = new LeakCheck();
        check.beforeEach(null);
        forgetABuffer();

        assertThatThrownBy(() -> check.afterEach(null)).hasMessageContainingAll("leaked buffers", "forgetABuffer");
    }

    private static void forgetABuffer() {
        ByteBuf unused = ByteBufAllocator.DEFAULT.heapBuffer(1);
    }
}
