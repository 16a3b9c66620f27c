package io.verbflux.perf.internal.bench.compare;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.handler.codec.ByteToMessageDecoder;
import io.netty.handler.codec.LengthFieldBasedFrameDecoder;
import io.verbflux.perf.internal.bench.workload.BlockFetches;
import io.verbflux.perf.internal.bench.workload.Measurement;
import io.verbflux.perf.internal.bench.workload.PingPong;
import io.verbflux.perf.internal.bench.workload.Workload;
import io.verbflux.perf.internal.client.ServiceClient;
import io.verbflux.perf.internal.protocol.Counts;
import io.verbflux.perf.internal.protocol.NumberedMessage;
import io.verbflux.perf.internal.protocol.SequenceCounter;
import io.verbflux.perf.internal.text.Address;
import java.io.IOException;
import java.security.GeneralSecurityException;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.agrona.concurrent.UnsafeBuffer;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;
import reactor.core.scheduler.Schedulers;
import reactor.netty.Connection;
import reactor.netty.DisposableServer;
import reactor.netty.NettyInbound;
import reactor.netty.tcp.TcpClient;

/** Reactor Netty, over TCP or on verbflux: each message is a pooled direct buffer that starts with its length, as an int. */
final class NettyAdapter implements Adapter {
    private static final int HEADER_BYTES = Integer.BYTES;

    /** From this size, joining buffers is cheaper than copying them. */
    private static final int JOIN_BYTES = 32 << 10;

    private final boolean onVerbflux;

    NettyAdapter(boolean onVerbflux) {
        this.onVerbflux = onVerbflux;
    }

    @Override
    public Responder respond(Trial trial) throws IOException, GeneralSecurityException {
        NumberedMessage block = new NumberedMessage(trial.work() == Trial.Work.BLOCKS ? trial.sizeBytes() : 1);
        NettyLoop loop = NettyLoop.open(onVerbflux, trial);
        DisposableServer server = NettyTcp.server(trial.conditions().tls())
                .runOn(loop.resources())
                .host(loop.host())
                .doOnConnection(connection -> splitIntoMessages(connection, trial))
                .handle((in, out) -> {
                    in.withConnection(connection -> {
                        if (trial.work() == Trial.Work.BLOCKS) {
                            Sender sender = new Sender(connection, block.sibling());
                            in.receive().onErrorComplete().subscribe(request -> sender.sendNext());
                        } else {
                            serve(trial, in, connection.channel());
                        }
                    });
                    return out.neverComplete();
                })
                .bindNow();
        return new Responder(new Address(loop.host(), server.port()).toString(), loop.after(server::disposeNow));
    }

    @Override
    public Driver connect(Trial trial, String address) throws IOException, GeneralSecurityException {
        NettyLoop loop = NettyLoop.open(onVerbflux, trial);
        TcpClient tcp = NettyTcp.client(address, trial.conditions().tls()).runOn(loop.resources());
        if (trial.work() == Trial.Work.BLOCKS) {
            List<Connection> clients = Stream.generate(() -> open(trial, tcp))
                    .limit(BlockFetches.CLIENTS)
                    .toList();
            Workload fetches = new BlockFetches(
                    clients.stream().map(client -> fetchBlocks(client, trial)).toList());
            return new Driver(loop.medium(), fetches, loop.after(() -> clients.forEach(Connection::disposeNow)));
        }
        Connection connection = open(trial, tcp);
        Sender sender = new Sender(connection, new NumberedMessage(trial.sizeBytes()));
        Workload workload =
                trial.echoes() ? sender.pingPong(connection.inbound().receive()) : sender.flood();
        return new Driver(loop.medium(), workload, loop.after(connection::disposeNow));
    }

    private static Connection open(Trial trial, TcpClient tcp) {
        return tcp.doOnConnected(connected -> splitIntoMessages(connected, trial))
                .connectNow();
    }

    private static PingPong fetchBlocks(Connection connection, Trial trial) {
        BlockFetches.Verifier verifier = new BlockFetches.Verifier(trial.sizeBytes());
        UnsafeBuffer number = new UnsafeBuffer(new byte[Long.BYTES]);
        return new Sender(connection, new NumberedMessage(BlockFetches.REQUEST_BYTES))
                .pingPong(connection
                        .inbound()
                        .receive()
                        .map(block ->
                                verifier.verify(copyNumber(block, number), 0, block.readableBytes() - HEADER_BYTES)));
    }

    private static UnsafeBuffer copyNumber(ByteBuf message, UnsafeBuffer number) {
        int start = message.readerIndex() + HEADER_BYTES;
        boolean isLong = message.readableBytes() - HEADER_BYTES >= Long.BYTES;
        number.putLong(0, isLong ? message.getLongLE(start) : message.getByte(start));
        return number;
    }

    private static void splitIntoMessages(Connection connection, Trial trial) {
        LengthFieldBasedFrameDecoder decoder = new LengthFieldBasedFrameDecoder(Integer.MAX_VALUE, 0, HEADER_BYTES);
        if (trial.sizeBytes() >= JOIN_BYTES) {
            decoder.setCumulator(ByteToMessageDecoder.COMPOSITE_CUMULATOR);
        }
        connection.addHandlerLast(decoder);
    }

    private static void serve(Trial trial, NettyInbound in, Channel channel) {
        SequenceCounter counter = new SequenceCounter();
        UnsafeBuffer number = new UnsafeBuffer(new byte[Long.BYTES]);
        in.receive().onErrorComplete().subscribe(message -> {
            int length = message.readableBytes() - HEADER_BYTES;
            if (trial.echoes()) {
                write(channel, message.retain());
            } else if (length == 0) {
                write(channel, text(Counts.CODEC.format(counter.mark())));
            } else {
                counter.count(copyNumber(message, number), 0, length);
            }
        });
    }

    /** Straight to the channel, which spares a single message the hop of {@code NettyOutbound.send}'s flush. */
    @SuppressWarnings("FutureReturnValueIgnored") // A void promise reports failures to the pipeline.
    private static void write(Channel channel, ByteBuf message) {
        channel.writeAndFlush(message, channel.voidPromise());
    }

    private static ByteBuf text(String text) {
        byte[] bytes = text.getBytes(UTF_8);
        return Unpooled.buffer().writeInt(bytes.length).writeBytes(bytes);
    }

    private static final class Sender {
        private final Connection connection;
        private final ByteBufAllocator allocator;
        private final NumberedMessage message;
        private final ByteBuf body;

        Sender(Connection connection, NumberedMessage message) {
            this.connection = connection;
            allocator = connection.channel().alloc();
            this.message = message;
            body = Unpooled.unreleasableBuffer(Unpooled.wrappedBuffer(message.body()));
        }

        void sendNext() {
            write(connection.channel(), encode(message.next()));
        }

        PingPong pingPong(Flux<?> replies) {
            PingPong pingPong = new PingPong(self -> sendNext());
            pingPong.follow(replies);
            return pingPong;
        }

        Workload flood() {
            Flux<Counts> answers = connection
                    .inbound()
                    .receive()
                    .map(answer ->
                            Counts.CODEC.parse(answer.skipBytes(HEADER_BYTES).toString(UTF_8)))
                    .publish()
                    .autoConnect(0);
            Mono<Counts> mark = answers.next().or(Mono.create(never -> write(connection.channel(), text(""))));
            Scheduler loop = Schedulers.fromExecutor(connection.channel().eventLoop());
            return duration -> {
                ServiceClient.await(mark, Duration.ZERO);
                Workload.runFor(
                        duration,
                        running -> connection
                                .outbound()
                                .send(message.repeatWhile(running).map(this::encode))
                                .then()
                                .subscribeOn(loop));
                return Measurement.of(ServiceClient.await(mark, Duration.ZERO));
            };
        }

        private ByteBuf encode(NumberedMessage next) {
            int size = next.sizeBytes();
            int copied = size >= JOIN_BYTES ? Long.BYTES : size;
            ByteBuf head =
                    allocator.directBuffer(HEADER_BYTES + copied).writeInt(size).writeBytes(body, 0, copied);
            if (size >= Long.BYTES) {
                head.setLongLE(HEADER_BYTES, next.number());
            } else {
                head.setByte(HEADER_BYTES, (byte) next.number());
            }
            return copied == size
                    ? head
                    : allocator.compositeDirectBuffer(2).addComponents(true, head, body.slice(copied, size - copied));
        }
    }
}
