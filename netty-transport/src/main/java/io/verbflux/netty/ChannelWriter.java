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
import org.agrona.MutableDirectBuffer;

/** Copies a channel's flushed bytes into messages, for as long as its stream has room. Only the loop calls. */
final class ChannelWriter implements Encoder<ByteBuffer[]> {
    /** Such a message never waits for the runtime's memory. Above a frame's length, the peer pulls it. */
    static final int MAX_MESSAGE_BYTES = 64 << 10;

    /** What a connection holds for its peer before writes wait in Netty's own buffer. */
    static final int HIGH_WATER_BYTES = 2 << 20;

    /** After this much, the loop posts it, so that the peer can begin while more is copied. */
    private static final int TURN_BYTES = 256 << 10;

    private static final int MAX_BUFFERS = 1024;

    private final Connection connection;
    private final SendStream output;
    private final int maxMessageBytes;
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

    void write(ChannelOutboundBuffer flushed, ByteBufAllocator allocator) throws IOException {
        bytesInTurn = 0;
        for (Object next; (next = flushed.current()) != null && output.isWritable(); ) {
            if (bytesInTurn >= TURN_BYTES) {
                output.awaitWritable();
                return;
            } else if (next instanceof FileRegion region) {
                writeFrom(region, flushed, allocator);
            } else {
                ByteBuffer[] buffers = flushed.nioBuffers(MAX_BUFFERS, 2L * maxMessageBytes);
                int length = (int) Math.min(flushed.nioBufferSize(), maxMessageBytes);
                send(buffers, length);
                flushed.removeBytes(length);
            }
        }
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
                send(staging.nioBuffers(), staging.readableBytes());
                flushed.progress(length);
            } finally {
                staging.release();
            }
        }
        if (region.transferred() >= region.count()) {
            flushed.remove();
        }
    }

    private void send(ByteBuffer[] buffers, int length) throws IOException {
        messageBytes = length;
        bytesInTurn += length;
        if (length > 0 && !output.write(buffers, this)) {
            throw SocketErrors.brokenPipe(connection.peerName());
        }
    }

    @Override
    public int maxLength(ByteBuffer[] buffers) {
        return messageBytes;
    }

    /** It moves the positions as a socket would, since Netty keeps the buffers of a message that is half written. */
    @Override
    public int encode(ByteBuffer[] buffers, MutableDirectBuffer out, int offset) {
        for (int i = 0, done = 0; done < messageBytes; i++) {
            ByteBuffer buffer = buffers[i];
            int length = Math.min(buffer.remaining(), messageBytes - done);
            out.putBytes(offset + done, buffer, length);
            done += length;
        }
        return messageBytes;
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
