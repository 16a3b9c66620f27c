package io.verbflux.perf.internal.bench.compare;

import io.verbflux.perf.internal.process.ChildJvm;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** The transports that can be measured, and how their processes start. */
public enum Implementation {
    VERBFLUX("verbflux"),
    VERBFLUX_THREAD("verbflux, subscribeOn"),
    VERBFLUX_TRY_SEND("verbflux, trySend"),
    VERBFLUX_TCP("verbflux, TCP wire"),
    VERBFLUX_VERBS("verbflux, RDMA device"),
    VERBFLUX_BESIDE_STALLED("verbflux, beside stalled peers"),
    VERBFLUX_MANY_PEERS("verbflux, many peers"),
    VERBFLUX_CONTIGUOUS("verbflux, one readInto"),
    VERBFLUX_CALLS("verbflux, calls"),
    VERBFLUX_REQUESTS("verbflux, 256 requests"),
    VERBFLUX_BESIDE_STREAMS("verbflux, beside idle streams"),
    VERBFLUX_TLS("verbflux, TLS"),
    VERBFLUX_NETTY("Netty on verbflux"),
    VERBFLUX_GRPC("gRPC on verbflux"),
    VERBFLUX_RSOCKET("RSocket on verbflux"),
    AERON("Aeron IPC"),
    JUCX("JUCX"),
    JUCX_GET("JUCX get"),
    JUCX_MAPPED("JUCX get, shared memory"),
    NETTY("Reactor Netty"),
    RSOCKET_TCP("RSocket on TCP"),
    GRPC("gRPC on TCP"),
    SOCKETS("blocking sockets"),
    C("C ping-pong"),
    BARE_C("bare C"),
    BARE_C_TCP("bare C, TCP"),
    PERFTEST("ib_read_bw"),
    CACHE_LINE("one cache line"),
    MEMCPY("memcpy");

    private static final List<String> NETTY_FLAGS = List.of(
            "-Dio.netty.allocator.type=pooled",
            "-Dio.netty.leakDetection.level=disabled",
            "-Dio.netty.buffer.checkAccessible=false",
            "-Dio.netty.buffer.checkBounds=false");

    /** UCX would take the JVM's own use of SIGSEGV for a crash, and needs no hooks in malloc for shared memory. */
    private static final Map<String, String> UCX_ENVIRONMENT =
            Map.of("UCX_TLS", "sm", "UCX_ERROR_SIGNALS", "", "UCX_MEM_EVENTS", "n", "UCX_LOG_FILE", "stderr");

    final String title;

    Implementation(String title) {
        this.title = title;
    }

    /** Whether a failure is the product's, which ends the comparison, and not that of something to compare it with. */
    boolean isVerbflux() {
        return name().startsWith(VERBFLUX.name());
    }

    /** Whether its speed depends on the JVM's compiler. */
    boolean needsWarmUp() {
        return this != C && this != BARE_C && this != BARE_C_TCP && this != PERFTEST;
    }

    /** Call only in this implementation's own process: no other has its classes. */
    Adapter create() {
        return switch (this) {
            case VERBFLUX,
                    VERBFLUX_THREAD,
                    VERBFLUX_TRY_SEND,
                    VERBFLUX_TCP,
                    VERBFLUX_VERBS,
                    VERBFLUX_TLS,
                    VERBFLUX_CONTIGUOUS,
                    VERBFLUX_MANY_PEERS,
                    VERBFLUX_BESIDE_STALLED -> new VerbfluxAdapter(this);
            case VERBFLUX_CALLS, VERBFLUX_REQUESTS, VERBFLUX_BESIDE_STREAMS -> new CallsAdapter(this);
            case GRPC, VERBFLUX_GRPC -> new GrpcAdapter(this == VERBFLUX_GRPC);
            case AERON -> new AeronAdapter();
            case JUCX -> new JucxAdapter();
            case JUCX_GET, JUCX_MAPPED -> new JucxGetAdapter(this == JUCX_MAPPED);
            case NETTY, VERBFLUX_NETTY -> new NettyAdapter(this == VERBFLUX_NETTY);
            case VERBFLUX_RSOCKET -> new RSocketAdapter.OnVerbflux();
            case RSOCKET_TCP -> new RSocketAdapter.OnTcp();
            case SOCKETS -> new SocketAdapter();
            case C -> new NativeAdapter();
            case BARE_C, BARE_C_TCP -> new BareCopiesAdapter(this == BARE_C_TCP);
            case PERFTEST -> new PerftestAdapter();
            case CACHE_LINE -> new CacheLineAdapter();
            case MEMCPY -> new CopyAdapter();
        };
    }

    ChildJvm.Launch launch() throws IOException {
        // A compiler thread that ended would take its CPU time with it.
        List<String> flags = new ArrayList<>(List.of("-XX:-UseDynamicNumberOfCompilerThreads"));
        flags.addAll(flags());
        return new ChildJvm.Launch(
                flags,
                jars(),
                Worker.class.getName(),
                List.of(name()),
                name().startsWith(JUCX.name()) ? UCX_ENVIRONMENT : Map.of());
    }

    private List<String> flags() {
        return switch (this) {
            case AERON -> List.of("-Dagrona.disable.bounds.checks=true");
            case NETTY, RSOCKET_TCP, VERBFLUX_TLS, VERBFLUX_NETTY, GRPC, VERBFLUX_GRPC -> NETTY_FLAGS;
            case VERBFLUX_MANY_PEERS -> List.of("-Xmx4400m"); // for the largest default budget
            case VERBFLUX_TCP -> List.of("-Dverbflux.embedded.wire=tcp");
            default -> List.of();
        };
    }

    private List<Path> jars() throws IOException {
        return switch (this) {
            case AERON -> PeerFiles.find("aeron-all.jar");
            case JUCX, JUCX_GET, JUCX_MAPPED -> PeerFiles.find("jucx.jar");
            case GRPC, VERBFLUX_GRPC ->
                PeerFiles.find("{grpc-*,netty-*,reactor-netty-*,slf4j-*,guava,failureaccess,perfmark-api}.jar");
            case NETTY, RSOCKET_TCP, VERBFLUX_RSOCKET, VERBFLUX_TLS, VERBFLUX_NETTY ->
                PeerFiles.find("{netty,reactor-netty,rsocket,slf4j}-*.jar");
            default -> List.of();
        };
    }
}
