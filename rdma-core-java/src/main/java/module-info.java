/** The runtime of verbflux: loops, devices, memory, handshake, framing and credits. */
module io.verbflux.core {
    requires transitive org.agrona;
    requires static transitive org.jspecify;
    requires io.verbflux.jni;

    exports io.verbflux.core;
    exports io.verbflux.core.internal.connection to
            io.verbflux;
    exports io.verbflux.core.internal.counters to
            io.verbflux;
    exports io.verbflux.core.internal.datagram to
            io.verbflux;
    exports io.verbflux.core.internal.inbox to
            io.verbflux;
    exports io.verbflux.core.internal.loop to
            io.verbflux;
    exports io.verbflux.core.internal.queue to
            io.verbflux;
    exports io.verbflux.core.internal.region to
            io.verbflux;
    exports io.verbflux.core.internal.runtime to
            io.verbflux;
    exports io.verbflux.core.internal.session to
            io.verbflux;
    exports io.verbflux.core.internal.transfer to
            io.verbflux;

    uses io.verbflux.core.internal.loop.LoopThread.Factory;
}
