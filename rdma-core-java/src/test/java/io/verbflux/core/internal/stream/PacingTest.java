package io.verbflux.core.internal.stream;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.core.Codecs;
import io.verbflux.core.internal.protocol.ControlFrame;
import io.verbflux.core.internal.protocol.FrameDescriptor;
import io.verbflux.core.internal.protocol.InboxTable;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import org.agrona.concurrent.UnsafeBuffer;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class PacingTest {
    private final Rig client = new Rig(true);
    private final Rig server = new Rig(false);
    private final List<Long> requests = new ArrayList<>();
    private SendDemand send;

    @BeforeEach
    void connect() {
        Rig.connect(client, server);
    }

    @Test
    void aShortAnswerDoesNotEchoAnAckWhoseBufferIsNotPostedAgain() {
        Rig rig = Rig.admittingServer();
        assertThat(rig.session.sendStream(0).trySend(1L, Codecs.int64())).isTrue();
        rig.sent.clear();

        rig.receive(Rig.frame(FrameDescriptor.TYPE_ACK, 0, new byte[0]).putInt(FrameDescriptor.CREDIT_LIMIT_OFFSET, 4));

        assertThat(rig.session.sendShortAnswer()).isFalse();
        rig.settle();
        assertThat(rig.sent).hasSize(1);
        assertThat(rig.session.sendStream(0).trySend(2L, Codecs.int64())).isTrue();
        assertThat(rig.session.sendShortAnswer()).isTrue();
    }

    @Test
    void aShortAnswerGivesBackTheWindowOfTheStreamThatAskedButNotYetItsBuffer() {
        Inbox inbox = new Inbox("orders", Runnable::run);
        inbox.attach(new Collector(Long.MAX_VALUE));
        Rig rig = Rig.withInbox(false, inbox);
        rig.receive(Rig.frame(FrameDescriptor.TYPE_CONTROL, ControlFrame.HELLO.code(), new byte[0]));
        rig.session.welcome(new InboxTable(List.of(new InboxTable.Entry("orders", 0))));
        rig.settle();
        int creditLimit = new UnsafeBuffer(rig.sent.remove()).getInt(FrameDescriptor.CREDIT_LIMIT_OFFSET);

        rig.receive(Rig.frame(FrameDescriptor.tags(FrameDescriptor.TYPE_MESSAGES, 0, 1, 0), 0, new byte[4]));
        assertThat(rig.session.sendStream(0).trySend(1L, Codecs.int64())).isTrue();
        assertThat(rig.session.sendShortAnswer()).isTrue();

        UnsafeBuffer answer = new UnsafeBuffer(rig.sent.remove());
        assertThat(answer.getByte(FrameDescriptor.GRANT_STREAM_OFFSET)).isEqualTo((byte) 1);
        assertThat(answer.getInt(FrameDescriptor.WINDOW_LIMIT_OFFSET)).isEqualTo(Rig.FLOORS.window() + 1);
        assertThat(answer.getInt(FrameDescriptor.CREDIT_LIMIT_OFFSET)).isEqualTo(creditLimit);
    }

    /** Returns how many values an endless publisher is asked for, until the subscriber's demand is used up. */
    private long askedFor(int messageBytes, long demand) {
        byte[] message = new byte[messageBytes];
        server.subscribe(new Collector(demand));
        send = client.session.sendStream(0).newSend(new ValueSource() {
            @Override
            public void request(long count) {
                requests.add(count);
                for (long i = 0; i < count; i++) {
                    send.offer(message, Codecs.bytes());
                }
            }

            @Override
            public void onEnd(Throwable failure) {
                throw new AssertionError("an endless send has ended", failure);
            }
        });
        send.open();
        send.requestFirst();
        Rig.exchange(client, server);
        return requests.stream().mapToLong(n -> n).sum();
    }

    @Test
    void aPublisherIsAskedForAFewValuesAtATimeAndStopsAtTheWindow() {
        int window = 64;
        assertThat(askedFor(200, 1000)).isBetween(1000L + window, 1000L + window + 16);
        assertThat(requests).startsWith(1L).allMatch(count -> count <= 16);
    }

    @Test
    void aPublisherThatEmitsWhenAskedIsAskedForWhatTheReceiveCreditsCarry() {
        askedFor(200, 5000);
        int mostCredits = Rig.FLOORS.queue() + 8;
        assertThat(requests.subList(10, requests.size())).isNotEmpty().allMatch(count -> count <= mostCredits + 1);
    }

    @Test
    void aPublisherOnItsOwnThreadRunsAheadOfTheLoopButOnly32KibibytesAheadOfTheWindow() {
        Collector collector = server.subscribe(new Collector(5000));
        AtomicLong demand = new AtomicLong();
        AtomicLong emitted = new AtomicLong();
        send = client.session.sendStream(0).newSend(new ValueSource() {
            @Override
            public void request(long count) {
                demand.addAndGet(count);
            }

            @Override
            public void onEnd(Throwable failure) {
                throw new AssertionError("an endless send has ended", failure);
            }
        });
        send.open();
        send.requestFirst();
        long longestRun = 0;
        while (emitted.get() < demand.get()) {
            long before = emitted.get();
            CompletableFuture.runAsync(() -> {
                        for (; emitted.get() < demand.get() && emitted.get() < 100_000; emitted.incrementAndGet()) {
                            send.offer(1L, Codecs.int64());
                        }
                    })
                    .join();
            longestRun = Math.max(longestRun, emitted.get() - before);
            Rig.exchange(client, server);
        }
        int valuesInFrame = Rig.PAYLOAD_BYTES / (Long.BYTES + FrameDescriptor.LENGTH_PREFIX_BYTES);
        int waitingValues = (64 + (32 << 10) / Rig.PAYLOAD_BYTES + 1) * valuesInFrame;
        assertThat(collector.messages).hasSize(5000);
        assertThat(longestRun).isGreaterThan(2 * 256);
        assertThat(demand.get()).isBetween(5000L, 5000L + waitingValues + 16);
    }

    @Test
    void aLazyPublisherOfLongMessagesRunsLittleAhead() {
        assertThat(askedFor(256 << 10, 20)).isBetween(21L, 24L);
    }

    @Test
    void moreEmptySendsThanOnePumpHandlesAllEndThoughNoCompletionWakesTheLoop() {
        List<Throwable> ends = new ArrayList<>();
        for (int i = 0; i < 100; i++) {
            SendDemand empty = client.session.sendStream(0).newSend(new ValueSource() {
                @Override
                public void request(long count) {
                    requests.add(count);
                }

                @Override
                public void onEnd(Throwable failure) {
                    ends.add(failure);
                }
            });
            empty.open();
            empty.complete();
        }
        client.settle();
        assertThat(ends).hasSize(100).containsOnlyNulls();
        assertThat(requests).isEmpty();
    }

    @Test
    void sendsThatAreCancelledBehindAStalledPeerAreForgotten() {
        SendStream stream = client.session.sendStream(0);
        askedFor(200, 0);
        List<WeakReference<SendDemand>> cancelled = new ArrayList<>();
        for (int i = 0; i < 1000; i++) {
            cancelled.add(new WeakReference<>(cancelAfterOneValue(stream, i % 2 == 0)));
        }

        System.gc();

        assertThat(cancelled.stream().filter(one -> !one.refersTo(null))).hasSizeLessThan(50);
    }

    private SendDemand cancelAfterOneValue(SendStream stream, boolean completes) {
        SendDemand[] one = new SendDemand[1];
        one[0] = stream.newSend(new ValueSource() {
            @Override
            public void request(long count) {
                one[0].offer(1L, Codecs.int64());
            }

            @Override
            public void onEnd(Throwable failure) {
                throw new AssertionError("a cancelled send has ended", failure);
            }
        });
        one[0].open();
        one[0].requestFirst();
        if (completes) {
            one[0].complete();
        }
        Rig.exchange(client, server);
        one[0].cancel();
        return one[0];
    }

    @Test
    void trySendRefusesWhileThePeerIsStalledAndLosesNothingThatItTook() {
        int taken = 0;
        for (; taken < 10_000 && client.session.sendStream(0).trySend(new byte[200], Codecs.bytes()); taken++) {
            Rig.exchange(client, server);
        }
        assertThat(taken).isLessThan(400);
        Collector collector = server.subscribe(new Collector(Long.MAX_VALUE));
        Rig.exchange(client, server);
        assertThat(collector.messages).hasSize(taken);
        assertThat(client.session.sendStream(0).trySend(new byte[200], Codecs.bytes()))
                .isTrue();
    }
}
