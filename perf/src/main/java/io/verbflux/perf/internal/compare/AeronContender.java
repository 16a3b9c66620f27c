package io.verbflux.perf.internal.compare;

import io.aeron.Image;
import io.aeron.logbuffer.FragmentHandler;
import io.verbflux.perf.internal.bench.BenchClient;
import io.verbflux.perf.internal.bench.Measurement;
import io.verbflux.perf.internal.bench.RoundTrips;
import io.verbflux.perf.internal.protocol.NumberedMessage;
import io.verbflux.perf.internal.protocol.Tally;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.agrona.concurrent.UnsafeBuffer;

/**
 * Aeron IPC, tuned as its own samples are: busy spinning, exclusive publications, {@code tryClaim}, touched terms and
 * no bounds checks. It writes, counts and times with the same classes as verbflux.
 */
final class AeronContender implements Contender {
    private static final int BYTES_PER_CLOCK_READING = 256 << 10;

    @Override
    public Responder respond(Trial trial) throws IOException {
        AeronResponder responder = new AeronResponder(trial);
        return new Responder(responder.directory(), responder);
    }

    @Override
    public Outcome drive(Trial trial, String address) throws InterruptedException {
        try (AeronLink link = new AeronLink(address, AeronLink.REQUESTS, AeronLink.REPLIES, trial.sizeBytes())) {
            long startNs = System.nanoTime();
            Image replies = link.awaitImage(() -> System.nanoTime() - startNs < BenchClient.PATIENCE.toNanos());
            Driver driver = new Driver(link, replies, new NumberedMessage(trial.sizeBytes()));
            return new Outcome("ipc", trial.measure(trial.work() == Work.LATENCY ? driver::pingPong : driver::flood));
        }
    }

    private static final class Driver {
        private final AeronLink link;
        private final Image replies;
        private final NumberedMessage message;
        private final RoundTrips roundTrips = new RoundTrips();
        private boolean replied;

        Driver(AeronLink link, Image replies, NumberedMessage message) {
            this.link = link;
            this.replies = replies;
            this.message = message;
        }

        Measurement pingPong(Duration duration) {
            FragmentHandler onReply = link.wholeMessages((buffer, offset, length, header) -> replied = true);
            roundTrips.start(duration);
            do {
                roundTrip(onReply);
            } while (roundTrips.onReply());
            return roundTrips.result();
        }

        Measurement flood(Duration duration) {
            int burst = Math.max(1, BYTES_PER_CLOCK_READING / message.sizeBytes());
            mark();
            long startNs = System.nanoTime();
            do {
                sendBurst(burst);
            } while (System.nanoTime() - startNs < duration.toNanos());
            return Measurement.of(mark());
        }

        private void roundTrip(FragmentHandler onReply) {
            replied = false;
            link.send(message.next());
            while (!replied) {
                AeronLink.poll(replies, onReply);
            }
        }

        private void sendBurst(int count) {
            for (int i = 0; i < count; i++) {
                link.send(message.next());
            }
        }

        private Tally mark() {
            List<String> answers = new ArrayList<>();
            FragmentHandler onAnswer =
                    (buffer, offset, length, header) -> answers.add(buffer.getStringWithoutLengthUtf8(offset, length));
            link.send(new UnsafeBuffer(new byte[0]), 0, 0);
            while (answers.isEmpty()) {
                AeronLink.poll(replies, onAnswer);
            }
            return Tally.CODEC.parse(answers.get(0));
        }
    }
}
