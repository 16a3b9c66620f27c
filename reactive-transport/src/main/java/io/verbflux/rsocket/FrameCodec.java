package io.verbflux.rsocket;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.ByteBufUtil;
import io.rsocket.frame.FrameHeaderCodec;
import io.verbflux.core.Codec;
import io.verbflux.core.RdmaException;
import org.agrona.DirectBuffer;
import org.agrona.MutableDirectBuffer;

/** One RSocket frame is one message, without a length prefix. Whoever decodes a frame releases it. */
record FrameCodec(ByteBufAllocator allocator) implements Codec<ByteBuf> {
    @Override
    public int maxLength(ByteBuf frame) {
        return frame.readableBytes();
    }

    @Override
    public int encode(ByteBuf frame, MutableDirectBuffer out, int offset) {
        int length = frame.readableBytes();
        byte[] array = out.byteArray();
        if (array == null) {
            out.putBytes(offset, ByteBufUtil.getBytes(frame));
        } else {
            out.boundsCheck(offset, length);
            frame.getBytes(frame.readerIndex(), array, out.wrapAdjustment() + offset, length);
        }
        return length;
    }

    /** A copy, since RSocket may keep a frame for longer than {@code in} is valid. */
    @Override
    public ByteBuf decode(DirectBuffer in, int offset, int length) {
        if (length < FrameHeaderCodec.size()) {
            throw new RdmaException("a message of " + length + " bytes is shorter than an RSocket frame's header of "
                    + FrameHeaderCodec.size() + ". Both ends must use RSocket.");
        }
        ByteBuf frame = allocator.heapBuffer(length, length);
        in.getBytes(offset, frame.array(), frame.arrayOffset(), length);
        return frame.writerIndex(length);
    }
}
