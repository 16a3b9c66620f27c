/** The runtime of verbflux: loops, devices, memory, handshake, framing and credits. */
module io.verbflux.core {
    requires transitive org.agrona;
    requires static transitive org.jspecify;
    requires static com.fasterxml.jackson.annotation;
    requires io.verbflux.jni;

    exports io.verbflux.core;
    exports io.verbflux.core.internal.connection to
            io.verbflux,
            io.verbflux.netty;
    exports io.verbflux.core.internal.counters to
            io.verbflux;
    exports io.verbflux.core.internal.datagram to
            io.verbflux;
    exports io.verbflux.core.internal.eventloop to
            io.verbflux,
            io.verbflux.netty;
    exports io.verbflux.core.internal.multiplex to
            io.verbflux;
    exports io.verbflux.core.internal.rma to
            io.verbflux;
    exports io.verbflux.core.internal.runtime to
            io.verbflux,
            io.verbflux.netty;
    exports io.verbflux.core.internal.stream to
            io.verbflux,
            io.verbflux.netty;
    exports io.verbflux.core.internal.verbs.queue to
            io.verbflux,
            io.verbflux.netty;

    uses io.verbflux.core.internal.eventloop.LoopThread.Factory;
}
