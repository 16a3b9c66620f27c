package io.verbflux.rsocket;

import io.rsocket.Payload;
import io.rsocket.RSocket;
import io.rsocket.test.TransportTest;
import io.rsocket.util.RSocketProxy;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.Variant;
import io.verbflux.core.Idle;
import io.verbflux.core.RdmaRuntime;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.ExtendWith;
import org.reactivestreams.Publisher;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Hooks;
import reactor.core.publisher.Sinks;
import reactor.core.scheduler.Schedulers;

/**
 * RSocket's own suite for transports. At paranoid, it also checks that each buffer of either end was released. It is too
 * slow for the guest's usual run, so {@code scripts/test-kernel} selects it there by name.
 */
@ExtendWith(LeakCheck.class)
@Timeout(value = 20, unit = TimeUnit.MINUTES)
class RdmaTransportTest implements TransportTest {
    /** Held here, or it would be collected with its level. The suite logs thirty lines for each test. */
    private static final Logger SUITE_LOG = Logger.getLogger("io.rsocket.test");

    private Testbed bed;
    private TransportPair<Testbed, CloseableServer> pair;

    @BeforeEach
    void connect() {
        SUITE_LOG.setLevel(Level.WARNING);
        // The suite turns this on. It checks nothing, and takes a stack trace for each operator.
        Hooks.resetOnOperatorDebug();
        bed = new Testbed(Variant.RC);
        // The suite's own threads keep the CPUs busy.
        RdmaRuntime runtime = bed.runtime(options -> options.idle(Idle.SLEEP));
        pair = new TransportPair<>(
                () -> bed,
                (on, server, allocator) -> RdmaClientTransport.create(
                                on.client(server.port()).runOn(runtime).peerTimeout(getTimeout()))
                        .allocator(allocator),
                (on, allocator) -> RdmaServerTransport.create(on.server()
                                .runOn(on.runtime(options -> options.idle(Idle.SLEEP)))
                                .peerTimeout(getTimeout()))
                        .allocator(allocator));
    }

    /** The suite shuts Reactor's shared schedulers down, which later tests need. */
    @AfterEach
    @Override
    public void close() {
        try {
            TransportTest.super.close();
        } finally {
            Schedulers.shutdownNow();
            bed.close();
        }
    }

    @Override
    public Duration getTimeout() {
        return Duration.ofMinutes(15);
    }

    @Override
    public TransportPair<Testbed, CloseableServer> getTransportPair() {
        return pair;
    }

    /**
     * A {@code StepVerifier} spins while it waits, and the suite runs twelve at once, which leaves a small machine no
     * time for the transport. So a channel's subscriber gets its thread back only when there is nothing to wait for.
     */
    @Override
    public RSocket getClient() {
        return new RSocketProxy(TransportTest.super.getClient()) {
            @Override
            public Flux<Payload> requestChannel(Publisher<Payload> payloads) {
                return Flux.from(subscriber -> {
                    Sinks.Empty<Void> over = Sinks.empty();
                    source.requestChannel(payloads)
                            .doFinally(signal -> over.tryEmitEmpty())
                            .subscribe(subscriber);
                    over.asMono().block(getTimeout());
                });
            }
        };
    }

    @Test
    @Tag("slow")
    @Override
    public void requestChannel200_000() {
        TransportTest.super.requestChannel200_000();
    }

    @Test
    @Tag("slow")
    @Override
    public void requestChannel256() {
        TransportTest.super.requestChannel256();
    }
}
