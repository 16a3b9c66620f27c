package io.verbflux.netty;

import io.netty.channel.IoEventLoop;
import io.netty.channel.IoHandlerFactory;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.SingleThreadIoEventLoop;
import io.netty.util.concurrent.FastThreadLocalThread;
import io.netty.util.concurrent.RejectedExecutionHandlers;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.core.internal.runtime.Engine;
import io.verbflux.core.internal.runtime.Engine.DrivenLoop;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.Executor;

/**
 * Event loops that poll completion queues and run their channels' handlers, each on one thread. They use the devices,
 * budgets and idle mode of a runtime, beside that runtime's own loops. A server's boss and worker groups must have the
 * same runtime, and one group can be both. NIO channels can be registered too. Any thread may call.
 *
 * <p>As with Netty's own groups, the JVM stays alive until it is shut down. A shutdown first sends what closed channels
 * have left, for up to 10 s.
 */
public final class RdmaEventLoopGroup extends MultiThreadIoEventLoopGroup {
    /** How long tasks may keep a loop from polling. */
    private static final long TASK_QUANTUM_MS = 1;

    /** As {@link #RdmaEventLoopGroup(int)}, with as many threads as the runtime has loops. */
    public RdmaEventLoopGroup() {
        this(0);
    }

    /** As {@link #RdmaEventLoopGroup(int, RdmaRuntime)}, on {@link RdmaRuntime#shared()}. */
    public RdmaEventLoopGroup(int threads) {
        this(threads, RdmaRuntime.shared());
    }

    /**
     * Starts that many threads, up to 256, or with 0 as many as the runtime has loops. Closing the runtime fails the
     * channels, and leaves the group to be shut down.
     *
     * @throws IllegalArgumentException for another number
     * @throws IllegalStateException if the runtime is closed
     */
    public RdmaEventLoopGroup(int threads, RdmaRuntime runtime) {
        this(start(threads, Engine.of(runtime)), false);
    }

    RdmaEventLoopGroup(List<DrivenLoop> loops, boolean isDaemon) {
        super(loops.size(), (Executor) null, handlers(loops.iterator()), loops.iterator());
        if (!isDaemon) {
            // The loops are daemon threads.
            Thread keeper = new Thread(terminationFuture()::awaitUninterruptibly, "verbflux-keep-alive");
            keeper.setDaemon(false);
            keeper.start();
        }
    }

    static List<DrivenLoop> start(int threads, Engine engine) {
        return engine.startDrivenLoops("netty", threads == 0 ? engine.loops().size() : threads);
    }

    private static IoHandlerFactory handlers(Iterator<DrivenLoop> loops) {
        return executor -> new RdmaIoHandler(loops.next(), executor);
    }

    @Override
    protected IoEventLoop newChild(Executor unused, IoHandlerFactory handlers, Object... args) {
        DrivenLoop driven = (DrivenLoop) ((Iterator<?>) args[0]).next();
        Executor onItsThread =
                scheduler -> driven.loop().lend(() -> FastThreadLocalThread.runWithFastThreadLocal(scheduler));
        return new SingleThreadIoEventLoop(
                this, onItsThread, handlers, Integer.MAX_VALUE, RejectedExecutionHandlers.reject(), TASK_QUANTUM_MS) {
            /** Without a quiet period, Netty would leave the channels open if the shutdown began during a task. */
            @Override
            protected boolean confirmShutdown() {
                if (!isShuttingDown()) {
                    return false;
                }
                ioHandler().prepareToDestroy();
                return super.confirmShutdown();
            }
        };
    }
}
