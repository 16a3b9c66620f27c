package io.verbflux.perf.internal.bench.compare;

import io.netty.channel.Channel;
import io.netty.channel.EventLoopGroup;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.netty.RdmaLoopResources;
import io.verbflux.perf.internal.client.LocalServer;
import java.time.Duration;
import org.agrona.CloseHelper;
import reactor.netty.resources.LoopResources;

/** One side's event loop for a trial: on verbflux, or else on the native epoll transport and loopback. */
record NettyLoop(LoopResources resources, String host, String medium, AutoCloseable end) {
    static NettyLoop open(boolean onVerbflux, Trial trial) {
        if (!onVerbflux) {
            return new NettyLoop(NettyTcp.LOOP, NettyTcp.HOST, "tcp", () -> {});
        }
        RdmaRuntime runtime = trial.settings().build();
        LoopResources loop = RdmaLoopResources.create(1, runtime);
        String host = LocalServer.host(runtime, trial.settings().provider());
        return new NettyLoop(loop, host, host.equals("localhost") ? "embedded/shared-memory" : "verbs/fabric", () -> {
            loop.disposeLater(Duration.ZERO, Duration.ZERO).block();
            runtime.close();
        });
    }

    EventLoopGroup group() {
        return resources.onServer(true);
    }

    <C extends Channel> Class<? extends C> typeOf(Class<C> kind) {
        return resources.onChannelClass(kind, group());
    }

    /** Closes that, and then the loop. */
    AutoCloseable after(AutoCloseable user) {
        return () -> CloseHelper.closeAll(user, end);
    }
}
