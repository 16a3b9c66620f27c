package io.verbflux.netty;

import io.grpc.ChannelCredentials;
import io.grpc.InsecureChannelCredentials;
import io.grpc.InsecureServerCredentials;
import io.grpc.ManagedChannelBuilder;
import io.grpc.ServerBuilder;
import io.grpc.ServerCredentials;
import io.grpc.netty.InternalNettyChannelBuilder;
import io.grpc.netty.InternalNettyServerBuilder;
import io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.NettyServerBuilder;
import io.grpc.testing.integration.AbstractInteropTest;
import java.net.InetSocketAddress;
import org.junit.AfterClass;
import org.junit.BeforeClass;

/** gRPC's own tests of a transport, in plain text. */
public class GrpcInteropTest extends AbstractInteropTest {
    private static final Network NETWORK = new Network();

    @BeforeClass
    public static void open() {
        NETWORK.open();
    }

    @AfterClass
    public static void close() {
        NETWORK.close();
    }

    private RdmaServerSocketChannel listener;

    ServerCredentials serverCredentials() {
        return InsecureServerCredentials.create();
    }

    ChannelCredentials channelCredentials() {
        return InsecureChannelCredentials.create();
    }

    @Override
    protected ServerBuilder<?> getServerBuilder() {
        NettyServerBuilder builder = NettyServerBuilder.forAddress(
                        new InetSocketAddress(Network.HOST, 0), serverCredentials())
                .channelFactory(() -> {
                    RdmaServerSocketChannel channel = new RdmaServerSocketChannel();
                    listener = channel;
                    return channel;
                })
                .bossEventLoopGroup(NETWORK.boss)
                .workerEventLoopGroup(NETWORK.workers)
                .flowControlWindow(TEST_FLOW_CONTROL_WINDOW)
                .maxInboundMessageSize(MAX_MESSAGE_SIZE);
        InternalNettyServerBuilder.setStatsEnabled(builder, false);
        return builder.addStreamTracerFactory(createCustomCensusTracerFactory());
    }

    @Override
    protected ManagedChannelBuilder<?> createChannelBuilder() {
        NettyChannelBuilder builder = NettyChannelBuilder.forAddress(listener.localAddress(), channelCredentials())
                .channelType(RdmaSocketChannel.class)
                .eventLoopGroup(NETWORK.workers)
                .flowControlWindow(TEST_FLOW_CONTROL_WINDOW)
                .maxInboundMessageSize(MAX_MESSAGE_SIZE);
        InternalNettyChannelBuilder.setStatsEnabled(builder, false);
        return builder.intercept(createCensusStatsClientInterceptor());
    }

    @Override
    protected int operationTimeoutMillis() {
        return (int) Network.LIMIT.toMillis();
    }
}
