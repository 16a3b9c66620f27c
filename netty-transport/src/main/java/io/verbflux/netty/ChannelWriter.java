package io.verbflux.netty;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.ChannelOutboundBuffer;
import io.netty.channel.FileRegion;
import io.verbflux.core.Encoder;
import io.verbflux.core.internal.connection.Connection;
import io.verbflux.core.internal.stream.SendStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.WritableByteChannel;
import java.util.ArrayList;
import java.util.List;
import org.agrona.MutableDirectBuffer;

/** Copies a channel's flushed bytes into messages, for as long as its stream has room. Only the loop calls. */
final class ChannelWriter implements Encoder<List<ByteBuf>> {
    /** Such a message never waits for the runtime's memory. Above a frame's length, the peer pulls it. */
    static final int MAX_MESSAGE_BYTES = 64 << 10;

    /** What a connection holds for its peer before writes wait in Netty's own buffer. */
    static final int HIGH_WATER_BYTES = 2 << 20;

    /** After this much, the loop posts it, so that the peer can begin while more is copied. */
    private static final int TURN_BYTES = 256 << 10;

    private final Connection connection;
    private final SendStream output;
    private final int maxMessageBytes;
    private final ChannelOutboundBuffer.MessageProcessor gatherer = this::gather;

    /** Those whose first bytes make the next message. One may be there twice. */
    private final List<ByteBuf> gathered = new ArrayList<>();

    private int messageBytes;
    private int bytesInTurn;

    /** {@code onRoom} runs when a write that had to stop can go on. */
    ChannelWriter(Connection connection, Runnable onRoom) {
        this.connection = connection;
        output = connection.sendStream(null);
        maxMessageBytes = output.maxMessageBytes();
        output.setHighWater(HIGH_WATER_BYTES);
        output.onWritable(onRoom);
        // A lost connection has no more room, and its writes must fail.
        connection.closer().whenDisposed(onRoom);
    }

    void write(ChannelOutboundBuffer flushed, ByteBufAllocator allocator) throws Exception {
        bytesInTurn = 0;
        for (Object next; (next = flushed.current()) != null && output.isWritable(); ) {
            if (bytesInTurn >= TURN_BYTES) {
                output.awaitWritable();
                return;
            } else if (next instanceof FileRegion region) {
                writeFrom(region, flushed, allocator);
            } else {
                flushed.forEachFlushedMessage(gatherer);
                flushed.removeBytes(send());
            }
        }
    }

    /** Returns whether the message has room for more. */
    private boolean gather(Object next) {
        if (!(next instanceof ByteBuf buffer)) {
            return false;
        }
        gathered.add(buffer);
        messageBytes += Math.min(buffer.readableBytes(), maxMessageBytes - messageBytes);
        return messageBytes < maxMessageBytes;
    }

    private void writeFrom(FileRegion region, ChannelOutboundBuffer flushed, ByteBufAllocator allocator)
            throws IOException {
        int most = (int) Math.min(region.count() - region.transferred(), maxMessageBytes);
        if (most > 0) {
            ByteBuf staging = allocator.ioBuffer(most, most);
            try {
                long length = region.transferTo(new Staging(staging), region.transferred());
                if (length <= 0) {
                    throw new IOException(
                            "a FileRegion of " + region.count() + " bytes has ended after " + region.transferred());
                }
                gather(staging);
                send();
                flushed.progress(length);
            } finally {
                staging.release();
            }
        }
        if (region.transferred() >= region.count()) {
            flushed.remove();
        }
    }

    /** Sends what is gathered, and returns its length. */
    private int send() throws IOException {
        try {
            if (messageBytes > 0 && !output.write(gathered, this)) {
                throw SocketErrors.brokenPipe(connection.peerName());
            }
            bytesInTurn += messageBytes;
            return messageBytes;
        } finally {
            gathered.clear();
            messageBytes = 0;
        }
    }

    @Override
    public int maxLength(List<ByteBuf> buffers) {
        return messageBytes;
    }

    @Override
    public int encode(List<ByteBuf> buffers, MutableDirectBuffer out, int offset) {
        int end = offset + messageBytes;
        for (int i = 0, at = offset; at < end; i++) {
            ByteBuf buffer = buffers.get(i);
            int length = Math.min(buffer.readableBytes(), end - at);
            if (buffer.nioBufferCount() == 1) {
                at = put(buffer.internalNioBuffer(buffer.readerIndex(), length), out, at);
            } else {
                for (ByteBuffer part : buffer.nioBuffers(buffer.readerIndex(), length)) {
                    at = put(part, out, at);
                }
            }
        }
        return messageBytes;
    }

    private static int put(ByteBuffer part, MutableDirectBuffer out, int at) {
        out.putBytes(at, part, part.position(), part.remaining());
        return at + part.remaining();
    }

    /** Takes as much as the buffer has room for. */
    private record Staging(ByteBuf target) implements WritableByteChannel {
        @Override
        public int write(ByteBuffer source) {
            int length = Math.min(source.remaining(), target.writableBytes());
            target.writeBytes(source.slice(source.position(), length));
            source.position(source.position() + length);
            return length;
        }

        @Override
        public boolean isOpen() {
            return true;
        }

        @Override
        public void close() {}
    }
}
