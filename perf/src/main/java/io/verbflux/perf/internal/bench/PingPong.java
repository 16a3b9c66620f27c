package io.verbflux.perf.internal.bench;

import io.verbflux.RdmaConnection;
import io.verbflux.perf.internal.protocol.MessageView;
import io.verbflux.perf.internal.protocol.NumberedMessage;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import reactor.core.publisher.Mono;

/** One message at a time: each reply's {@code onNext} sends the next, so no thread is woken in between. */
public final class PingPong implements Workload {
    private final RdmaConnection connection;
    private final NumberedMessage ping;
    private final RoundTrips roundTrips = new RoundTrips();
    private volatile CompletableFuture<Measurement> result = new CompletableFuture<>();

    private PingPong(RdmaConnection connection, int sizeBytes) {
        this.connection = connection;
        this.ping = new NumberedMessage(sizeBytes);
    }

    /** Takes over a connection to {@link Service#ECHO}. */
    public static PingPong on(RdmaConnection connection, int sizeBytes) {
        PingPong pingPong = new PingPong(connection, sizeBytes);
        connection
                .receive(new MessageView())
                .subscribe(
                        pingPong::onReply,
                        pingPong::fail,
                        () -> pingPong.fail(new IllegalStateException("the server closed the connection")));
        return pingPong;
    }

    @Override
    public Measurement run(Duration duration) {
        CompletableFuture<Measurement> next = new CompletableFuture<>();
        result = next;
        roundTrips.start(duration);
        sendPing();
        return BenchClient.await(Mono.fromFuture(next), duration);
    }

    private void onReply(MessageView reply) {
        if (roundTrips.onReply()) {
            sendPing();
        } else {
            result.complete(roundTrips.result());
        }
    }

    private void sendPing() {
        if (!connection.trySend(ping.next(), NumberedMessage.ENCODER)) {
            connection.send(Mono.just(ping), NumberedMessage.ENCODER).subscribe(null, this::fail);
        }
    }

    private void fail(Throwable failure) {
        result.completeExceptionally(failure);
    }
}
