package io.verbflux.rsocket;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.rsocket.frame.FrameHeaderCodec;
import io.rsocket.frame.FrameType;
import io.rsocket.frame.PayloadFrameCodec;

/** Cuts a long PAYLOAD frame into fragments that are small messages. Every RSocket peer puts those together again. */
final class Fragments {
    /** Of metadata and data, in each fragment but the last. */
    static final int BODY_BYTES = 60 << 10;

    private Fragments() {}

    static boolean canCut(ByteBuf frame) {
        if (frame.readableBytes() <= BODY_BYTES) {
            return false;
        }
        FrameType type = FrameHeaderCodec.frameType(frame);
        return type == FrameType.NEXT || type == FrameType.NEXT_COMPLETE;
    }

    static int count(ByteBuf frame) {
        ByteBuf metadata = PayloadFrameCodec.metadata(frame);
        int bodyBytes =
                PayloadFrameCodec.data(frame).readableBytes() + (metadata == null ? 0 : metadata.readableBytes());
        return (bodyBytes + BODY_BYTES - 1) / BODY_BYTES;
    }

    /** The caller releases the fragment, which shares the frame's memory. */
    static ByteBuf cut(ByteBufAllocator allocator, ByteBuf frame, int index) {
        ByteBuf metadata = PayloadFrameCodec.metadata(frame);
        int metadataBytes = metadata == null ? 0 : metadata.readableBytes();
        int from = index * BODY_BYTES;
        boolean isLast = index == count(frame) - 1;
        return PayloadFrameCodec.encode(
                allocator,
                FrameHeaderCodec.streamId(frame),
                !isLast || FrameHeaderCodec.hasFollows(frame),
                isLast && FrameHeaderCodec.hasComplete(frame),
                true,
                metadata == null || from > metadataBytes ? null : part(metadata, from),
                part(PayloadFrameCodec.data(frame), from - metadataBytes));
    }

    /** What the buffer has of a fragment that begins at that position, which may be before or behind it. */
    private static ByteBuf part(ByteBuf bytes, int from) {
        int start = clamp(from, bytes);
        return bytes.retainedSlice(bytes.readerIndex() + start, clamp(from + BODY_BYTES, bytes) - start);
    }

    private static int clamp(int position, ByteBuf bytes) {
        return Math.max(0, Math.min(position, bytes.readableBytes()));
    }
}
