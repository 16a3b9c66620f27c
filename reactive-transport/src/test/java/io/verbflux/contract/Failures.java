package io.verbflux.contract;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.RdmaClient;
import io.verbflux.RdmaConnection;
import io.verbflux.core.ConnectFailedException;
import io.verbflux.core.ConnectFailedException.Reason;
import java.util.List;
import java.util.stream.Stream;
import org.reactivestreams.Publisher;
import reactor.test.subscriber.TestSubscriber;

/** Assertions on how a publisher fails. */
public final class Failures {
    private Failures() {}

    /** Asserts that {@code publisher} fails without a value, with a message that contains all {@code mentions}. */
    public static void assertFails(Publisher<?> publisher, Class<? extends Throwable> type, String... mentions) {
        TestSubscriber<?> subscriber = Await.end(publisher);
        assertThat(subscriber.getReceivedOnNext())
                .as("the values before the failure")
                .isEmpty();
        Throwable error = subscriber.expectTerminalError();
        assertThat(error).isInstanceOf(type);
        Stream.of(mentions).forEach(mention -> assertThat(error).hasMessageContaining(mention));
    }

    public static ConnectFailedException assertConnectFails(RdmaClient client, Reason... oneOf) {
        Throwable error =
                Await.failure(client.connect().doOnNext(RdmaConnection::dispose).toFuture());
        assertThat(error).isInstanceOf(ConnectFailedException.class);
        ConnectFailedException failure = (ConnectFailedException) error;
        assertThat(failure.reason()).as("the reason of %s", failure).isIn(List.of(oneOf));
        return failure;
    }
}
