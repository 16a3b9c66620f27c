package io.verbflux.netty;

import io.netty.channel.AbstractServerChannel;
import io.netty.channel.ChannelPromise;
import io.netty.channel.EventLoop;
import io.netty.channel.IoRegistration;
import io.netty.channel.socket.DefaultServerSocketChannelConfig;
import io.netty.channel.socket.ServerSocketChannel;
import io.netty.channel.socket.ServerSocketChannelConfig;
import io.netty.util.NetUtil;
import io.verbflux.core.internal.connection.Options;
import io.verbflux.core.internal.connection.PendingClient;
import io.verbflux.core.internal.connection.Server;
import io.verbflux.core.internal.connection.ServerOptions;
import java.io.IOException;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.SocketAddress;
import java.nio.channels.AlreadyBoundException;
import java.util.ArrayDeque;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.jspecify.annotations.Nullable;

/**
 * Listens for {@link RdmaSocketChannel}s, on an {@link RdmaEventLoopGroup}. A client's connect completes once its channel
 * here is registered with a worker. Up to 1,024 wait for that, for 10 s each, whatever {@code SO_BACKLOG} says. Any thread
 * may call. It lives until it is closed, which leaves the accepted channels open. Binding fails with a {@link
 * java.net.BindException}.
 */
public final class RdmaServerSocketChannel extends AbstractServerChannel implements ServerSocketChannel {
    private final ServerSocketChannelConfig config =
            new DefaultServerSocketChannelConfig(this, ServerSocketOptions.create()) {
                @Override
                protected void autoReadCleared() {
                    isReadPending = false;
                }
            };

    private volatile @Nullable Server server;
    private volatile boolean isOpen = true;
    private volatile boolean isReadPending;

    // The loop's.
    private final ArrayDeque<PendingClient> backlog = new ArrayDeque<>();
    private @Nullable IoRegistration registration;

    /** A channel that is not bound yet. */
    public RdmaServerSocketChannel() {}

    @Override
    protected boolean isCompatible(EventLoop loop) {
        return RdmaIoHandler.drives(loop);
    }

    @Override
    protected void doRegister(ChannelPromise promise) {
        registration = RdmaIoHandler.register(this);
        promise.setSuccess();
    }

    @Override
    protected void doDeregister() {
        if (registration != null) {
            registration.cancel();
            registration = null;
        }
    }

    /** It waits for the runtime's control thread, as Netty expects a bind to be done on return. */
    @Override
    protected void doBind(SocketAddress address) throws IOException {
        InetSocketAddress wanted = SocketErrors.checked(address);
        if (server != null) {
            throw new AlreadyBoundException();
        }
        RdmaIoHandler handler = Objects.requireNonNull(registration).attachment();
        Options options = Options.DEFAULT.withHost(hostOf(wanted.getAddress())).withPort(wanted.getPort(), 0);
        Server bound = Server.deferring(
                handler.allocator,
                ServerOptions.DEFAULT.withCommon(options),
                client -> handler.loop.execute(() -> onClient(client)));
        CompletableFuture<Server> listening = new CompletableFuture<>();
        bound.bind(() -> listening.complete(bound), listening::completeExceptionally);
        try {
            server = listening.join();
            // The runtime may close, or lose its device.
            bound.whenDisposed(() -> handler.loop.execute(() -> {
                if (isActive()) {
                    unsafe().close(unsafe().voidPromise());
                }
            }));
        } catch (CompletionException e) {
            throw SocketErrors.ofBind(Objects.requireNonNull(e.getCause()));
        }
    }

    /** Java's sockets take both IP versions on either wildcard address. */
    private static String hostOf(InetAddress address) {
        boolean isDualStack = address.isAnyLocalAddress()
                && !NetUtil.isIpV4StackPreferred()
                && NetUtil.NETWORK_INTERFACES.stream()
                        .flatMap(NetworkInterface::inetAddresses)
                        .anyMatch(Inet6Address.class::isInstance);
        return isDualStack ? "::" : address.getHostAddress();
    }

    private void onClient(PendingClient client) {
        while (!backlog.isEmpty() && !backlog.element().isWaiting()) {
            backlog.remove();
        }
        backlog.add(client);
        acceptWaiting();
    }

    @Override
    protected void doBeginRead() {
        isReadPending = true;
        if (!backlog.isEmpty()) {
            eventLoop().execute(this::acceptWaiting);
        }
    }

    private void acceptWaiting() {
        for (PendingClient client; isActive() && isReadPending && (client = backlog.poll()) != null; ) {
            if (client.isWaiting()) {
                isReadPending = false;
                pipeline().fireChannelRead(new RdmaSocketChannel(this, client));
                pipeline().fireChannelReadComplete();
            }
        }
    }

    /** The port is free on return. */
    @Override
    protected void doClose() {
        Server bound = isOpen ? server : null;
        isOpen = false;
        if (bound != null) {
            bound.stopAccepting().join();
            bound.disposeWhenEmpty();
        }
    }

    @Override
    public boolean isOpen() {
        return isOpen;
    }

    @Override
    public boolean isActive() {
        return isOpen && server != null;
    }

    @Override
    public ServerSocketChannelConfig config() {
        return config;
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
        Server bound = server;
        return bound == null ? null : bound.address();
    }
}
