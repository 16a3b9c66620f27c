package io.verbflux.rsocket;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.verbflux.contract.Await;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.BaseSubscriber;

/** How threads wait for their turn to signal. */
class FrameReceiverTest {
    private final List<String> signals = new CopyOnWriteArrayList<>();
    private final FrameReceiver receiver = new FrameReceiver(
            new BaseSubscriber<>() {
                @Override
                protected void hookOnNext(ByteBuf frame) {
                    signals.add("frame");
                }
            },
            () -> {},
            failure -> {},
            () -> {});

    @Test
    void waitersSleepAndATaskGoesBeforeTheNextFrame() {
        receiver.start();
        CompletableFuture<Void> mayReturn = new CompletableFuture<>();
        CompletableFuture<Void> holder = onThreadUntilItSleeps(() -> receiver.tryRun(() -> Await.result(mayReturn), 0));
        CompletableFuture<Void> frame;
        CompletableFuture<Void> task;
        try {
            frame = onThreadUntilItSleeps(() -> receiver.onNext(Unpooled.EMPTY_BUFFER));
            task = onThreadUntilItSleeps(() -> receiver.tryRun(() -> signals.add("task"), Long.MAX_VALUE));
            assertThat(receiver.tryRun(() -> signals.add("late"), 1_000_000)).isFalse();
        } finally {
            mayReturn.complete(null);
        }

        List.of(holder, frame, task).forEach(Await::result);

        assertThat(signals).containsExactly("task", "frame");
    }

    private static CompletableFuture<Void> onThreadUntilItSleeps(Runnable work) {
        CompletableFuture<Thread> started = new CompletableFuture<>();
        CompletableFuture<Void> done = Await.onThread(() -> {
            started.complete(Thread.currentThread());
            work.run();
        });
        Thread thread = Await.result(started);
        Await.until("the thread sleeps", () -> thread.getState() == Thread.State.TIMED_WAITING);
        return done;
    }
}
