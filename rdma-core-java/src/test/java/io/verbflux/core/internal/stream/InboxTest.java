package io.verbflux.core.internal.stream;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.agrona.DirectBuffer;
import org.agrona.concurrent.UnsafeBuffer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

class InboxTest {
    private static final DirectBuffer EMPTY = new UnsafeBuffer(new byte[0]);

    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final Inbox inbox = new Inbox("orders", Runnable::run);

    @AfterEach
    void stopThreads() {
        threads.shutdownNow();
    }

    @Test
    void busyStreamsTakeTurnsInOrder() {
        ArrayDeque<Integer> woken = new ArrayDeque<>();
        List<Dispatcher> streams = new ArrayList<>();
        for (int i = 0; i < 3; i++) {
            int stream = i;
            streams.add(inbox.newDispatcher(() -> woken.add(stream)));
            streams.get(i).leave(true);
        }
        assertThat(woken).isEmpty();
        inbox.attach(new Collector(1));
        inbox.onDemand();
        for (int turn = 0; turn < 9; turn++) {
            assertThat(woken).containsExactly(turn % 3);
            assertThat(streams.get((turn + 1) % 3).enter()).isNull();
            Dispatcher stream = streams.get(woken.remove());
            assertThat(stream.enter()).isNotNull();
            assertThat(stream.othersWait()).isTrue();
            stream.leave(true);
        }
    }

    @Test
    void aPeersFailureDoesNotEndItButClosingDoesAfterTheLastStream() {
        Collector collector = new Collector(0);
        Dispatcher failed = inbox.newDispatcher(() -> {});
        Dispatcher last = inbox.newDispatcher(() -> {});
        assertThat(inbox.attach(collector)).isTrue();
        assertThat(inbox.attach(new Collector(1))).isFalse();
        failed.onDrained(new IllegalStateException());
        failed.onDrained(new IllegalStateException());
        inbox.close();
        assertThat(collector.ended).isFalse();
        last.onDrained(null);
        assertThat(collector.ended).isTrue();
        assertThat(collector.failure).isNull();
    }

    @Test
    @Timeout(120)
    void signalsFromSeveralLoopsAreSerialAndWithinDemand() throws Exception {
        int loops = 4;
        int count = 10_000;
        SerialSink sink = new SerialSink();
        List<Callable<Void>> work = new ArrayList<>();
        for (int i = 0; i < loops; i++) {
            Semaphore woken = new Semaphore(0);
            Dispatcher stream = inbox.newDispatcher(woken::release);
            work.add(() -> deliver(stream, woken, count));
        }
        work.add(() -> sink.requestInSteps(loops * count));
        inbox.attach(sink);
        inbox.close();
        for (Future<Void> result : threads.invokeAll(work)) {
            result.get();
        }
        assertThat(sink.faulty).isFalse();
        assertThat(sink.countAtEnd).isCompletedWithValue((long) loops * count);
    }

    /** Like a stream, it tries again only when it is woken. */
    private static Void deliver(Dispatcher stream, Semaphore woken, int count) throws InterruptedException {
        for (int left = count; left > 0; ) {
            MessageSink sink = stream.enter();
            if (sink != null && sink.hasDemand()) {
                sink.onMessage(stream, EMPTY, 0, 0);
                left--;
            }
            stream.leave(left > 0);
            if (left > 0) {
                woken.acquire();
            }
        }
        stream.onDrained(null);
        return null;
    }

    private final class SerialSink implements MessageSink {
        private static final int STEP = 7;

        final CompletableFuture<Long> countAtEnd = new CompletableFuture<>();
        volatile boolean faulty;
        private final AtomicBoolean inside = new AtomicBoolean();
        private final AtomicLong demand = new AtomicLong();
        private final Semaphore taken = new Semaphore(STEP);

        /** Not volatile: the inbox must publish it from loop to loop. */
        private long count;

        Void requestInSteps(int total) throws InterruptedException {
            for (int requested = 0; requested < total; requested += STEP) {
                taken.acquire(STEP);
                demand.addAndGet(STEP);
                inbox.onDemand();
            }
            return null;
        }

        @Override
        public boolean isActive() {
            return true;
        }

        @Override
        public boolean hasDemand() {
            return demand.get() > 0;
        }

        @Override
        public Throwable onMessage(Object origin, DirectBuffer in, int offset, int length) {
            if (inside.getAndSet(true) || demand.decrementAndGet() < 0) {
                faulty = true;
            }
            count++;
            taken.release();
            inside.set(false);
            return null;
        }

        @Override
        public void onEnd(Throwable failure) {
            if (inside.get() || failure != null || !countAtEnd.complete(count)) {
                faulty = true;
            }
        }
    }
}
