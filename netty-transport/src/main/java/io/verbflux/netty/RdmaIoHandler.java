package io.verbflux.netty;

import io.netty.channel.Channel;
import io.netty.channel.EventLoop;
import io.netty.channel.IoEvent;
import io.netty.channel.IoEventLoop;
import io.netty.channel.IoHandle;
import io.netty.channel.IoHandler;
import io.netty.channel.IoHandlerContext;
import io.netty.channel.IoOps;
import io.netty.channel.IoRegistration;
import io.netty.channel.nio.NioIoHandle;
import io.verbflux.core.internal.eventloop.Loop;
import io.verbflux.core.internal.runtime.Engine.DrivenLoop;
import io.verbflux.core.internal.verbs.queue.LoopAllocator;
import java.io.IOException;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Lets one of Netty's event loops drive a loop of verbflux, on that loop's thread. Only it calls, but for {@link #wakeup}. */
final class RdmaIoHandler implements IoHandler {
    private static final long MAX_DRAIN_NS = TimeUnit.SECONDS.toNanos(10);
    private static final int DRAIN_SLEEP_MS = 10;

    /** A channel, as far as its loop must know it: to close it at a shutdown. Its events come from its connection. */
    private record Handle(Channel channel) implements IoHandle {
        @Override
        public void handle(IoRegistration registration, IoEvent event) {}

        @Override
        public void close() {
            channel.unsafe().close(channel.unsafe().voidPromise());
        }
    }

    final Loop loop;
    final LoopAllocator allocator;

    /** The connections of closed channels that have not ended yet. */
    final Set<Linger> lingering = new HashSet<>();

    private final Executor executor;
    private final Set<Registration> registrations = new HashSet<>();
    private @Nullable NioBridge nio;

    RdmaIoHandler(DrivenLoop driven, Executor executor) {
        this.loop = driven.loop();
        this.allocator = driven.allocator();
        this.executor = executor;
    }

    static boolean drives(EventLoop eventLoop) {
        return eventLoop instanceof IoEventLoop io && io.isCompatible(Handle.class);
    }

    /** The registration has the handler as its attachment. The channel's loop calls, so this is done at once. */
    static IoRegistration register(Channel channel) {
        return ((IoEventLoop) channel.eventLoop())
                .register(new Handle(channel))
                .syncUninterruptibly()
                .getNow();
    }

    /** Now if this is the loop, and else later. Any thread may call. */
    void runOnLoop(Runnable task) {
        if (loop.inLoop()) {
            task.run();
        } else {
            loop.execute(task);
        }
    }

    @Override
    public int run(IoHandlerContext context) {
        long sleepNs = context.canBlock() ? context.delayNanos(System.nanoTime()) : 0;
        loop.drive((int) Math.min(Integer.MAX_VALUE, Math.max(0, (sleepNs + 999_999) / 1_000_000)));
        return 0;
    }

    @Override
    public void wakeup() {
        if (!loop.inLoop()) {
            loop.wake();
        }
    }

    @Override
    public boolean isCompatible(Class<? extends IoHandle> type) {
        return type == Handle.class || NioIoHandle.class.isAssignableFrom(type);
    }

    @Override
    public IoRegistration register(IoHandle handle) throws IOException {
        if (handle instanceof NioIoHandle socket) {
            nio = nio != null ? nio : new NioBridge(executor);
            return nio.register(socket);
        }
        Registration registration = new Registration((Handle) handle);
        registrations.add(registration);
        return registration;
    }

    @Override
    public void prepareToDestroy() {
        List.copyOf(registrations).forEach(registration -> registration.handle.close());
        if (nio != null) {
            nio.closeChannels();
        }
    }

    /** A kernel sends what a closed socket has left, even after the process has gone. Here the process has to. */
    @Override
    public void destroy() {
        prepareToDestroy(); // for channels that the last tasks have registered
        List.copyOf(lingering).forEach(Linger::endGracefully);
        long startNs = System.nanoTime();
        while (!lingering.isEmpty() && System.nanoTime() - startNs < MAX_DRAIN_NS) {
            loop.drive(DRAIN_SLEEP_MS);
        }
        List.copyOf(lingering).forEach(Linger::reset);
        allocator.retire();
        if (nio != null) {
            nio.close();
        }
    }

    private final class Registration implements IoRegistration {
        private final Handle handle;

        Registration(Handle handle) {
            this.handle = handle;
        }

        @Override
        @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"})
        public <T> T attachment() {
            return (T) RdmaIoHandler.this;
        }

        @Override
        public long submit(IoOps ops) {
            throw new UnsupportedOperationException("a connection takes no operations");
        }

        @Override
        public boolean isValid() {
            return registrations.contains(this);
        }

        @Override
        public boolean cancel() {
            return registrations.remove(this);
        }
    }
}
