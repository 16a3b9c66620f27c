package io.verbflux.core.internal.stream;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.core.Codecs;
import io.verbflux.core.Encoder;
import io.verbflux.core.internal.protocol.InboxTable;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.agrona.DirectBuffer;
import org.agrona.MutableDirectBuffer;
import org.agrona.concurrent.UnsafeBuffer;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A frame that a publisher fills while the loop asks it for values. */
class FullFrameTest implements ValueSource, Encoder<Integer> {
    private static final int MESSAGES = 4000;

    /** Two of them fill a frame. */
    private static final int MESSAGE_BYTES = 100;

    private final Inbox inbox = new Inbox("long", Runnable::run);
    private final Rig client = Rig.withInbox(true, inbox);
    private final Rig server = Rig.withInbox(false, inbox);
    private final List<Throwable> ends = new ArrayList<>();
    private Collector collector;
    private SendDemand send;
    private int next;
    private long demand;
    private boolean emitting;
    private int postedWhileEmitting;
    private Runnable afterPost = () -> {};
    private long postedBeforeValue;

    @BeforeEach
    void connect() {
        Rig.connect(client, server, new InboxTable.Entry("long", 0));
        collector = server.subscribe(new Collector(Long.MAX_VALUE));
        send = client.session.sendStream(0).newSend(this);
        send.open();
    }

    @Test
    void goesOutBeforeTheRequestReturnsAndInOrder() {
        send();

        assertThat(postedWhileEmitting).isGreaterThan(MESSAGES / 4);
        assertReceived(MESSAGES);
        assertThat(ends).hasSize(1).containsOnlyNulls();
    }

    @Test
    void isDeliveredThoughTheMessageThatPushedItOutFails() {
        IllegalStateException failure = new IllegalStateException("no encoding");
        afterPost = () -> {
            throw failure;
        };

        send();

        assertThat(ends).containsExactly(failure);
        assertReceived(next);
    }

    @Test
    void isFollowedByTheMessageThatPushedItOutThoughThatSealsTheStream() {
        IllegalStateException reason = new IllegalStateException("sealed");
        afterPost = () -> client.session.sendStream(0).sends().seal(() -> reason);

        send();

        assertThat(next).isLessThan(MESSAGES);
        assertReceived(next);
    }

    @Test
    void goesOutAsSoonAsTrySendHasFilledIt() {
        long before = client.posted();

        for (; next < 5; next++) {
            assertThat(client.session.sendStream(0).trySend(next, this)).isTrue();
        }

        assertThat(client.posted()).isEqualTo(before + 2);
        Rig.exchange(client, server);
        assertReceived(5);
    }

    @Test
    void takesTurnsWithTheFramesOfAnotherStream() {
        int fragments = 1000;
        List<Integer> arrivedBefore = new ArrayList<>();
        inbox.attach(new Collector(1) {
            @Override
            public Throwable onMessage(Object origin, DirectBuffer in, int offset, int length) {
                arrivedBefore.add(collector.messages.size());
                return null;
            }
        });
        byte[] longMessage = new byte[fragments * Rig.PAYLOAD_BYTES];
        assertThat(client.session.sendStream(1).trySend(longMessage, Codecs.bytes()))
                .isTrue();

        send();

        assertThat(arrivedBefore).hasSize(1);
        assertThat(arrivedBefore.get(0) / 2).isBetween(fragments * 3 / 4, fragments * 5 / 4);
    }

    private void send() {
        send.requestFirst();
        Rig.exchange(client, server);
    }

    private void assertReceived(int count) {
        assertThat(collector.messages)
                .map(message -> new UnsafeBuffer(message).getInt(0))
                .isEqualTo(IntStream.range(0, count).boxed().toList());
    }

    @Override
    public void request(long count) {
        demand += count;
        if (!emitting) {
            emitting = true;
            emit();
            emitting = false;
        }
    }

    private void emit() {
        for (; demand > 0 && next < MESSAGES; demand--) {
            postedBeforeValue = client.posted();
            try {
                if (!send.offer(next, this)) {
                    return;
                }
            } catch (IllegalStateException e) {
                send.fail(e);
                return;
            }
            if (++next == MESSAGES) {
                send.complete();
            }
        }
    }

    @Override
    public void onEnd(Throwable failure) {
        ends.add(failure);
    }

    @Override
    public int maxLength(Integer value) {
        return MESSAGE_BYTES;
    }

    @Override
    public int encode(Integer value, MutableDirectBuffer out, int offset) {
        if (client.posted() != postedBeforeValue) {
            postedWhileEmitting++;
            afterPost.run();
        }
        out.putInt(offset, value);
        return MESSAGE_BYTES;
    }
}
