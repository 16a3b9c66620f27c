package io.verbflux.perf.internal.protocol;

import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import org.reactivestreams.Subscription;
import reactor.core.CoreSubscriber;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Operators;

/**
 * One message, again and again, from a plain loop like the one that drives a baseline. {@code Flux.generate} would do
 * the same, but its own bookkeeping is a sixth of the sender's time.
 */
final class Repetition extends Flux<NumberedMessage> {
    private final NumberedMessage message;
    private final long total;
    private final BooleanSupplier running;

    /** It ends after {@code total} messages, or after the burst that finds {@code running} false. */
    Repetition(NumberedMessage message, long total, BooleanSupplier running) {
        this.message = message;
        this.total = total;
        this.running = running;
    }

    @Override
    public void subscribe(CoreSubscriber<? super NumberedMessage> subscriber) {
        subscriber.onSubscribe(new Subscription() {
            private final AtomicLong requested = new AtomicLong();
            private volatile boolean over;
            private long left = total;
            private final int burst = NumberedMessage.burstOf(message.sizeBytes());
            private int leftInBurst = burst;

            @Override
            public void request(long count) {
                if (Operators.validate(count) && requested.getAndAccumulate(count, Operators::addCap) == 0) {
                    for (long batch = count; batch > 0 && !over; batch = requested.addAndGet(-batch)) {
                        emit(batch);
                    }
                }
            }

            private void emit(long batch) {
                for (long wanted = batch; wanted > 0 && !over; ) {
                    int count = (int) Math.min(Math.min(wanted, left), leftInBurst);
                    emitBurst(subscriber, message, count);
                    wanted -= count;
                    left -= count;
                    leftInBurst = leftInBurst == count ? burst : leftInBurst - count;
                    if (!over && (left == 0 || (leftInBurst == burst && !running.getAsBoolean()))) {
                        over = true;
                        subscriber.onComplete();
                    }
                }
            }

            @Override
            public void cancel() {
                over = true;
            }
        });
    }

    private static void emitBurst(CoreSubscriber<? super NumberedMessage> to, NumberedMessage message, int count) {
        for (int i = 0; i < count; i++) {
            to.onNext(message.next());
        }
    }
}
