package io.verbflux.contract.messaging;

import static io.verbflux.core.Codecs.int64;

import io.verbflux.contract.Await;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.Variant;
import java.util.concurrent.CompletableFuture;
import org.reactivestreams.Publisher;
import org.reactivestreams.Subscriber;
import org.reactivestreams.tck.SubscriberBlackboxVerification;
import org.testng.annotations.AfterMethod;
import org.testng.annotations.BeforeMethod;

/** The Reactive Streams rules for subscribers, on the one that {@code send} gives to its publisher. */
public class SendTckTest extends SubscriberBlackboxVerification<Long> {
    private Testbed bed;

    public SendTckTest() {
        super(ReceiveTckTest.environment());
    }

    @BeforeMethod
    public void openTestbed() {
        bed = new Testbed(Variant.RC);
    }

    @AfterMethod(alwaysRun = true)
    public void closeTestbed() {
        bed.close();
    }

    @Override
    @SuppressWarnings("unchecked") // A subscriber of a supertype of Long takes Longs.
    public Subscriber<Long> createSubscriber() {
        Testbed.Pair pair = bed.pair();
        pair.server().receive(int64()).onErrorComplete().subscribe();
        CompletableFuture<Subscriber<? super Long>> captured = new CompletableFuture<>();
        Publisher<Long> capturing = captured::complete;
        pair.client().send(capturing, int64()).onErrorComplete().subscribe();
        return (Subscriber<Long>) Await.result(captured);
    }

    @Override
    public Long createElement(int element) {
        return (long) element;
    }
}
