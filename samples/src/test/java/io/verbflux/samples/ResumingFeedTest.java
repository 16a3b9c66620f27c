package io.verbflux.samples;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbflux.BoundServer;
import io.verbflux.RdmaClient;
import io.verbflux.RdmaConnection;
import io.verbflux.RdmaServer;
import io.verbflux.core.ConnectFailedException;
import io.verbflux.samples.ResumingFeed.Event;
import java.util.Iterator;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

@Tag("contract")
@Timeout(180)
class ResumingFeedTest {
    private static final String HOST = System.getProperty("verbflux.test.host", "localhost");
    private static final long FIRST = 1000;
    private static final String PADDING = "x".repeat(1500);

    private final BlockingQueue<RdmaConnection> accepted = new LinkedBlockingQueue<>();
    private final BlockingQueue<Throwable> retries = new LinkedBlockingQueue<>();
    private final RdmaServer server = RdmaServer.create().host(HOST).handle(conn -> {
        accepted.add(conn);
        return ResumingFeed.serve(conn, ResumingFeedTest::log);
    });
    private BoundServer bound;
    private long expected = FIRST;

    @AfterEach
    void stop() {
        bound.dispose();
    }

    @Test
    void eachEventComesOnceThroughKilledConnectionsAndRestarts() throws InterruptedException {
        bound = server.bindNow();
        try (Stream<Event> stream = follow().toStream(16)) {
            Iterator<Event> events = stream.iterator();
            read(events);
            for (int kills = 0; kills < 3; kills++) {
                accepted.take().dispose();
                readUntilRetry(events);
                read(events);
            }

            for (boolean graceful : new boolean[] {false, true}) {
                if (graceful) {
                    bound.disposeGracefully().subscribe();
                } else {
                    bound.dispose();
                }
                Mono<BoundServer> restart = bound.onDispose()
                        .then(Mono.fromCallable(this::awaitFailedConnect).subscribeOn(Schedulers.boundedElastic()))
                        .then(server.port(bound.port()).bind());
                var restarted = restart.toFuture();
                while (!restarted.isDone()) {
                    read(events);
                }
                bound = restarted.join();
                retries.clear();
                read(events);
            }
        }
        assertThat(accepted).as("the last connection of each server").hasSize(3);
    }

    @Test
    void aRefusalIsNotRetried() {
        bound = server.admit(request -> Mono.just(false)).bindNow();

        assertThatThrownBy(follow()::blockFirst).isInstanceOf(ConnectFailedException.class);
        assertThat(retries).isEmpty();
    }

    @Test
    void aGapIsAnError() {
        bound = server.handle(conn -> ResumingFeed.serve(conn, first -> log(first + 1)))
                .bindNow();

        assertThatThrownBy(follow()::blockFirst).hasMessageContaining("1001 in place of 1000");
    }

    private Flux<Event> follow() {
        return ResumingFeed.follow(RdmaClient.create().host(HOST).port(bound.port()), FIRST, retries::add);
    }

    private static Flux<Event> log(long first) {
        return Flux.range(0, 1_000_000).map(i -> event(first + i));
    }

    private static Event event(long number) {
        return new Event(number, number + PADDING);
    }

    /** More than the iterator holds, and less than the server has sent ahead. */
    private void read(Iterator<Event> events) {
        for (int i = 0; i < 50; i++) {
            assertThat(events.next()).isEqualTo(event(expected++));
        }
    }

    /** What arrived before the connection ended comes first. */
    private void readUntilRetry(Iterator<Event> events) {
        while (retries.poll() == null) {
            read(events);
        }
    }

    private Throwable awaitFailedConnect() throws InterruptedException {
        Throwable failure;
        do {
            failure = retries.take();
        } while (!(failure instanceof ConnectFailedException));
        return failure;
    }
}
