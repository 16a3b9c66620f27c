package io.verbflux.samples.grpc;

import io.grpc.BindableService;
import io.grpc.ManagedChannel;
import io.grpc.Server;
import io.grpc.health.v1.HealthCheckRequest;
import io.grpc.health.v1.HealthCheckResponse;
import io.grpc.health.v1.HealthCheckResponse.ServingStatus;
import io.grpc.health.v1.HealthGrpc;
import io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.NettyServerBuilder;
import io.grpc.protobuf.services.HealthStatusManager;
import io.netty.channel.EventLoopGroup;
import io.verbflux.netty.RdmaEventLoopGroup;
import io.verbflux.netty.RdmaServerSocketChannel;
import io.verbflux.netty.RdmaSocketChannel;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.Iterator;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/**
 * gRPC's standard health service, served on RDMA and on TCP at once, and called over both. Only the builders differ. Its
 * argument is an address of this host: that of a card, or by default {@code localhost}.
 */
public final class HealthService {
    private HealthService() {}

    /** Prints what each call answers. */
    public static void main(String[] arguments) throws IOException, InterruptedException {
        run(arguments.length > 0 ? arguments[0] : "localhost", System.out::println);
    }

    static void run(String host, Consumer<String> print) throws IOException, InterruptedException {
        HealthStatusManager health = new HealthStatusManager();
        BindableService service = health.getHealthService();
        InetSocketAddress address = new InetSocketAddress(host, 0);
        InetSocketAddress tcpAddress = new InetSocketAddress(host, 0);

        // @start region=grpc
        EventLoopGroup group = new RdmaEventLoopGroup(1);

        Server server = NettyServerBuilder.forAddress(address)
                .channelType(RdmaServerSocketChannel.class)
                .bossEventLoopGroup(group)
                .workerEventLoopGroup(group)
                .addService(service)
                .build()
                .start();

        ManagedChannel channel = NettyChannelBuilder.forAddress(host, server.getPort())
                .channelType(RdmaSocketChannel.class)
                .eventLoopGroup(group)
                .usePlaintext()
                .build();
        // @end

        // @start region=grpc-on-both
        Server onTcp = NettyServerBuilder.forAddress(tcpAddress)
                .addService(service)
                .build()
                .start();
        // @end
        ManagedChannel overTcp = NettyChannelBuilder.forAddress(host, onTcp.getPort())
                .usePlaintext()
                .build();

        try {
            HealthCheckRequest whole = HealthCheckRequest.getDefaultInstance();
            print.accept("over RDMA: "
                    + HealthGrpc.newBlockingStub(channel).check(whole).getStatus());
            print.accept("over TCP: "
                    + HealthGrpc.newBlockingStub(overTcp).check(whole).getStatus());

            Iterator<HealthCheckResponse> changes =
                    HealthGrpc.newBlockingStub(channel).watch(whole);
            print.accept("streamed: " + changes.next().getStatus());
            health.setStatus("", ServingStatus.NOT_SERVING);
            print.accept("streamed: " + changes.next().getStatus());
        } finally {
            channel.shutdownNow().awaitTermination(10, TimeUnit.SECONDS);
            overTcp.shutdownNow().awaitTermination(10, TimeUnit.SECONDS);
            server.shutdownNow().awaitTermination();
            onTcp.shutdownNow().awaitTermination();
            group.shutdownGracefully(0, 10, TimeUnit.SECONDS).sync();
        }
    }
}
