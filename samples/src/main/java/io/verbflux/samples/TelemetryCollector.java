package io.verbflux.samples;

import io.verbflux.BoundServer;
import io.verbflux.Envelope;
import io.verbflux.RdmaClient;
import io.verbflux.RdmaConnection;
import io.verbflux.RdmaServer;
import io.verbflux.core.Codecs;
import java.util.LongSummaryStatistics;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/**
 * Collects readings and logs from many agents, in two inboxes. The logs go to a slow sink that blocks. That slows the
 * agents' logs down to the sink's pace, and leaves their readings flowing. Usage: {@code TelemetryCollector [HOST]}.
 */
public final class TelemetryCollector {
    private static final String READINGS = "readings";
    private static final String LOGS = "logs";

    private final BoundServer server;

    TelemetryCollector(String host) {
        server = RdmaServer.create().host(host).inbox(READINGS).inbox(LOGS).bindNow();
    }

    /** Runs a collector and some agents, and prints when each inbox has received all its messages. */
    public static void main(String[] args) {
        String host = args.length > 0 ? args[0] : "localhost";
        int agents = 8;
        int readingsEach = 100_000;
        int logsEach = 200;

        TelemetryCollector collector = new TelemetryCollector(host);
        long startNs = System.nanoTime();
        Consumer<String> print =
                text -> System.out.printf("%5d ms  %s%n", (System.nanoTime() - startNs) / 1_000_000, text);
        try {
            Mono.when(
                            collector
                                    .summarizeReadings(agents * readingsEach)
                                    .doOnNext(all -> print.accept("readings: " + all)),
                            collector
                                    .storeLogs(line -> LockSupport.parkNanos(1_000_000))
                                    .take((long) agents * logsEach)
                                    .count()
                                    .doOnNext(count -> print.accept("logs: " + count + " lines stored")),
                            Flux.range(0, agents)
                                    .flatMap(agent -> report(
                                            host,
                                            collector.port(),
                                            Flux.range(0, readingsEach).map(Integer::longValue),
                                            Flux.range(0, logsEach).map(line -> "agent " + agent + " line " + line))))
                    .block();
        } finally {
            collector.stop();
        }
    }

    /** An agent: sends both streams over one connection, each at the pace of its inbox. */
    static Mono<Void> report(String host, int port, Flux<Long> readings, Flux<String> logs) {
        return Mono.usingWhen(
                RdmaClient.create().host(host).port(port).connect(),
                conn -> Mono.when(
                        conn.sendTo(READINGS, readings, Codecs.int64()), conn.sendTo(LOGS, logs, Codecs.utf8())),
                RdmaConnection::disposeGracefully);
    }

    int port() {
        return server.port();
    }

    /** Quick work stays on the loop. An inbox's signals are serial, so the statistics need no lock. */
    Mono<LongSummaryStatistics> summarizeReadings(int count) {
        return server.receive(READINGS, Codecs.int64())
                .take(count)
                .collect(LongSummaryStatistics::new, (all, reading) -> all.accept(reading.value()));
    }

    /** Emits each line once it is stored. {@code publishOn} moves the blocking sink off the loop. */
    Flux<String> storeLogs(Consumer<String> blockingSink) {
        return server.receive(LOGS, Codecs.utf8())
                .map(Envelope::value)
                .publishOn(Schedulers.boundedElastic())
                .doOnNext(blockingSink);
    }

    void stop() {
        server.disposeGracefully().block();
    }
}
