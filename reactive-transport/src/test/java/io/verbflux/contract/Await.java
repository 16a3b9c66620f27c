package io.verbflux.contract;

import static io.verbflux.contract.Testbed.scaled;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;
import org.reactivestreams.Publisher;
import reactor.core.publisher.Mono;
import reactor.test.subscriber.TestSubscriber;

/** Waits on conditions. The limit only turns a hang into a failure, so it is far above what any step needs. */
public final class Await {
    public static final Duration LIMIT = Duration.ofSeconds(Long.getLong("verbflux.test.limitSeconds", scaled(30, 90)));

    /** How long a test watches for something that must not happen. Too short a time can only miss a fault. */
    public static final Duration QUIET = Duration.ofMillis(scaled(60, 150));

    private static final Duration POLL = Duration.ofMillis(scaled(1, 10));

    private Await() {}

    public static void until(String what, BooleanSupplier condition) {
        until(what, LIMIT, condition);
    }

    public static void until(String what, Duration limit, BooleanSupplier condition) {
        long deadlineNs = System.nanoTime() + limit.toNanos();
        while (!condition.getAsBoolean()) {
            if (System.nanoTime() - deadlineNs > 0) {
                throw new AssertionError("waited " + limit.toSeconds() + " s in vain until " + what);
            }
            pause(POLL);
        }
    }

    public static void untilAsserted(Runnable assertions) {
        long deadlineNs = System.nanoTime() + LIMIT.toNanos();
        while (System.nanoTime() - deadlineNs < 0) {
            if (catchThrowable(assertions::run) == null) {
                return;
            }
            pause(POLL);
        }
        assertions.run();
    }

    /** Waits until a counter has left zero and then stands still, and returns it. */
    public static long settled(LongSupplier counter) {
        until("the counter starts", () -> counter.getAsLong() > 0);
        AtomicLong last = new AtomicLong(counter.getAsLong());
        until("the counter stands still", () -> {
            pause(QUIET);
            long now = counter.getAsLong();
            return last.getAndSet(now) == now;
        });
        return last.get();
    }

    /** Asserts that a condition holds now, and still does after {@link #QUIET}. */
    public static void stays(String what, BooleanSupplier condition) {
        assertThat(condition.getAsBoolean()).as(what).isTrue();
        pause(QUIET);
        assertThat(condition.getAsBoolean()).as(what).isTrue();
    }

    public static <T> T result(CompletableFuture<T> future) {
        return Mono.fromFuture(future, true).block(LIMIT);
    }

    public static Throwable failure(CompletableFuture<?> future) {
        Throwable failure = result(future.handle((value, error) -> error));
        assertThat(failure).as("the failure").isNotNull();
        return failure;
    }

    public static void completion(Publisher<Void> publisher) {
        assertThat(values(publisher)).isEmpty();
    }

    /** Asserts that {@code publisher} completes, and returns what it emitted. */
    public static <T> List<T> values(Publisher<T> publisher) {
        TestSubscriber<T> subscriber = end(publisher);
        if (subscriber.isTerminatedError()) {
            throw new AssertionError("expected completion, but got an error", subscriber.expectTerminalError());
        }
        return subscriber.getReceivedOnNext();
    }

    /** Sleeps until {@code publisher} ends. A {@code StepVerifier} would spin, and take a core from what it waits for. */
    static <T> TestSubscriber<T> end(Publisher<T> publisher) {
        TestSubscriber<T> subscriber = TestSubscriber.create();
        publisher.subscribe(subscriber);
        subscriber.block(LIMIT);
        assertThat(subscriber.getProtocolErrors()).as("signals out of turn").isEmpty();
        return subscriber;
    }

    public static CompletableFuture<Void> onThread(Runnable work) {
        return CompletableFuture.runAsync(work, task -> {
            Thread thread = new Thread(task, "test-worker");
            thread.setDaemon(true);
            thread.start();
        });
    }

    /** Keeps the thread busy, as a slow computation does. */
    public static void spin(Duration time) {
        long endNs = System.nanoTime() + time.toNanos();
        while (System.nanoTime() - endNs < 0) {
            Thread.onSpinWait();
        }
    }

    public static void pause(Duration time) {
        try {
            TimeUnit.NANOSECONDS.sleep(time.toNanos());
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new AssertionError("interrupted", e);
        }
    }
}
