package io.verbflux.perf.internal.bench.compare;

import io.grpc.CallOptions;
import io.grpc.Drainable;
import io.grpc.KnownLength;
import io.grpc.ManagedChannel;
import io.grpc.MethodDescriptor;
import io.grpc.Server;
import io.grpc.ServerServiceDefinition;
import io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.ServerCallStreamObserver;
import io.grpc.stub.ServerCalls;
import io.grpc.stub.StreamObserver;
import io.netty.channel.socket.ServerSocketChannel;
import io.netty.channel.socket.SocketChannel;
import io.verbflux.perf.internal.bench.workload.Measurement;
import io.verbflux.perf.internal.bench.workload.PingPong;
import io.verbflux.perf.internal.bench.workload.Workload;
import io.verbflux.perf.internal.client.ServiceClient;
import io.verbflux.perf.internal.text.Address;
import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import reactor.core.publisher.Mono;

/** gRPC in plain text, with arrays for messages and no thread but one event loop at each side. */
final class GrpcAdapter implements Adapter {
    private static final MethodDescriptor<byte[], byte[]> ECHO = MethodDescriptor.newBuilder(new Arrays(), new Arrays())
            .setType(MethodDescriptor.MethodType.UNARY)
            .setFullMethodName("bench/echo")
            .build();

    /** Its request is the time in nanoseconds, and its replies come as fast as flow control lets them. */
    private static final MethodDescriptor<byte[], byte[]> FLOOD = ECHO.toBuilder()
            .setType(MethodDescriptor.MethodType.SERVER_STREAMING)
            .setFullMethodName("bench/flood")
            .build();

    private final boolean onVerbflux;

    GrpcAdapter(boolean onVerbflux) {
        this.onVerbflux = onVerbflux;
    }

    @Override
    public Responder respond(Trial trial) throws IOException {
        NettyLoop loop = NettyLoop.open(onVerbflux, trial);
        byte[] reply = new byte[trial.sizeBytes()];
        Server server = NettyServerBuilder.forAddress(new InetSocketAddress(loop.host(), 0))
                .channelType(loop.typeOf(ServerSocketChannel.class))
                .bossEventLoopGroup(loop.group())
                .workerEventLoopGroup(loop.group())
                .directExecutor()
                .addService(ServerServiceDefinition.builder("bench")
                        .addMethod(ECHO, ServerCalls.asyncUnaryCall((request, replies) -> {
                            replies.onNext(request);
                            replies.onCompleted();
                        }))
                        .addMethod(
                                FLOOD,
                                ServerCalls.asyncServerStreamingCall((request, replies) -> flood(
                                        (ServerCallStreamObserver<byte[]>) replies,
                                        ByteBuffer.wrap(request).getLong(),
                                        reply)))
                        .build())
                .build()
                .start();
        return new Responder(
                new Address(loop.host(), server.getPort()).toString(),
                loop.after(() -> server.shutdownNow().awaitTermination()));
    }

    private static void flood(ServerCallStreamObserver<byte[]> replies, long durationNs, byte[] reply) {
        long startNs = System.nanoTime();
        AtomicBoolean isDone = new AtomicBoolean();
        replies.setOnReadyHandler(() -> {
            while (!isDone.get() && replies.isReady()) {
                replies.onNext(reply);
                if (System.nanoTime() - startNs >= durationNs) {
                    isDone.set(true);
                    replies.onCompleted();
                }
            }
        });
    }

    @Override
    public Driver connect(Trial trial, String address) {
        Address server = Address.parse(address);
        NettyLoop loop = NettyLoop.open(onVerbflux, trial);
        ManagedChannel channel = NettyChannelBuilder.forAddress(new InetSocketAddress(server.host(), server.port()))
                .channelType(loop.typeOf(SocketChannel.class))
                .eventLoopGroup(loop.group())
                .maxInboundMessageSize(Integer.MAX_VALUE)
                .usePlaintext()
                .directExecutor()
                .disableRetry()
                .build();
        byte[] request = new byte[trial.sizeBytes()];
        Workload workload = trial.echoes()
                ? new PingPong(self -> ClientCalls.asyncUnaryCall(
                        channel.newCall(ECHO, CallOptions.DEFAULT), request, new Replies(self::onReply, self::fail)))
                : duration -> count(channel, duration);
        return new Driver(
                loop.medium(), workload, loop.after(() -> channel.shutdownNow().awaitTermination(1, TimeUnit.MINUTES)));
    }

    private static Measurement count(ManagedChannel channel, Duration duration) {
        CompletableFuture<Long> ended = new CompletableFuture<>();
        Replies replies = new Replies(() -> ended.complete(System.nanoTime()), ended::completeExceptionally);
        byte[] request =
                ByteBuffer.allocate(Long.BYTES).putLong(duration.toNanos()).array();
        long startNs = System.nanoTime();
        ClientCalls.asyncServerStreamingCall(channel.newCall(FLOOD, CallOptions.DEFAULT), request, replies);
        long endNs = ServiceClient.await(Mono.fromFuture(ended), duration);
        return new Measurement(replies.count, endNs - startNs, null);
    }

    private static final class Replies implements StreamObserver<byte[]> {
        private final Runnable onCompleted;
        private final Consumer<Throwable> onError;
        long count;

        Replies(Runnable onCompleted, Consumer<Throwable> onError) {
            this.onCompleted = onCompleted;
            this.onError = onError;
        }

        @Override
        public void onNext(byte[] reply) {
            count++;
        }

        @Override
        public void onError(Throwable failure) {
            onError.accept(failure);
        }

        @Override
        public void onCompleted() {
            onCompleted.run();
        }
    }

    /** gRPC copies it once, as it does Protobuf's. */
    private static final class Drained extends ByteArrayInputStream implements KnownLength, Drainable {
        Drained(byte[] bytes) {
            super(bytes);
        }

        @Override
        public int drainTo(OutputStream target) throws IOException {
            return (int) transferTo(target);
        }
    }

    private static final class Arrays implements MethodDescriptor.Marshaller<byte[]> {
        @Override
        public InputStream stream(byte[] value) {
            return new Drained(value);
        }

        @Override
        public byte[] parse(InputStream stream) {
            try {
                byte[] value = new byte[((KnownLength) stream).available()];
                new DataInputStream(stream).readFully(value);
                return value;
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }
}
