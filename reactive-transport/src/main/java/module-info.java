/** Reactive messaging on RDMA. */
module io.verbflux {
    requires transitive io.verbflux.core;
    requires transitive org.reactivestreams;
    requires transitive reactor.core;
    requires static micrometer.core;

    exports io.verbflux;
    exports io.verbflux.metrics;

    provides io.verbflux.core.internal.loop.RuntimeThread.Factory with
            io.verbflux.internal.NonBlockingThreads;
}
