package io.verbflux.rsocket;

import static io.verbflux.contract.Await.LIMIT;
import static io.verbflux.contract.Failures.assertFails;
import static io.verbflux.rsocket.SendQueueTest.assertInOrder;
import static org.assertj.core.api.Assertions.assertThat;

import io.netty.buffer.ByteBuf;
import io.rsocket.exceptions.ConnectionErrorException;
import io.rsocket.frame.ErrorFrameCodec;
import io.rsocket.frame.FrameHeaderCodec;
import io.verbflux.contract.Await;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.ExpectedWarnings;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.TestbedTest;
import io.verbflux.core.ResourceLimitException;
import io.verbflux.internal.ReactiveConnection;
import io.verbflux.rsocket.Rig.Link;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.extension.RegisterExtension;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** Connections that share one limit on their queued frames. */
@ExpectedWarnings("the most of any connection")
class QueueBudgetTest {
    private static final int FRAME_BYTES = 10_000;

    /** About 370 frames. */
    private final QueueBudget budget = new QueueBudget(4_000_000);

    @RegisterExtension
    final Rig rig = new Rig();

    private Link link(Testbed bed) {
        return rig.link(bed, transport -> transport.budget(budget));
    }

    private void send(Link link, int count) {
        for (int number = 0; number < count; number++) {
            rig.send(link.duplex(), number, FRAME_BYTES);
        }
    }

    private static void assertArrive(Link link, int count) {
        assertInOrder(link.peersFrames().take(count).collectList().block(LIMIT), count);
    }

    private void awaitAllGivenBack() {
        Await.until("the budget is unused", () -> budget.totalBytes() == 0);
    }

    @TestbedTest(Coverage.ONCE)
    void theConnectionThatHoldsTheMostIsEndedAndNotTheOneWhoseFrameWasTooMany(Testbed bed) {
        Link stalled = link(bed);
        Link bystander = link(bed);
        send(stalled, 340);

        send(bystander, 150);

        assertFails(stalled.duplex().onClose(), ResourceLimitException.class, "the most of any connection");
        List<ByteBuf> frames = stalled.peersFrames().collectList().block(LIMIT);
        assertThat(ErrorFrameCodec.dataUtf8(frames.remove(frames.size() - 1)))
                .matches("3\\d{6} bytes of RSocket frames wait .* hold 40\\d{5}, .* limit of 4000000\\. .*-Xmx.*");
        assertInOrder(frames, frames.size());
        assertArrive(bystander, 150);
        assertThat(bystander.duplex().isDisposed()).isFalse();
        awaitAllGivenBack();
    }

    @TestbedTest(Coverage.ONCE)
    void aCloseBeforeTheLoopHasSeenTheEvictionStillReportsIt(Testbed bed) {
        Link stalled = link(bed);
        Link bystander = link(bed);
        send(stalled, 340);

        ((ReactiveConnection) bed.pair().client()).execute(() -> {
            send(bystander, 150);
            stalled.duplex().sendErrorAndClose(new ConnectionErrorException("bye"));
        });

        assertFails(stalled.duplex().onClose(), ResourceLimitException.class, "the most of any connection");
    }

    @TestbedTest(Coverage.ONCE)
    void threadsThatEndEachOthersConnectionsLeaveASmallOneAlone(Testbed bed) {
        Link small = link(bed);
        send(small, 50);
        List<Link> floods = Stream.generate(() -> link(bed)).limit(4).toList();

        floods.stream()
                .map(link -> Await.onThread(() -> send(link, 1000)))
                .toList()
                .forEach(Await::result);

        floods.forEach(link -> assertFails(link.duplex().onClose(), ResourceLimitException.class, "the most"));
        assertArrive(small, 50);
        awaitAllGivenBack();
    }

    @TestbedTest(Coverage.ONCE)
    void onlyAThreadThatMayBlockSleepsAndOnlyWhileItAddsToALongQueue(Testbed bed) {
        Link link = link(bed);
        send(link, 1);

        assertThat(sleepsWhileSending(link, 40)).isZero();
        assertThat(sleepsWhileSending(link, 150)).isPositive();
        assertThat(Mono.fromSupplier(() -> sleepsWhileSending(link, 100))
                        .subscribeOn(Schedulers.parallel())
                        .block(LIMIT))
                .isZero();
    }

    private long sleepsWhileSending(Link link, int count) {
        long thread = Thread.currentThread().getId();
        long before = ManagementFactory.getThreadMXBean().getThreadInfo(thread).getWaitedCount();
        send(link, count);
        return ManagementFactory.getThreadMXBean().getThreadInfo(thread).getWaitedCount() - before;
    }

    @TestbedTest(Coverage.ONCE)
    void aConnectionWithALimitOfItsOwnIsOutsideTheBudget(Testbed bed) {
        Link link = rig.link(bed, transport -> transport.budget(budget).maxQueuedBytes(8_000_000));

        send(link, 600);

        assertThat(budget.totalBytes()).isZero();
        assertArrive(link, 600);
    }

    @TestbedTest(Coverage.ONCE)
    void eachKindOfEndGivesTheBytesBack(Testbed bed) {
        List<Link> links = Stream.generate(() -> link(bed)).limit(3).toList();
        for (Link link : links) {
            link.duplex().receive().onErrorComplete().subscribe();
            send(link, 100);
        }
        assertThat(budget.totalBytes()).isGreaterThan(2_000_000);

        links.get(0).duplex().dispose();
        links.get(1).peer().dispose();
        links.get(2).duplex().sendErrorAndClose(new ConnectionErrorException("bye"));
        Await.completion(links.get(2).peersFrames().then());

        awaitAllGivenBack();
    }

    @TestbedTest(Coverage.ONCE)
    void framesThatAClosingConnectionStillDeliversCount(Testbed bed) {
        Link closing = link(bed);
        Link bystander = link(bed);
        send(closing, 340);
        closing.duplex().sendErrorAndClose(new ConnectionErrorException("bye"));

        send(bystander, 150);

        assertFails(closing.duplex().onClose(), ResourceLimitException.class, "the most of any connection");
        assertArrive(bystander, 150);
        awaitAllGivenBack();
    }

    @TestbedTest(Coverage.ONCE)
    void framesThatRepeatAPayloadCountItOnceAndKeepTheirOwnHeaders(Testbed bed) {
        Link link = link(bed);
        int count = 3000;
        int run = 500;
        for (int frame = 0; frame < count; frame++) {
            rig.send(link.duplex(), 2 * frame + 1, frame / run, frame < count / 2 ? 3000 : FRAME_BYTES);
        }

        List<ByteBuf> frames = link.peersFrames().take(count).collectList().block(LIMIT);

        assertThat(frames.stream().map(frame -> FrameHeaderCodec.streamId(frame) + ": " + Rig.numberOf(frame)))
                .containsExactlyElementsOf(IntStream.range(0, count)
                        .mapToObj(frame -> (2 * frame + 1) + ": " + frame / run)
                        .toList());
        awaitAllGivenBack();
    }

    @TestbedTest(Coverage.ONCE)
    void aCloseDoesNotCopyARepeatedPayloadBeyondTheLimit(Testbed bed) {
        Link link = link(bed);
        for (int frame = 0; frame < 1000; frame++) {
            rig.send(link.duplex(), 0, FRAME_BYTES);
        }

        link.duplex().sendErrorAndClose(new ConnectionErrorException("bye"));

        assertFails(link.duplex().onClose(), ResourceLimitException.class, "limit of 4000000");
        awaitAllGivenBack();
    }
}
