package io.verbflux.perf.internal.bench.compare;

import io.aeron.Image;
import io.aeron.logbuffer.FragmentHandler;
import io.verbflux.perf.internal.client.ServiceClient;
import io.verbflux.perf.internal.protocol.Counts;
import io.verbflux.perf.internal.protocol.NumberedMessage;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.agrona.concurrent.UnsafeBuffer;

/**
 * Aeron IPC, tuned as its own samples are: busy spinning, exclusive publications, {@code tryClaim}, touched terms and
 * no bounds checks. It writes, counts and times with the same classes as verbflux.
 */
final class AeronAdapter implements Adapter {
    @Override
    public Responder respond(Trial trial) throws IOException {
        AeronResponder responder = new AeronResponder(trial);
        return new Responder(responder.directory(), responder);
    }

    @Override
    public Driver connect(Trial trial, String address) {
        AeronLink link = new AeronLink(address, AeronLink.REQUESTS, AeronLink.REPLIES, trial.sizeBytes());
        long startNs = System.nanoTime();
        Image replies = link.awaitImage(() -> System.nanoTime() - startNs < ServiceClient.TIMEOUT.toNanos());
        return new Driver("ipc", new Sender(trial, link, replies), link);
    }

    private static final class Sender extends PolledDriver {
        private final AeronLink link;
        private final Image replies;
        private final NumberedMessage message;
        private final FragmentHandler onReply;
        private boolean replied;

        Sender(Trial trial, AeronLink link, Image replies) {
            super(trial);
            this.link = link;
            this.replies = replies;
            this.message = new NumberedMessage(trial.sizeBytes());
            this.onReply = link.wholeMessages((buffer, offset, length, header) -> replied = true);
        }

        @Override
        void roundTrip() {
            replied = false;
            send();
            while (!replied) {
                AeronLink.poll(replies, onReply);
            }
        }

        @Override
        void send() {
            link.send(message.next());
        }

        @Override
        Counts mark() {
            List<String> answers = new ArrayList<>();
            FragmentHandler onAnswer =
                    (buffer, offset, length, header) -> answers.add(buffer.getStringWithoutLengthUtf8(offset, length));
            link.send(new UnsafeBuffer(new byte[0]), 0, 0);
            while (answers.isEmpty()) {
                AeronLink.poll(replies, onAnswer);
            }
            return Counts.CODEC.parse(answers.get(0));
        }
    }
}
