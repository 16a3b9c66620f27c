package io.verbflux.core.internal.multiplex;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PrefetcherTest {
    private final Pair pair = new Pair();
    private final End client = pair.client;
    private final End server = pair.server;

    /** A handler's publisher on a thread of its own, whose caller has forecast that many and requested none. */
    private final class Publisher implements Prefetcher.Source {
        final Party handler;
        final Party caller;
        final Prefetcher prefetcher;
        long requested;
        int emitted;
        boolean isLazy;
        int handedBackAt;

        Publisher(int messages, int length, long forecast) {
            handler = Party.sending(messages, length);
            handler.whenWritable = () -> {};
            caller = pair.serve(handler).peer;
            asCaller(() -> caller.stream.forecast(forecast));
            prefetcher = handler.stream.tryPrefetch(this, length);
            if (prefetcher != null) {
                prefetcher.start();
            }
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
            if (isLazy) {
                emit();
            }
        }

        @Override
        public void onLazy(int lastLength) {
            handedBackAt = emitted;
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

        assertEquals(1024, ofShortest);
        assertEquals(128, ofLonger);
    }

    @Test
    void stalledOnesLeaveHalfOfTheShareAndStopNoOther() {
        Publisher healthy = new Publisher(500, 3000, Long.MAX_VALUE);
        for (int i = 0; i < 200; i++) {
            new Publisher(500, 3000, Long.MAX_VALUE).emit();
        }
        assertHoldsHalfOfTheShare(8 * 3100);
        assertNull(new Publisher(1, 3000, Long.MAX_VALUE).prefetcher);

        asCaller(() -> healthy.caller.request(Long.MAX_VALUE));
        healthy.emitAll();

        assertEquals(500, healthy.caller.received);
    }

    /** As when one sink feeds them all. */
    @Test
    void valuesThatAreOwedCountBeforeTheyCome() {
        List<Publisher> idle = Stream.generate(() -> new Publisher(1, 60_000, Long.MAX_VALUE))
                .limit(200)
                .toList();

        idle.forEach(Publisher::emit);

        assertHoldsHalfOfTheShare(8 * 60_100);
    }

    private void assertHoldsHalfOfTheShare(int slackBytes) {
        long freeBytes = server.budget.sending().shareBytes() / 2 - server.heldBytes();
        assertTrue(freeBytes >= 0 && freeBytes < slackBytes, () -> freeBytes + " bytes of it are free");
    }

    @Test
    void aCallWithCreditGoesOnWhileOthersHaveOverdrawnTheRuntime() {
        Publisher publisher = new Publisher(10, 100_000, Long.MAX_VALUE);
        server.budget.sending().addPrefetched(3 * server.budget.maxBytes());

        asCaller(() -> publisher.caller.request(10));
        publisher.emitAll();

        assertEquals(10, publisher.caller.received);
    }

    @Test
    void aPublisherThatEmitsInsideTheRequestIsHandedBackBehindItsValues() {
        Publisher publisher = new Publisher(100, 8, 1).emit();
        publisher.isLazy = true;

        asCaller(() -> publisher.caller.stream.forecast(100));
        asCaller(() -> publisher.caller.request(publisher.emitted - 1));
        assertEquals(17, publisher.requested);
        assertEquals(0, publisher.handedBackAt);

        asCaller(() -> publisher.caller.request(1));
        assertEquals(17, publisher.handedBackAt);
        assertEquals(17, publisher.caller.received);
        assertFalse(publisher.prefetcher.finish());
        assertEquals(0, server.heldBytes());
    }

    @Test
    void theRoomForValuesThatNeverComeIsGivenBack() {
        Publisher publisher = new Publisher(0, 3000, Long.MAX_VALUE);
        assertTrue(server.heldBytes() > 3000);

        publisher.prefetcher.finish();
        client.settle();

        assertEquals(0, server.heldBytes());
    }

    @ParameterizedTest
    @ValueSource(strings = {"cancel", "reset", "loss"})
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
