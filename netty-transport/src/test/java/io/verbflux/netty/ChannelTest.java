package io.verbflux.netty;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.CompositeByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelOption;
import io.netty.channel.ConnectTimeoutException;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.ChannelInputShutdownEvent;
import io.netty.channel.socket.SocketChannel;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.core.Resource;
import io.verbflux.core.internal.counters.Counters;
import io.verbflux.core.internal.eventloop.LoopThread;
import io.verbflux.core.internal.runtime.Engine;
import java.io.IOException;
import java.net.BindException;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketException;
import java.nio.channels.ClosedChannelException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What Netty's own suite leaves out, or checks with a plain socket as the peer. */
@Tag("contract")
@Timeout(300)
@SuppressWarnings("FutureReturnValueIgnored")
class ChannelTest {
    private static final int MIB = 1 << 20;

    @RegisterExtension
    static final Network NETWORK = new Network();

    private final Peer server = new Peer();
    private final Peer client = new Peer();
    private final List<Channel> listeners = new ArrayList<>();

    @AfterEach
    void close() {
        Stream.of(server, client)
                .map(peer -> peer.active.getNow(null))
                .filter(channel -> channel != null && channel.isOpen())
                .forEach(Channel::close);
        listeners.forEach(listener -> listener.close().syncUninterruptibly());
    }

    private InetSocketAddress listen(ServerBootstrap bootstrap) {
        Channel listener = bootstrap
                .childHandler(server)
                .bind(Network.HOST, 0)
                .syncUninterruptibly()
                .channel();
        listeners.add(listener);
        return (InetSocketAddress) listener.localAddress();
    }

    private SocketChannel connect(ServerBootstrap serving, Bootstrap calling) {
        calling.handler(client).connect(listen(serving)).syncUninterruptibly();
        server.channel();
        return client.channel();
    }

    private static ChannelFuture write(Channel channel, long position, int length) {
        return channel.writeAndFlush(Peer.stream(channel.alloc(), position, length));
    }

    private static ServerBootstrap notReading() {
        return NETWORK.server().childOption(ChannelOption.AUTO_READ, false);
    }

    @Test
    void handlersRunOnTheThreadThatPollsAndLargeWritesArePulled() {
        SocketChannel channel = connect(NETWORK.server(), NETWORK.client());
        AtomicLong written = new AtomicLong();

        // Only an arena that the peer pulls from has a memory window.
        Network.await("a memory window is bound", () -> {
            write(channel, written.getAndAdd(200_000), 200_000).syncUninterruptibly();
            return NETWORK.runtime.resources().stream().anyMatch(resource -> resource.kind() == Resource.Kind.WINDOW);
        });
        write(channel, written.getAndAdd(MIB), MIB).addListener(ChannelFutureListener.CLOSE);

        server.assertEndsAfter(written.get());
        assertThat(server.thread).isInstanceOf(LoopThread.class);
        assertThat(server.events).isEmpty();
        assertThat(server.channel().remoteAddress()).isEqualTo(channel.localAddress());
    }

    @Test
    void theBlockedLoopsOfAllGroupsAreCounted() {
        Counters counters = Engine.of(NETWORK.runtime).counters();
        long beforeNs = counters.blockage().totalNs();
        CompletableFuture<Void> release = new CompletableFuture<>();
        try {
            NETWORK.boss.execute(release::join);
            NETWORK.workers.execute(release::join);
            Network.await("both are blocked", () -> counters.blockage().loops() == 2);
        } finally {
            release.complete(null);
        }

        Network.await("none is blocked", () -> counters.blockage().loops() == 0);
        assertThat(counters.blockage().totalNs() - beforeNs).isGreaterThanOrEqualTo(2_000_000_000L);
    }

    @Test
    void thousandsOfPartsAndOneBufferWrittenTwiceArriveInOrder() {
        SocketChannel channel = connect(NETWORK.server(), NETWORK.client());
        ByteBuf period = Peer.stream(channel.alloc(), 0, 251);
        CompositeByteBuf parts = channel.alloc().compositeBuffer(2000);
        for (int part = 0; part < 2000; part++) {
            parts.addComponent(true, Peer.stream(channel.alloc(), 10L * part, 10));
        }

        channel.write(period.retain());
        channel.write(period);
        channel.write(Unpooled.EMPTY_BUFFER);
        channel.write(parts);
        channel.write(Peer.stream(channel.alloc(), 20_000, 100_000).asReadOnly());
        channel.writeAndFlush(Unpooled.wrappedBuffer(new byte[] {(byte) (120_000 % 251)})
                        .asReadOnly())
                .addListener(ChannelFutureListener.CLOSE);

        server.assertEndsAfter(2 * 251 + 120_001);
    }

    @Test
    void autoReadThatAnotherThreadTurnsOffAndOnStaysOn() {
        SocketChannel channel = connect(NETWORK.server(), NETWORK.client());
        CompletableFuture<Void> toggled = new CompletableFuture<>();
        server.channel().eventLoop().execute(toggled::join);

        server.channel().config().setAutoRead(false);
        server.channel().config().setAutoRead(true);
        toggled.complete(null);

        write(channel, 0, 100).addListener(ChannelFutureListener.CLOSE);
        server.assertEndsAfter(100);
    }

    @Test
    void aShutdownThatBeginsDuringATaskClosesTheChannels() {
        EventLoopGroup group = new RdmaEventLoopGroup(1, NETWORK.runtime);
        Channel listener = new ServerBootstrap()
                .group(group)
                .channel(RdmaServerSocketChannel.class)
                .childHandler(server)
                .bind(Network.HOST, 0)
                .syncUninterruptibly()
                .channel();

        group.execute(() -> group.shutdownGracefully(0, 1, TimeUnit.SECONDS));

        Network.await("the group has ended", group::isTerminated);
        assertThat(listener.isOpen()).isFalse();
    }

    @Test
    void shuttingTheInputDownLeavesTheOutputOpen() {
        SocketChannel channel = connect(NETWORK.server(), NETWORK.client());

        channel.shutdownInput().syncUninterruptibly();
        write(channel, 0, 100).syncUninterruptibly();
        Network.await("the first bytes arrive", () -> server.bytes.get() == 100);
        write(channel, 100, 100).addListener(ChannelFutureListener.CLOSE);

        server.assertEndsAfter(200);
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 16})
    void aPeerThatDoesNotReadStopsTheWriterAndLosesNothing(int depth) {
        SocketChannel channel = connect(
                notReading().childOption(RdmaChannelOption.INITIATOR_DEPTH, depth),
                NETWORK.client().option(RdmaChannelOption.INITIATOR_DEPTH, depth));
        long written = 0;
        for (ChannelFuture last = null; last == null || last.awaitUninterruptibly(Network.ON_KERNEL ? 2000 : 200); ) {
            last = write(channel, written, 100_000);
            written += 100_000;
            assertThat(written).isLessThan(5 * MIB);
        }

        assertThat(channel.isWritable()).isFalse();
        assertThat(server.bytes).hasValue(0);
        server.channel().config().setAutoRead(true);
        write(channel, written, 1).addListener(ChannelFutureListener.CLOSE);
        server.assertEndsAfter(written + 1);
    }

    @Test
    void whatWasWrittenBeforeACloseWaitsForAReaderThatIsSlowerThanThePeerTimeout() throws InterruptedException {
        Duration timeout = Duration.ofMillis(Network.ON_KERNEL ? 3000 : 400);
        SocketChannel channel = connect(
                notReading().childOption(RdmaChannelOption.INITIATOR_DEPTH, 1),
                NETWORK.client()
                        .option(RdmaChannelOption.PEER_TIMEOUT, timeout)
                        .option(RdmaChannelOption.INITIATOR_DEPTH, 1));

        write(channel, 0, 450_000).sync().channel().close().sync();
        Thread.sleep(2 * timeout.toMillis());
        server.channel().config().setAutoRead(true);

        server.assertEndsAfter(450_000);
        assertThat(server.events).isEmpty();
    }

    @Test
    void aShutdownOfTheGroupSendsWhatIsLeftAndEndsItsThreads() {
        EventLoopGroup own = new RdmaEventLoopGroup(1, NETWORK.runtime);
        SocketChannel channel =
                connect(NETWORK.server(), new Bootstrap().group(own).channel(RdmaSocketChannel.class));
        Thread loop = own.submit(Thread::currentThread).syncUninterruptibly().getNow();

        write(channel, 0, 400_000).syncUninterruptibly();
        Network.shutDown(own);

        server.assertEndsAfter(400_000);
        assertThat(server.events).isEmpty();
        Network.await("its thread ends", () -> !loop.isAlive());
    }

    @Test
    void eachHalfEndsAloneAndAfterItsData() {
        SocketChannel channel =
                connect(NETWORK.server().childOption(ChannelOption.ALLOW_HALF_CLOSURE, true), NETWORK.client());

        write(channel, 0, 100_000).syncUninterruptibly();
        channel.shutdownOutput().syncUninterruptibly();

        Network.await("the input ends", () -> server.events.contains(ChannelInputShutdownEvent.INSTANCE));
        assertThat(server.bytes).hasValue(100_000);
        assertThat(List.of(channel.isOutputShutdown(), server.channel().isInputShutdown(), channel.isActive()))
                .containsOnly(true);
        assertThat(write(channel, 0, 1).awaitUninterruptibly().cause()).isInstanceOf(ClosedChannelException.class);
        write(server.channel(), 0, 5).addListener(ChannelFutureListener.CLOSE);
        client.assertEndsAfter(5);
    }

    @Test
    void aLingerOfZeroIsAResetAndWritesThatWaitFail() {
        SocketChannel channel = connect(notReading().childOption(ChannelOption.SO_LINGER, 0), NETWORK.client());
        ChannelFuture waiting = write(channel, 0, 6 * MIB);

        server.channel().close();

        assertThat(waiting.awaitUninterruptibly().cause()).isInstanceOf(IOException.class);
        client.assertEndsAfter(0);
    }

    @Test
    void withoutAutoCloseAFailedWriteLeavesTheInputToBeRead() {
        SocketChannel channel = connect(
                NETWORK.server(),
                NETWORK.client().option(ChannelOption.AUTO_CLOSE, false).option(ChannelOption.AUTO_READ, false));
        write(server.channel(), 0, 1000).addListener(ChannelFutureListener.CLOSE);

        Network.await(
                "a write fails",
                () -> !write(channel, 0, 1).awaitUninterruptibly().isSuccess());

        assertThat(List.of(channel.isOpen(), channel.isOutputShutdown())).containsOnly(true);
        channel.config().setAutoRead(true);
        client.assertEndsAfter(1000);
    }

    @Test
    void aWriterLearnsThatItsPeerHasClosed() {
        SocketChannel channel = connect(notReading(), NETWORK.client().option(ChannelOption.ALLOW_HALF_CLOSURE, true));
        server.channel().close().syncUninterruptibly();

        Network.await(
                "a write fails",
                () -> !write(channel, 0, 1000).awaitUninterruptibly().isSuccess());
    }

    @Test
    void aClosedListenerLeavesItsChannelsOpenAndItsPortFree() {
        SocketChannel channel = connect(NETWORK.server(), NETWORK.client());
        InetSocketAddress address = channel.remoteAddress();
        ServerBootstrap again = NETWORK.server().childHandler(new Peer());
        assertThat(again.bind(address).awaitUninterruptibly().cause())
                .isInstanceOf(BindException.class)
                .hasMessageContaining("Address already in use");

        listeners.get(0).close().syncUninterruptibly();

        assertThat(NETWORK.client()
                        .handler(new Peer())
                        .connect(address)
                        .awaitUninterruptibly()
                        .cause())
                .isInstanceOf(ConnectException.class)
                .hasMessageContaining("Connection refused");
        write(channel, 0, 9).addListener(ChannelFutureListener.CLOSE);
        server.assertEndsAfter(9);
    }

    @Test
    void aConnectWaitsUntilTheServerReadsOrItsTimeIsUp() {
        InetSocketAddress address = listen(NETWORK.server().option(ChannelOption.AUTO_READ, false));
        Bootstrap impatient = NETWORK.client().option(ChannelOption.CONNECT_TIMEOUT_MILLIS, 200);

        ChannelFuture patient = NETWORK.client().handler(client).connect(address);
        assertThat(patient.awaitUninterruptibly(Network.ON_KERNEL ? 1000 : 100)).isFalse();
        ChannelFuture late = impatient.handler(new Peer()).connect(address);

        assertThat(late.awaitUninterruptibly().cause()).isInstanceOf(ConnectTimeoutException.class);
        listeners.get(0).read();
        write(patient.syncUninterruptibly().channel(), 0, 3).addListener(ChannelFutureListener.CLOSE);
        server.assertEndsAfter(3);
    }

    @Test
    void aPlainTcpClientIsTurnedAway() throws IOException {
        InetSocketAddress address = listen(NETWORK.server());

        try (Socket socket = new Socket()) {
            socket.setSoTimeout(3000);
            socket.connect(address);
            socket.getOutputStream().write("GET /\r\n".getBytes(UTF_8));
            assertThat(socket.getInputStream().readAllBytes()).hasSizeLessThan(1000);
        } catch (SocketException refusedOrReset) {
            assertThat(refusedOrReset).message().containsAnyOf("refused", "reset");
        }
        assertThat(server.active).isNotDone();
    }

    @Test
    void socketsWorkOnTheSameGroups() {
        SocketChannel channel = connect(
                new ServerBootstrap().group(NETWORK.boss, NETWORK.workers).channel(NioServerSocketChannel.class),
                new Bootstrap().group(NETWORK.workers).channel(NioSocketChannel.class));

        write(channel, 0, 8 * MIB).addListener(ChannelFutureListener.CLOSE);

        server.assertEndsAfter(8 * MIB);
    }

    @Test
    void aGroupOfAnotherKindOrRuntimeSaysSo() {
        EventLoopGroup sockets = new MultiThreadIoEventLoopGroup(1, NioIoHandler.newFactory());
        try (RdmaRuntime other =
                RdmaRuntime.builder().provider(Network.provider()).loops(1).build()) {
            EventLoopGroup foreign = new RdmaEventLoopGroup(1, other);
            InetSocketAddress address =
                    listen(new ServerBootstrap().group(NETWORK.boss, foreign).channel(RdmaServerSocketChannel.class));

            assertThat(NETWORK.client()
                            .handler(client)
                            .connect(address)
                            .awaitUninterruptibly()
                            .cause())
                    .hasMessageContaining("different runtimes");
            assertThat(sockets.register(new RdmaSocketChannel())
                            .awaitUninterruptibly()
                            .cause())
                    .hasMessageContaining("incompatible event loop");
            Network.shutDown(foreign);
        } finally {
            Network.shutDown(sockets);
        }
    }

    @Test
    void aRuntimeThatClosesFailsTheChannelsAndLeavesTheGroupToShutDown() {
        RdmaRuntime other =
                RdmaRuntime.builder().provider(Network.provider()).loops(1).build();
        EventLoopGroup own = new RdmaEventLoopGroup(1, other);
        connect(new ServerBootstrap().group(own).channel(RdmaServerSocketChannel.class), NETWORK.client());

        other.close();

        server.assertEndsAfter(0);
        client.assertEndsAfter(0);
        assertThat(client.events).singleElement().asString().contains("Connection reset by peer");
        listeners.remove(0).closeFuture().syncUninterruptibly();
        Network.shutDown(own);
    }

    @Test
    void theUsualOptionsAreTakenAndABadOneNamesItsLimit() {
        RdmaSocketChannel channel = new RdmaSocketChannel();
        Map<ChannelOption<?>, Object> options = Map.of(
                ChannelOption.TCP_NODELAY, false,
                ChannelOption.SO_KEEPALIVE, true,
                ChannelOption.SO_REUSEADDR, true,
                ChannelOption.SO_SNDBUF, 1234,
                ChannelOption.SO_RCVBUF, 5678,
                ChannelOption.IP_TOS, 104,
                RdmaChannelOption.INITIATOR_DEPTH, 4);

        assertThat(channel.config().setOptions(options)).isTrue();

        assertThat(channel.config().getOptions()).containsAllEntriesOf(options);
        assertThatIllegalArgumentException()
                .isThrownBy(() -> channel.config().setOption(RdmaChannelOption.INITIATOR_DEPTH, -1))
                .withMessageContaining("at least 0");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> new RdmaEventLoopGroup(257, NETWORK.runtime))
                .withMessageContainingAll("257", "256");
    }
}
