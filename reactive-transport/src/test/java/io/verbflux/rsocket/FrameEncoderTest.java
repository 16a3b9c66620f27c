package io.verbflux.rsocket;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.nio.ByteBuffer;
import java.util.Random;
import org.agrona.concurrent.UnsafeBuffer;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class FrameEncoderTest {
    @ParameterizedTest
    @ValueSource(ints = {3, 1000, 5000})
    void partsOfEveryKindAreCopiedWithoutAskingForTheTargetsArray(int partBytes) {
        byte[] bytes = new byte[3 * partBytes];
        new Random(partBytes).nextBytes(bytes);
        ByteBuf frame = Unpooled.wrappedBuffer(
                        Unpooled.wrappedBuffer(bytes, 0, partBytes),
                        Unpooled.directBuffer().writeBytes(bytes, partBytes, partBytes),
                        Unpooled.wrappedBuffer(
                                ByteBuffer.wrap(bytes, 2 * partBytes, partBytes).asReadOnlyBuffer()))
                .skipBytes(1);
        UnsafeBuffer target = new UnsafeBuffer(ByteBuffer.allocateDirect(bytes.length)) {
            @Override
            public byte[] byteArray() {
                throw new AssertionError("asking for the array costs a copy");
            }
        };
        target.putByte(0, bytes[0]);

        assertThat(new FrameEncoder().encode(frame, target, 1)).isEqualTo(bytes.length - 1);

        byte[] written = new byte[bytes.length];
        target.getBytes(0, written);
        assertThat(written).isEqualTo(bytes);
        assertThat(frame.readerIndex()).isOne();
        frame.release();
    }
}
