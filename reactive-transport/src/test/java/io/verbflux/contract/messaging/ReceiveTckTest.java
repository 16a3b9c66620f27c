package io.verbflux.contract.messaging;

import static io.verbflux.contract.Messages.numbers;
import static io.verbflux.core.Codecs.int64;

import io.verbflux.RdmaConnection;
import io.verbflux.contract.Await;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.Variant;
import io.verbflux.core.ConnectionLostException;
import org.reactivestreams.Publisher;
import org.reactivestreams.tck.PublisherVerification;
import org.reactivestreams.tck.TestEnvironment;
import org.testng.annotations.AfterMethod;
import org.testng.annotations.BeforeMethod;

/** The Reactive Streams rules for publishers, on {@code receive}. */
public class ReceiveTckTest extends PublisherVerification<Long> {
    private Testbed bed;
    private Testbed.Acceptor acceptor;

    public ReceiveTckTest() {
        super(environment());
    }

    /** Patient with signals that must come, and brief with those that must not. */
    static TestEnvironment environment() {
        return new TestEnvironment(10_000, 40, 20);
    }

    @BeforeMethod
    public void openTestbed() {
        bed = new Testbed(Variant.RC);
        acceptor = bed.accept(bed.server());
    }

    @AfterMethod(alwaysRun = true)
    public void closeTestbed() {
        bed.close();
    }

    @Override
    public Publisher<Long> createPublisher(long elements) {
        RdmaConnection client = bed.connect(acceptor.bound());
        client.send(numbers(elements), int64())
                .then(client.completeSending())
                .onErrorComplete(ConnectionLostException.class)
                .subscribe();
        return acceptor.next().receive(int64());
    }

    @Override
    public Publisher<Long> createFailedPublisher() {
        bed.connect(acceptor.bound()).dispose();
        RdmaConnection lost = acceptor.next();
        Await.completion(lost.onDispose());
        return lost.receive(int64());
    }
}
