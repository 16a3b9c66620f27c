package io.verbflux.netty;

import io.netty.buffer.ByteBuf;
import io.netty.channel.RecvByteBufAllocator;
import io.verbflux.core.internal.eventloop.Actor;
import io.verbflux.core.internal.eventloop.Loop;
import io.verbflux.core.internal.stream.MessageSink;
import io.verbflux.core.internal.stream.MessageSource;
import java.nio.ByteBuffer;
import org.agrona.DirectBuffer;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Gives a connection's messages to a pipeline, as reads of a socket would. It has demand only while the channel reads,
 * so credits stop the peer. A read loop lasts until its allocator ends it, or the turn does. Only the loop calls.
 */
@SuppressWarnings("deprecation") // Netty's own API still has only the old type of handle.
final class ChannelReader implements MessageSink {
    private final RdmaSocketChannel channel;
    private final MessageSource source;
    private final Loop loop;
    private final Actor afterTurn = new Actor(this::catchUp);
    private boolean isReadPending;
    private boolean isInReadLoop;
    private boolean isStopped;
    private boolean isDiscarding;

    /** The rest of a message, from when the channel stopped reading. */
    private @Nullable ByteBuf unread;

    private boolean hasEnded;
    private @Nullable Throwable failure;

    ChannelReader(RdmaSocketChannel channel, MessageSource source, Loop loop) {
        this.channel = channel;
        this.source = source;
        this.loop = loop;
        source.attach(this);
    }

    void read() {
        if (!isReadPending && !isStopped) {
            isReadPending = true;
            if (unread != null) {
                loop.schedule(afterTurn);
            } else {
                source.onDemand();
            }
        }
    }

    void cancelRead() {
        isReadPending = false;
    }

    /** Passes nothing more on, and leaves the source to another sink. */
    void stop() {
        isStopped = true;
        source.detach(this);
        dropUnread();
    }

    /** Drops all input from now on, and tells the channel that it has ended. */
    void discard() {
        isDiscarding = true;
        dropUnread();
        source.onDemand();
        onEnd(null);
    }

    private void dropUnread() {
        if (unread != null) {
            unread.release();
            unread = null;
        }
    }

    private RecvByteBufAllocator.Handle handle() {
        return channel.unsafe().recvBufAllocHandle();
    }

    private boolean isReading() {
        return !isStopped && !isDiscarding && (isReadPending || (isInReadLoop && continues()));
    }

    /** A buffer that is not full says nothing here of what has arrived behind it. */
    private boolean continues() {
        return handle() instanceof RecvByteBufAllocator.ExtendedHandle extended
                ? extended.continueReading(() -> true)
                : handle().continueReading();
    }

    @Override
    public boolean isActive() {
        return true;
    }

    @Override
    public boolean hasDemand() {
        return isDiscarding || (unread == null && isReading());
    }

    @Override
    public @Nullable Throwable onMessage(Object origin, DirectBuffer in, int offset, int length) {
        try {
            int taken = deliver(in, offset, length);
            if (taken < length && !isStopped && !isDiscarding) {
                unread = channel.alloc().ioBuffer(length - taken);
                copy(in, offset + taken, unread, length - taken);
            }
        } catch (Throwable t) {
            channel.onReadFailed(t);
        }
        return null;
    }

    /** Returns how much the channel has read. */
    private int deliver(DirectBuffer in, int offset, int length) {
        RecvByteBufAllocator.Handle handle = handle();
        int taken = 0;
        while (taken < length && isReading()) {
            if (!isInReadLoop) {
                isInReadLoop = true;
                handle.reset(channel.config());
                loop.schedule(afterTurn);
            }
            ByteBuf buffer = handle.allocate(channel.alloc());
            int bytes = Math.min(length - taken, Math.max(1, buffer.writableBytes()));
            handle.attemptedBytesRead(buffer.writableBytes());
            copy(in, offset + taken, buffer, bytes);
            taken += bytes;
            handle.lastBytesRead(bytes);
            handle.incMessagesRead(1);
            isReadPending = false;
            channel.pipeline().fireChannelRead(buffer);
            if (!continues()) {
                endReadLoop();
            }
        }
        return taken;
    }

    private static void copy(DirectBuffer in, int offset, ByteBuf target, int length) {
        int at = target.ensureWritable(length).writerIndex();
        in.getBytes(offset, target.internalNioBuffer(at, length), length);
        target.writerIndex(at + length);
    }

    private void endReadLoop() {
        if (isInReadLoop) {
            isInReadLoop = false;
            handle().readComplete();
            channel.pipeline().fireChannelReadComplete();
        }
    }

    @Override
    public void onEnd(@Nullable Throwable cause) {
        hasEnded = true;
        failure = cause;
        loop.schedule(afterTurn);
    }

    private void catchUp() {
        try {
            deliverUnread();
        } catch (Throwable t) {
            channel.onReadFailed(t);
        }
        endReadLoop();
        if (hasEnded && unread == null && !isStopped) {
            isStopped = true;
            if (failure == null) {
                channel.onEndOfInput();
            } else {
                channel.onReadFailed(SocketErrors.reset(failure));
            }
        }
    }

    private void deliverUnread() {
        if (unread == null) {
            return;
        }
        // A handler may close the channel meanwhile, which releases it.
        ByteBuf rest = unread.retain();
        try {
            ByteBuffer bytes = rest.nioBuffer();
            rest.skipBytes(deliver(new UnsafeBuffer(bytes), bytes.position(), bytes.remaining()));
            if (!rest.isReadable()) {
                dropUnread();
                source.onDemand();
            }
        } finally {
            rest.release();
        }
    }
}
