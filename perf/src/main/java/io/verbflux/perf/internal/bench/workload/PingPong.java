package io.verbflux.perf.internal.bench.workload;

import io.verbflux.RdmaConnection;
import io.verbflux.perf.internal.client.ServiceClient;
import io.verbflux.perf.internal.protocol.MessageView;
import io.verbflux.perf.internal.protocol.NumberedMessage;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** One message at a time: each reply's {@code onNext} sends the next, so no thread is woken in between. */
public final class PingPong implements Workload {
    /** Sends one message, and sees to it that {@code pingPong} hears of the reply or of a failure. */
    public interface Ping {
        void send(PingPong pingPong);
    }

    private final Ping ping;
    private final RoundTrips roundTrips = new RoundTrips();
    private volatile CompletableFuture<Measurement> result = new CompletableFuture<>();

    public PingPong(Ping ping) {
        this.ping = ping;
    }

    /** Takes over a connection to {@link Service#ECHO}. */
    public static PingPong on(RdmaConnection connection, int sizeBytes) {
        return on(connection, sizeBytes, connection.receive(new MessageView()));
    }

    /** The same, for any server that answers each message with one of the {@code replies}. */
    public static PingPong on(RdmaConnection connection, int sizeBytes, Flux<?> replies) {
        NumberedMessage message = new NumberedMessage(sizeBytes);
        PingPong pingPong = new PingPong(self -> {
            if (!connection.trySend(message.next(), NumberedMessage.ENCODER)) {
                connection.send(Mono.just(message), NumberedMessage.ENCODER).subscribe(null, self::fail);
            }
        });
        pingPong.follow(replies);
        return pingPong;
    }

    public void follow(Flux<?> replies) {
        replies.subscribe(
                reply -> onReply(),
                this::fail,
                () -> fail(new IllegalStateException("the server closed the connection")));
    }

    @Override
    public Measurement run(Duration duration) {
        return ServiceClient.await(start(duration), duration);
    }

    /** Begins a run at once, and does not wait for its end. */
    Mono<Measurement> start(Duration duration) {
        CompletableFuture<Measurement> next = new CompletableFuture<>();
        result = next;
        roundTrips.start(duration);
        ping.send(this);
        return Mono.fromFuture(next);
    }

    public void onReply() {
        if (roundTrips.onReply()) {
            ping.send(this);
        } else {
            result.complete(roundTrips.result());
        }
    }

    public void fail(Throwable failure) {
        result.completeExceptionally(failure);
    }
}
