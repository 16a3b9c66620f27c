package io.verbflux.netty;

import io.netty.buffer.ByteBuf;
import io.netty.channel.AbstractChannel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelMetadata;
import io.netty.channel.ChannelOutboundBuffer;
import io.netty.channel.ChannelPromise;
import io.netty.channel.EventLoop;
import io.netty.channel.FileRegion;
import io.netty.channel.IoRegistration;
import io.netty.channel.socket.ChannelInputShutdownEvent;
import io.netty.channel.socket.ChannelInputShutdownReadComplete;
import io.netty.channel.socket.ServerSocketChannel;
import io.netty.channel.socket.SocketChannel;
import io.netty.channel.socket.SocketChannelConfig;
import io.verbflux.core.internal.connection.ClientOptions;
import io.verbflux.core.internal.connection.Connection;
import io.verbflux.core.internal.connection.Connector;
import io.verbflux.core.internal.connection.PendingClient;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.net.SocketException;
import java.nio.channels.AlreadyConnectedException;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.ConnectionPendingException;
import java.nio.channels.NotYetConnectedException;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * A stream of bytes on an RDMA connection, whose other end is a channel of this kind too. It needs an {@link
 * RdmaEventLoopGroup}, and once connected stays on its loop. Any thread may call, as for all of Netty's channels. It lives
 * until it is closed. It fails as a socket does, with the {@code RdmaException} as the cause.
 */
public final class RdmaSocketChannel extends AbstractChannel implements SocketChannel {
    private static final ChannelMetadata METADATA = new ChannelMetadata(false, 16);

    private final RdmaChannelConfig config = new RdmaChannelConfig(this);
    private final @Nullable PendingClient accepted;
    private volatile @Nullable InetSocketAddress local;
    private volatile @Nullable InetSocketAddress remote;
    private volatile @Nullable Link link;
    private volatile boolean isOpen = true;
    private volatile boolean isInputShutdown;
    private volatile boolean isOutputShutdown;

    // The loop's.
    private @Nullable IoRegistration registration;
    private @Nullable Connector connector;
    private @Nullable ChannelPromise connecting;
    private boolean wasReadEarly;

    /** What a connected channel has. */
    private record Link(Connection connection, RdmaIoHandler handler, ChannelReader reader, ChannelWriter writer) {}

    /** A client's channel, which is not connected yet. */
    public RdmaSocketChannel() {
        super(null);
        accepted = null;
    }

    RdmaSocketChannel(RdmaServerSocketChannel parent, PendingClient client) {
        super(parent);
        accepted = client;
        local = client.localAddress();
        remote = client.remoteAddress();
    }

    @Override
    protected boolean isCompatible(EventLoop loop) {
        return RdmaIoHandler.drives(loop);
    }

    @Override
    protected void doRegister(ChannelPromise promise) {
        registration = RdmaIoHandler.register(this);
        RdmaIoHandler handler = registration.attachment();
        Link current = link;
        if (current != null && !current.handler().equals(handler)) {
            promise.setFailure(new IllegalStateException(
                    "a connected channel cannot move to another event loop, as its queues are that loop's"));
        } else if (current == null && accepted != null) {
            connecting = promise;
            accepted.accept(
                    handler.allocator,
                    config.toOptions(),
                    connection -> {
                        if (connection.admit()) {
                            onConnected(connection, handler);
                        }
                    },
                    why -> handler.loop.execute(
                            () -> failConnecting(new SocketException("cannot accept " + remote + ": " + why))));
        } else {
            promise.setSuccess();
        }
    }

    @Override
    protected void doDeregister() {
        if (registration != null) {
            registration.cancel();
            registration = null;
        }
    }

    @Override
    protected void doBind(SocketAddress address) {
        local = SocketErrors.checked(address);
    }

    private void startConnecting(InetSocketAddress target, @Nullable SocketAddress source, ChannelPromise promise) {
        if (link != null || connecting != null) {
            throw link != null ? new AlreadyConnectedException() : new ConnectionPendingException();
        }
        InetSocketAddress from = source != null ? SocketErrors.checked(source) : local;
        int timeoutMs = config.getConnectTimeoutMillis();
        ClientOptions options = ClientOptions.DEFAULT
                .withCommon(config.toOptions().withServer(target))
                .withConnectTimeout(Duration.ofMillis(timeoutMs == 0 ? Long.MAX_VALUE : timeoutMs));
        boolean isAnywhere =
                from == null || (from.getPort() == 0 && from.getAddress().isAnyLocalAddress());
        RdmaIoHandler handler = Objects.requireNonNull(registration).attachment();
        connector = new Connector(
                handler.allocator,
                from == null || isAnywhere ? options : options.withLocalAddress(from),
                new byte[0],
                connection -> onConnected(connection, handler),
                failure -> handler.loop.execute(() -> failConnecting(SocketErrors.ofConnect(failure))));
        remote = target;
        connecting = promise;
        promise.addListener(outcome -> {
            if (outcome.isCancelled()) {
                closeNow();
            }
        });
        connector.start();
    }

    @SuppressWarnings("deprecation") // Nothing else drops the address that was cached at the bind.
    private void onConnected(Connection connection, RdmaIoHandler handler) {
        ChannelPromise promise = connecting;
        connecting = null;
        if (promise == null) {
            connection.closer().dispose("its channel was closed");
            return;
        }
        local = connection.localAddress();
        invalidateLocalAddress();
        ChannelReader reader = new ChannelReader(this, connection.messages(), handler.loop);
        link = new Link(
                connection, handler, reader, new ChannelWriter(connection, ((RdmaUnsafe) unsafe())::resumeWriting));
        if (wasReadEarly) {
            reader.read();
        }
        // An accepted channel's promise is that of its registration, which goes on to say that it is active.
        boolean isWanted = promise.trySuccess();
        if (accepted == null) {
            pipeline().fireChannelActive();
        }
        if (!isWanted) {
            closeNow();
        }
    }

    private void failConnecting(Throwable failure) {
        ChannelPromise promise = connecting;
        connecting = null;
        if (promise != null) {
            promise.tryFailure(failure);
            closeNow();
        }
    }

    private void closeNow() {
        unsafe().close(unsafe().voidPromise());
    }

    @Override
    protected void doDisconnect() {
        doClose();
    }

    @Override
    protected void doClose() {
        if (!isOpen) {
            return;
        }
        isOpen = false;
        Link current = link;
        if (current != null) {
            Runnable end = () -> {
                current.reader().stop();
                Linger.start(current.connection(), config.getSoLinger(), current.handler());
            };
            current.handler().runOnLoop(end);
        } else if (accepted != null) {
            accepted.refuse();
        } else if (connector != null) {
            connector.cancel();
        }
        ChannelPromise promise = connecting;
        connecting = null;
        if (promise != null) {
            promise.tryFailure(new ClosedChannelException());
        }
        if (!isRegistered()) {
            doDeregister();
        }
    }

    @Override
    protected void doBeginRead() {
        Link current = link;
        if (current != null) {
            current.reader().read();
        } else {
            wasReadEarly = true;
        }
    }

    void onAutoReadCleared() {
        Link current = link;
        if (current != null && !eventLoop().inEventLoop()) {
            eventLoop().execute(this::onAutoReadCleared);
        } else if (current != null && !config.isAutoRead()) {
            current.reader().cancelRead();
        }
    }

    void onEndOfInput() {
        if (config.isAllowHalfClosure()) {
            isInputShutdown = true;
            pipeline().fireUserEventTriggered(ChannelInputShutdownEvent.INSTANCE);
            pipeline().fireUserEventTriggered(ChannelInputShutdownReadComplete.INSTANCE);
        } else if (!isInputShutdown) {
            closeNow();
        }
    }

    void onReadFailed(Throwable failure) {
        pipeline().fireExceptionCaught(failure);
        closeNow();
    }

    @Override
    protected Object filterOutboundMessage(Object message) {
        if (message instanceof ByteBuf || message instanceof FileRegion) {
            return message;
        }
        throw new UnsupportedOperationException(
                "unsupported message type: " + message.getClass().getSimpleName() + " (expected: ByteBuf, FileRegion)");
    }

    @Override
    protected void doWrite(ChannelOutboundBuffer flushed) throws Exception {
        Objects.requireNonNull(link).writer().write(flushed, alloc());
    }

    @Override
    protected void doShutdownOutput() {
        isOutputShutdown = true;
        CompletableFuture<?> unused = Objects.requireNonNull(link).connection().completeSending();
    }

    private void shutDownInput() {
        if (!isInputShutdown) {
            isInputShutdown = true;
            Objects.requireNonNull(link).reader().discard();
        }
    }

    @Override
    public ChannelFuture shutdownOutput() {
        return shutdownOutput(newPromise());
    }

    @Override
    public ChannelFuture shutdownOutput(ChannelPromise promise) {
        return whenConnected(promise, () -> ((RdmaUnsafe) unsafe()).shutdownOutput(promise));
    }

    @Override
    public ChannelFuture shutdownInput() {
        return shutdownInput(newPromise());
    }

    @Override
    public ChannelFuture shutdownInput(ChannelPromise promise) {
        return whenConnected(promise, () -> {
            shutDownInput();
            promise.trySuccess();
        });
    }

    @Override
    public ChannelFuture shutdown() {
        return shutdown(newPromise());
    }

    @Override
    public ChannelFuture shutdown(ChannelPromise promise) {
        return whenConnected(promise, () -> {
            shutDownInput();
            ((RdmaUnsafe) unsafe()).shutdownOutput(promise);
        });
    }

    private ChannelFuture whenConnected(ChannelPromise promise, Runnable action) {
        if (!eventLoop().inEventLoop()) {
            eventLoop().execute(() -> {
                ChannelFuture unused = whenConnected(promise, action);
            });
        } else if (isActive()) {
            action.run();
        } else {
            promise.tryFailure(isOpen ? new NotYetConnectedException() : new ClosedChannelException());
        }
        return promise;
    }

    @Override
    public boolean isInputShutdown() {
        return isInputShutdown || !isActive();
    }

    @Override
    public boolean isOutputShutdown() {
        return isOutputShutdown || !isActive();
    }

    @Override
    public boolean isShutdown() {
        return isInputShutdown() && isOutputShutdown();
    }

    @Override
    public boolean isOpen() {
        return isOpen;
    }

    @Override
    public boolean isActive() {
        return isOpen && link != null;
    }

    @Override
    public SocketChannelConfig config() {
        return config;
    }

    @Override
    public ChannelMetadata metadata() {
        return METADATA;
    }

    @Override
    public ServerSocketChannel parent() {
        return (ServerSocketChannel) super.parent();
    }

    @Override
    public InetSocketAddress localAddress() {
        return (InetSocketAddress) super.localAddress();
    }

    @Override
    public InetSocketAddress remoteAddress() {
        return (InetSocketAddress) super.remoteAddress();
    }

    @Override
    protected @Nullable SocketAddress localAddress0() {
        return local;
    }

    @Override
    protected @Nullable SocketAddress remoteAddress0() {
        return link == null && accepted == null ? null : remote;
    }

    @Override
    protected AbstractUnsafe newUnsafe() {
        return new RdmaUnsafe();
    }

    private final class RdmaUnsafe extends AbstractUnsafe {
        @Override
        public void connect(SocketAddress target, @Nullable SocketAddress source, ChannelPromise promise) {
            if (!promise.isDone() && ensureOpen(promise)) {
                try {
                    startConnecting(SocketErrors.checked(target), source, promise);
                } catch (RuntimeException e) {
                    promise.tryFailure(e);
                }
            }
        }

        void resumeWriting() {
            flush0();
        }
    }
}
