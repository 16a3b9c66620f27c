package io.verbflux.samples;

import io.verbflux.BoundServer;
import io.verbflux.RdmaClient;
import io.verbflux.RdmaConnection;
import io.verbflux.RdmaServer;
import io.verbflux.core.Codec;
import io.verbflux.core.Codecs;
import io.verbflux.core.ConnectFailedException;
import io.verbflux.core.ConnectionLostException;
import java.nio.ByteOrder;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.LongFunction;
import org.agrona.DirectBuffer;
import org.agrona.MutableDirectBuffer;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.util.retry.Retry;

/**
 * Follows an endless feed of numbered events across lost connections and restarts of its server, and sees each event
 * once. A lost connection leaves no gaps in what it delivered, so the client only has to ask for the next number. The
 * server keeps nothing about its clients, but must be able to replay its log. Usage: {@code ResumingFeed [HOST]}.
 */
public final class ResumingFeed {
    private static final Duration FIRST_BACKOFF = Duration.ofMillis(50);
    private static final Duration MAX_BACKOFF = Duration.ofSeconds(5);
    private static final Codec<Event> EVENT = new EventCodec();

    record Event(long number, String text) {}

    private ResumingFeed() {}

    /** Prints a feed whose server is down for half a second. */
    public static void main(String[] args) {
        String host = args.length > 0 ? args[0] : "localhost";
        LongFunction<Flux<Event>> log = first -> Flux.range(0, Integer.MAX_VALUE)
                .map(i -> new Event(first + i, "tick"))
                .delayElements(Duration.ofMillis(100));
        RdmaServer server = RdmaServer.create().host(host).handle(conn -> serve(conn, log));
        BoundServer original = server.bindNow();
        Mono<BoundServer> restarted = Mono.delay(Duration.ofMillis(800))
                .doOnNext(tick -> original.dispose())
                .then(Mono.delay(Duration.ofMillis(500)))
                .then(server.port(original.port()).bind())
                .cache();
        restarted.subscribe();

        RdmaClient client = RdmaClient.create().host(host).port(original.port());
        follow(client, 0, failure -> System.out.println("retrying: " + failure.getMessage()))
                .take(15)
                .doOnNext(System.out::println)
                .blockLast();
        restarted.flatMap(BoundServer::disposeGracefully).block();
    }

    /** The server's handler. {@code log} gives the events from a number on. */
    static Mono<Void> serve(RdmaConnection conn, LongFunction<Flux<Event>> log) {
        return conn.receive(Codecs.int64()).next().flatMap(first -> conn.send(log.apply(first), EVENT));
    }

    /** The events from {@code first} on. It fails only with an error that a retry cannot fix. */
    static Flux<Event> follow(RdmaClient client, long first, Consumer<Throwable> onRetry) {
        Retry retry = Retry.backoff(Long.MAX_VALUE, FIRST_BACKOFF)
                .maxBackoff(MAX_BACKOFF)
                .transientErrors(true) // An event resets the backoff.
                .filter(ResumingFeed::mayPass)
                .doBeforeRetry(signal -> onRetry.accept(signal.failure()));
        return Flux.defer(() -> {
            AtomicLong next = new AtomicLong(first);
            return Flux.usingWhen(
                            client.connect(), conn -> resume(conn, next), conn -> Mono.fromRunnable(conn::dispose))
                    .retryWhen(retry);
        });
    }

    private static Flux<Event> resume(RdmaConnection conn, AtomicLong next) {
        return conn.send(Mono.just(next.get()), Codecs.int64())
                .thenMany(conn.receive(EVENT))
                .doOnNext(event -> {
                    if (!next.compareAndSet(event.number(), event.number() + 1)) {
                        throw new IllegalStateException("the server sent event " + event.number() + " in place of "
                                + next.get() + ". Its log must reach back that far.");
                    }
                });
    }

    private static boolean mayPass(Throwable failure) {
        if (failure instanceof ConnectFailedException failed) {
            return failed.reason() != ConnectFailedException.Reason.REFUSED
                    && failed.reason() != ConnectFailedException.Reason.INCOMPATIBLE;
        }
        return failure instanceof ConnectionLostException;
    }

    private static final class EventCodec implements Codec<Event> {
        @Override
        public int maxLength(Event event) {
            return Long.BYTES + Codecs.utf8().maxLength(event.text());
        }

        @Override
        public int encode(Event event, MutableDirectBuffer out, int offset) {
            out.putLong(offset, event.number(), ByteOrder.LITTLE_ENDIAN);
            return Long.BYTES + Codecs.utf8().encode(event.text(), out, offset + Long.BYTES);
        }

        @Override
        public Event decode(DirectBuffer in, int offset, int length) {
            if (length < Long.BYTES) {
                throw new IllegalArgumentException("an event has at least 8 bytes, but this one has " + length);
            }
            return new Event(
                    in.getLong(offset, ByteOrder.LITTLE_ENDIAN),
                    Codecs.utf8().decode(in, offset + Long.BYTES, length - Long.BYTES));
        }
    }
}
