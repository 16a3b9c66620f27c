package io.verbflux.netty;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.ByteBufUtil;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.socket.SocketChannel;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;

/** One end of a connection, and all that has happened to it. */
final class Peer extends ChannelInboundHandlerAdapter {
    final AtomicLong bytes = new AtomicLong();
    final List<Object> events = new CopyOnWriteArrayList<>();
    final CompletableFuture<SocketChannel> active = new CompletableFuture<>();
    final CompletableFuture<Long> bytesAtInactive = new CompletableFuture<>();
    volatile Thread thread;
    volatile long firstWrongByte = -1;

    /** The bytes of a stream from that position on. Each depends on its own position. */
    static ByteBuf stream(ByteBufAllocator allocator, long position, int length) {
        byte[] bytes = new byte[length];
        for (int i = 0; i < length; i++) {
            bytes[i] = byteAt(position + i);
        }
        return allocator.buffer(length).writeBytes(bytes);
    }

    private static byte byteAt(long position) {
        return (byte) (position % 251);
    }

    SocketChannel channel() {
        return active.orTimeout(Network.LIMIT.toSeconds(), TimeUnit.SECONDS).join();
    }

    /** Waits for its end, and asserts that just so much of the stream came before. */
    void assertEndsAfter(long expected) {
        Network.await("it is inactive", bytesAtInactive::isDone);
        assertThat(bytesAtInactive.join()).isEqualTo(expected);
        assertThat(firstWrongByte).isNegative();
    }

    @Override
    public void channelActive(ChannelHandlerContext context) {
        active.complete((SocketChannel) context.channel());
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        byte[] read = ByteBufUtil.getBytes((ByteBuf) message);
        ((ByteBuf) message).release();
        thread = Thread.currentThread();
        long position = bytes.get();
        for (int i = 0; i < read.length && firstWrongByte < 0; i++) {
            firstWrongByte = read[i] == byteAt(position + i) ? -1 : position + i;
        }
        bytes.addAndGet(read.length);
    }

    @Override
    public void userEventTriggered(ChannelHandlerContext context, Object event) {
        events.add(event);
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable failure) {
        events.add(failure);
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
        bytesAtInactive.complete(bytes.get());
    }
}
