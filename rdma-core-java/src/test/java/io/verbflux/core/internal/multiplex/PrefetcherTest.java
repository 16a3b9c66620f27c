package io.verbflux.core.internal.multiplex;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.verbflux.core.internal.stream.ValueSource;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;

class PrefetcherTest {
    private final Pair pair = new Pair();
    private final End client = pair.client;
    private final End server = pair.server;

    /** A handler's publisher on a thread of its own, whose caller has forecast that many and requested none. */
    private final class Publisher implements ValueSource {
        final Party handler;
        final Party caller;
        final Prefetcher prefetcher;
        long requested;
        int emitted;

        Publisher(int messages, int length, long forecast) {
            handler = Party.sending(messages, length);
            handler.whenWritable = () -> {};
            caller = pair.serve(handler).peer;
            asCaller(() -> caller.stream.forecast(forecast));
            prefetcher = handler.stream.prefetchFrom(this, length);
            prefetcher.start();
        }

        /** Emits while it has demand, with no turn of any loop. */
        Publisher emit() {
            while (emitted < Math.min(requested, handler.lengths.length)) {
                assertTrue(prefetcher.offer(emitted++, handler));
            }
            return this;
        }

        void emitAll() {
            for (int before = -1; before != emitted; client.settle()) {
                before = emitted;
                emit();
            }
        }

        @Override
        public void request(long count) {
            requested += count;
        }

        @Override
        public void onEnd(Throwable failure) {
            assertNull(failure);
            handler.stream.end(null);
        }
    }

    private void asCaller(Runnable action) {
        client.onLoop(action);
        client.settle();
    }

    @Test
    void nothingMovesWithoutDemandAndTheEndComesLast() {
        Publisher publisher = new Publisher(100, 8, Long.MAX_VALUE).emit();
        publisher.prefetcher.finish();
        client.settle();
        assertEquals(100, publisher.emitted);
        assertEquals(0, publisher.caller.received);

        asCaller(() -> publisher.caller.request(99));
        assertEquals(99, publisher.caller.received);
        assertFalse(publisher.caller.inputEnded);

        asCaller(() -> publisher.caller.request(1));
        assertTrue(publisher.caller.inputEnded);
        assertEquals(0, server.heldBytes());
    }

    @Test
    void itAsksForNoMoreThanIsForecast() {
        Publisher publisher = new Publisher(100, 8, 30).emit();
        assertEquals(30, publisher.requested);
        assertThrows(IllegalStateException.class, () -> publisher.prefetcher.offer(30, publisher.handler));

        asCaller(() -> publisher.caller.stream.forecast(45));
        assertEquals(45, publisher.emit().requested);
    }

    @Test
    void itHolds32KibOr128Values() {
        int ofShortest = new Publisher(5000, 8, Long.MAX_VALUE).emit().emitted;
        int ofLonger = new Publisher(5000, 3000, Long.MAX_VALUE).emit().emitted;

        assertTrue(ofShortest >= 1024 && ofShortest <= 1024 + 16, () -> ofShortest + " of 8 bytes");
        assertEquals(127, ofLonger);
    }

    @Test
    void stalledOnesLeaveHalfOfTheShareAndStopNoOther() {
        List<Publisher> stalled = Stream.generate(() -> new Publisher(500, 3000, Long.MAX_VALUE).emit())
                .limit(200)
                .toList();
        long halfShareBytes = server.budget.sending().shareBytes() / 2;
        assertTrue(server.heldBytes() > halfShareBytes - 4000, () -> server.heldBytes() + " bytes are held");
        assertTrue(server.heldBytes() < halfShareBytes + 4000, () -> server.heldBytes() + " bytes are held");

        Publisher last = stalled.get(199);
        assertEquals(0, last.emitted);
        asCaller(() -> last.caller.request(Long.MAX_VALUE));
        last.emitAll();

        assertEquals(500, last.caller.received);
    }

    @Test
    void largeValuesGoOnWhileTheShareIsUsedUp() {
        server.budget.sending().addPrefetched(server.budget.sending().shareBytes());
        Publisher publisher = new Publisher(10, 100_000, Long.MAX_VALUE);

        asCaller(() -> publisher.caller.request(10));
        publisher.emitAll();

        assertEquals(10, publisher.caller.received);
    }

    @ParameterizedTest
    @org.junit.jupiter.params.provider.ValueSource(strings = {"cancel", "reset", "loss"})
    void itsMemoryComesBackAfterA(String ending) {
        Publisher publisher = new Publisher(100, 3000, Long.MAX_VALUE).emit();
        assertTrue(server.heldBytes() > 100 * 3000);

        asCaller(
                switch (ending) {
                    case "cancel" -> publisher.caller.stream::cancel;
                    case "reset" -> () -> publisher.caller.stream.reset(Party.REASON);
                    default -> client::disconnect;
                });

        assertFalse(publisher.prefetcher.offer(0, publisher.handler));
        assertEquals(0, server.heldBytes());
    }
}
