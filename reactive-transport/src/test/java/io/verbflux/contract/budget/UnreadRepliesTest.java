package io.verbflux.contract.budget;

import static io.verbflux.contract.Messages.assertNumbers;
import static io.verbflux.contract.Messages.assertNumbersThenLoss;
import static io.verbflux.contract.Messages.numbers;
import static io.verbflux.contract.Messages.padded;
import static io.verbflux.contract.Regions.MIB;
import static io.verbflux.contract.Testbed.scaled;
import static io.verbflux.core.Codecs.bytes;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.BoundServer;
import io.verbflux.RdmaConnection;
import io.verbflux.contract.Await;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Encoders;
import io.verbflux.contract.ExpectedWarnings;
import io.verbflux.contract.Testbed;
import io.verbflux.core.Codec;
import io.verbflux.core.Encoder;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;

/** Clients that send long messages to an echo server, and never read its replies. */
@ExpectedWarnings("has taken none of its messages")
class UnreadRepliesTest {
    private static final Duration NEVER = Duration.ofHours(1);
    private static final Duration SOON = Duration.ofMillis(scaled(1000, 2500));

    /** Longer than the narrowest window, so that a reply stays with the server until its client asks for it. */
    private static final int LONG_BYTES = scaled(MIB, MIB / 2);

    private static final Codec<Long> LONG = padded(LONG_BYTES);
    private static final int MESSAGES_EACH = 6;

    /** Two replies are more than a quarter of it. */
    private static final long BUDGET_BYTES = 7L * LONG_BYTES;

    private final AtomicLong repliedBytes = new AtomicLong();

    @ContractTest
    void theyFillNoMoreThanTheBudgetAndDelayNoShortMessageOfAnotherClient(Testbed bed) {
        BoundServer server = echoServer(bed, NEVER);
        List<RdmaConnection> unread = floodWithoutReading(bed, server, 12);
        assertThat(Await.settled(repliedBytes::get)).isLessThanOrEqualTo(BUDGET_BYTES);

        RdmaConnection healthy = bed.connect(server);
        for (int lengthBytes : new int[] {64, 5000, 64 << 10}) {
            assertEchoes(healthy, padded(lengthBytes), scaled(50, 10));
        }

        assertThat(unread).noneMatch(RdmaConnection::isDisposed);
    }

    @ContractTest
    void theyHoldUpNoClientWhoseLongMessagesAreFarShorterThanTheirs(Testbed bed) {
        long budgetBytes = 16L * LONG_BYTES;
        BoundServer server = echoServer(bed, NEVER, budgetBytes);
        floodWithoutReading(bed, server, 5);
        Await.until("the server holds a quarter of its budget", () -> repliedBytes.get() > budgetBytes / 4);

        assertEchoes(bed.connect(server), padded(70_000), scaled(50, 5));
    }

    @ContractTest
    void oneIsEndedWithAnErrorSoThatAnotherClientsLongMessagesGetThrough(Testbed bed) {
        BoundServer server = echoServer(bed, SOON);
        List<RdmaConnection> unread = floodWithoutReading(bed, server, 3);

        assertEchoes(bed.connect(server), LONG, 3);

        Await.until("a client is ended", () -> unread.stream().anyMatch(RdmaConnection::isDisposed));
        unread.stream()
                .filter(RdmaConnection::isDisposed)
                .forEach(client -> assertNumbersThenLoss(client.receive(LONG)));
    }

    @ContractTest
    void theServerGoesOnOnceTheyRead(Testbed bed) {
        List<RdmaConnection> unread = floodWithoutReading(bed, echoServer(bed, NEVER), 3);

        // All at once, as a client that still does not read may hold up the others.
        List<CompletableFuture<Void>> reads = unread.stream()
                .map(client ->
                        Await.onThread(() -> assertNumbers(client.receive(LONG).take(MESSAGES_EACH), MESSAGES_EACH)))
                .toList();

        reads.forEach(Await::result);
    }

    @ContractTest
    void theyHoldUpNoLongMessageOnceTheyHaveLeft(Testbed bed) {
        BoundServer server = echoServer(bed, NEVER);
        floodWithoutReading(bed, server, 3).forEach(RdmaConnection::dispose);

        assertEchoes(bed.connect(server), LONG, 3);
    }

    private BoundServer echoServer(Testbed bed, Duration peerTimeout) {
        return echoServer(bed, peerTimeout, BUDGET_BYTES);
    }

    private BoundServer echoServer(Testbed bed, Duration peerTimeout, long budgetBytes) {
        Encoder<byte[]> counting = Encoders.observed(bytes(), reply -> repliedBytes.addAndGet(reply.length));
        return bed.bind(bed.server()
                .runOn(bed.runtime(options -> options.maxBufferedBytes(budgetBytes)))
                .initiatorDepth(1)
                .peerTimeout(peerTimeout)
                .handle(peer -> peer.send(peer.receive(bytes()), counting)));
    }

    private List<RdmaConnection> floodWithoutReading(Testbed bed, BoundServer server, int count) {
        List<RdmaConnection> clients = Stream.generate(
                        () -> bed.connect(bed.client(server).peerTimeout(NEVER)))
                .limit(count)
                .toList();
        clients.forEach(
                client -> bed.own(client.send(numbers(MESSAGES_EACH), LONG).subscribe(null, error -> {})));
        Await.until("the server holds a quarter of its budget", () -> repliedBytes.get() > BUDGET_BYTES / 4);
        Await.settled(repliedBytes::get);
        return clients;
    }

    private static void assertEchoes(RdmaConnection client, Codec<Long> codec, int count) {
        CompletableFuture<Void> sent = client.send(numbers(count), codec).toFuture();
        assertNumbers(client.receive(codec).take(count), count);
        Await.result(sent);
    }
}
