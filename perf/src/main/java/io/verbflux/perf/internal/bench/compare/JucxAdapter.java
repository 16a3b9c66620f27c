package io.verbflux.perf.internal.bench.compare;

import io.verbflux.perf.internal.protocol.Counts;
import io.verbflux.perf.internal.protocol.NumberedMessage;
import io.verbflux.perf.internal.protocol.SequenceCounter;
import java.io.IOException;
import java.util.stream.Stream;
import org.agrona.concurrent.UnsafeBuffer;
import org.openucx.jucx.ucp.UcpRequest;

/**
 * JUCX on UCX's shared-memory transports, driven as {@code ucx_perftest} drives UCX: tagged messages, several
 * requests in flight, receives posted ahead, no callbacks and a spinning thread. UCX copies from the sender's own buffers, so only
 * the number is written. It has the receiver fetch a large message in one copy, which is its counterpart of a READ.
 */
final class JucxAdapter implements Adapter {
    private static final int MAX_IN_FLIGHT = 32;

    /** More buffers than this would fall out of the cache. */
    private static final int MAX_BYTES_IN_FLIGHT = 1 << 20;

    @Override
    public Responder respond(Trial trial) throws IOException {
        JucxLink link = JucxLink.open(false);
        String address = link.address();
        Receiver receiver = new Receiver(trial, link);
        SpinningThread thread = new SpinningThread("jucx-responder", receiver::step);
        return new Responder(address, () -> {
            thread.stop();
            Stream.of(receiver.requests).forEach(link::cancel);
            link.close();
        });
    }

    @Override
    public Driver connect(Trial trial, String address) throws IOException {
        JucxLink link = JucxLink.open(false);
        link.connect(address);
        return new Driver("sm", new Sender(trial, link), link);
    }

    private static UnsafeBuffer[] newBuffers(Trial trial, int capacity) {
        int count = trial.echoes() ? 2 : Math.max(1, Math.min(MAX_IN_FLIGHT, MAX_BYTES_IN_FLIGHT / trial.sizeBytes()));
        return Stream.generate(() -> JucxLink.newBuffer(capacity)).limit(count).toArray(UnsafeBuffer[]::new);
    }

    /** Its first message is the sender's address. */
    private static final class Receiver {
        private final JucxLink link;
        private final boolean echoes;
        private final UnsafeBuffer[] buffers;
        private final UcpRequest[] requests;
        private final SequenceCounter counter;
        private int next;

        Receiver(Trial trial, JucxLink link) {
            this.link = link;
            echoes = trial.echoes();
            counter = new SequenceCounter(trial.scans());
            buffers = newBuffers(trial, Math.max(trial.sizeBytes(), JucxLink.MAX_TEXT_BYTES));
            requests = Stream.of(buffers).map(link::receive).toArray(UcpRequest[]::new);
        }

        void step() {
            if (!requests[next].isCompleted()) {
                link.progress();
                return;
            }
            UnsafeBuffer buffer = buffers[next];
            int length = (int) requests[next].getRecvSize();
            if (!link.isConnected()) {
                link.connect(buffer.getStringWithoutLengthAscii(0, length));
            } else if (echoes) {
                link.await(link.send(buffer, length));
            } else if (length == 0) {
                link.await(
                        link.send(buffer, buffer.putStringWithoutLengthAscii(0, Counts.CODEC.format(counter.mark()))));
            } else {
                counter.count(buffer, 0, length);
            }
            requests[next] = link.receive(buffer);
            next = next + 1 == buffers.length ? 0 : next + 1;
        }
    }

    private static final class Sender extends PolledDriver {
        private final JucxLink link;
        private final NumberedMessage message;
        private final UnsafeBuffer[] buffers;
        private final UcpRequest[] requests;
        private final UnsafeBuffer reply;
        private int next;

        Sender(Trial trial, JucxLink link) {
            super(trial);
            this.link = link;
            message = new NumberedMessage(trial.sizeBytes());
            buffers = newBuffers(trial, trial.sizeBytes());
            Stream.of(buffers).forEach(buffer -> message.copyTo(buffer, 0));
            reply = JucxLink.newBuffer(Math.max(trial.sizeBytes(), JucxLink.MAX_TEXT_BYTES));
            UcpRequest greeting = link.send(reply, reply.putStringWithoutLengthAscii(0, link.address()));
            link.await(greeting);
            requests = Stream.generate(() -> greeting).limit(buffers.length).toArray(UcpRequest[]::new);
        }

        /** The receive is posted while the message travels. */
        @Override
        void roundTrip() {
            send();
            link.await(link.receive(reply));
        }

        @Override
        void send() {
            link.await(requests[next]);
            message.next().numberIn(buffers[next], 0);
            requests[next] = link.send(buffers[next], message.sizeBytes());
            next = next + 1 == buffers.length ? 0 : next + 1;
        }

        @Override
        Counts mark() {
            Stream.of(requests).forEach(link::await);
            link.await(link.send(reply, 0));
            UcpRequest answer = link.receive(reply);
            link.await(answer);
            return Counts.CODEC.parse(reply.getStringWithoutLengthAscii(0, (int) answer.getRecvSize()));
        }
    }
}
