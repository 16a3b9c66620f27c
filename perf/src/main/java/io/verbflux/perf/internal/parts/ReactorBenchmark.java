package io.verbflux.perf.internal.parts;

import io.verbflux.internal.ReceiveFlux;
import io.verbflux.internal.SendSubscriber;
import io.verbflux.perf.internal.protocol.MessageView;
import io.verbflux.perf.internal.protocol.NumberedMessage;
import io.verbflux.perf.internal.protocol.SequenceCounter;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.OperationsPerInvocation;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.reactivestreams.Publisher;
import reactor.core.publisher.Mono;

/**
 * The work of {@link FramingBenchmark} through {@code send} and {@code receive}. What a method takes over its namesake
 * there is the cost of the Reactor layer.
 */
@State(Scope.Thread)
public class ReactorBenchmark {
    private static final int STREAM_MESSAGES = 1 << 16;

    private final SessionPair sessions = new SessionPair();
    private final SequenceCounter counter = new SequenceCounter();
    private final NumberedMessage message = new NumberedMessage(64);

    @Setup
    public void subscribe() {
        ReceiveFlux.values(sessions.serverMessages(), new MessageView()).subscribe(view -> view.countIn(counter));
    }

    @TearDown
    public void check() {
        counter.requireAll(message.number() + 1);
    }

    /** A {@code send} for each message. */
    @Benchmark
    public void single() {
        pass(Mono.just(message.next()));
    }

    /** One {@code send} for many. */
    @Benchmark
    @OperationsPerInvocation(STREAM_MESSAGES)
    public void stream() {
        long last = message.number() + STREAM_MESSAGES;
        pass(message.repeat(STREAM_MESSAGES));
        long remaining = last - message.number();
        if (remaining != 0) {
            throw new IllegalStateException("the send stopped with " + remaining + " messages to go");
        }
    }

    private void pass(Publisher<NumberedMessage> messages) {
        SendSubscriber.send(sessions.clientStream(), messages, NumberedMessage.ENCODER)
                .subscribe();
        sessions.settle();
    }
}
