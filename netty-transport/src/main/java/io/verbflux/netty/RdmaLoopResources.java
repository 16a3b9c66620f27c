package io.verbflux.netty;

import io.netty.channel.Channel;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.socket.ServerSocketChannel;
import io.netty.channel.socket.SocketChannel;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.core.internal.eventloop.LoopThread;
import io.verbflux.core.internal.runtime.Engine;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;
import reactor.netty.resources.LoopResources;

/**
 * Puts the TCP and HTTP servers and clients of Reactor Netty that {@code runOn} it on RDMA. Their name lookups and UDP
 * still use sockets. Add {@code io.projectreactor.netty:reactor-netty-core} to use it. Any thread may call. Its threads
 * are daemons, and live until it is disposed.
 */
public final class RdmaLoopResources implements LoopResources {
    /** Reactor Netty's lookups ask for a socket channel just as a client does, to repeat a long answer over TCP. */
    private static final String RESOLVER = "io.netty.resolver.dns.";

    private static final int FRAMES_TO_RESOLVER = 8;

    static {
        Schedulers.registerNonBlockingThreadPredicate(LoopThread.class::isInstance);
    }

    private final EventLoopGroup group;
    private final EventLoopGroup forClients;

    private RdmaLoopResources(EventLoopGroup group) {
        this.group = group;
        this.forClients = LoopResources.colocate(group);
    }

    /** As {@link #create(int, RdmaRuntime)}, on {@link RdmaRuntime#shared()} and with as many threads as that has loops. */
    public static RdmaLoopResources create() {
        return create(0, RdmaRuntime.shared());
    }

    /** Starts threads as {@link RdmaEventLoopGroup#RdmaEventLoopGroup(int, RdmaRuntime)} does, and throws the same. */
    public static RdmaLoopResources create(int threads, RdmaRuntime runtime) {
        return new RdmaLoopResources(
                new RdmaEventLoopGroup(RdmaEventLoopGroup.start(threads, Engine.of(runtime)), true));
    }

    @Override
    public EventLoopGroup onServer(boolean useNative) {
        return group;
    }

    @Override
    public EventLoopGroup onClient(boolean useNative) {
        return forClients;
    }

    @Override
    public <C extends Channel> C onChannel(Class<C> type, EventLoopGroup loops) {
        if (type == ServerSocketChannel.class) {
            return type.cast(new RdmaServerSocketChannel());
        }
        return type == SocketChannel.class && !isForResolver()
                ? type.cast(new RdmaSocketChannel())
                : LoopResources.super.onChannel(type, loops);
    }

    private static boolean isForResolver() {
        return StackWalker.getInstance()
                .walk(frames -> frames.limit(FRAMES_TO_RESOLVER)
                        .anyMatch(frame -> frame.getClassName().startsWith(RESOLVER)));
    }

    @Override
    public <C extends Channel> Class<? extends C> onChannelClass(Class<C> type, EventLoopGroup loops) {
        if (type == ServerSocketChannel.class) {
            return RdmaServerSocketChannel.class.asSubclass(type);
        }
        return type == SocketChannel.class
                ? RdmaSocketChannel.class.asSubclass(type)
                : LoopResources.super.onChannelClass(type, loops);
    }

    @Override
    public boolean daemon() {
        return true;
    }

    @Override
    public Mono<Void> disposeLater(Duration quietPeriod, Duration timeout) {
        return Mono.create(
                sink -> group.shutdownGracefully(quietPeriod.toMillis(), timeout.toMillis(), TimeUnit.MILLISECONDS)
                        .addListener(ended -> sink.success()));
    }

    @Override
    public boolean isDisposed() {
        return group.isShuttingDown();
    }
}
