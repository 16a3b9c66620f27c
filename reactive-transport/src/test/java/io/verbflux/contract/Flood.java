package io.verbflux.contract;

import static io.verbflux.contract.Messages.endless;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.RdmaConnection;
import io.verbflux.core.ConnectionLostException;
import io.verbflux.core.Encoder;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** A send of endless numbers, running in the background, that counts what its publisher is asked for and gives. */
public final class Flood {
    private final AtomicLong requested = new AtomicLong();
    private final AtomicLong emitted = new AtomicLong();
    private final AtomicBoolean cancelled = new AtomicBoolean();
    private final CompletableFuture<Void> outcome;

    private Flood(Function<Flux<Long>, Mono<Void>> send) {
        outcome = send.apply(endless()
                        .doOnRequest(requested::addAndGet)
                        .doOnNext(number -> emitted.incrementAndGet())
                        .doOnCancel(() -> cancelled.set(true))
                        .hide())
                .toFuture();
    }

    public static Flood of(RdmaConnection connection, Encoder<Long> encoder) {
        return new Flood(numbers -> connection.send(numbers, encoder));
    }

    public static Flood of(RdmaConnection connection, String inbox, Encoder<Long> encoder) {
        return new Flood(numbers -> connection.sendTo(inbox, numbers, encoder));
    }

    /** Waits until all of them are held back. */
    public static void awaitStall(List<Flood> floods) {
        Await.until("every flood starts", () -> floods.stream().allMatch(flood -> flood.emitted() > 0));
        Await.settled(() -> floods.stream().mapToLong(Flood::emitted).sum());
    }

    /** Waits until the publisher is held back. */
    public Flood stalled() {
        awaitStall(List.of(this));
        return this;
    }

    public long requested() {
        return requested.get();
    }

    public long emitted() {
        return emitted.get();
    }

    public CompletableFuture<Void> outcome() {
        return outcome;
    }

    /** Asserts that the send fails for the loss of its connection, and lets go of its publisher. */
    public void assertCutShort() {
        assertThat(Await.failure(outcome)).isInstanceOf(ConnectionLostException.class);
        Await.until("the publisher is cancelled", cancelled::get);
    }
}
