package io.verbflux.core.internal.connection.raw;

import io.verbflux.core.internal.counters.Sample;
import io.verbflux.core.internal.protocol.Directory;
import io.verbflux.core.internal.stream.Closure;
import io.verbflux.core.internal.stream.Host;
import io.verbflux.core.internal.stream.Mailbox;
import io.verbflux.core.internal.stream.OutLane;
import io.verbflux.core.internal.stream.Protocol;
import io.verbflux.core.internal.verbs.queue.HoldingQueue;
import java.util.List;

/** One end of a raw connection. It sends nothing but its user's messages. */
public final class RawSession implements Protocol {
    private final Host host;
    private final Mailbox mailbox;
    private final RawInput input;
    private final OutLane output;
    private final RawEnding ending;

    public RawSession(Host host, HoldingQueue queue, int maxMessageBytes) {
        this.host = host;
        mailbox = new Mailbox(host);
        input = new RawInput(host, queue, mailbox);
        output = OutLane.unframed(host, maxMessageBytes);
        ending = new RawEnding(host, input, output, mailbox);
    }

    @Override
    public OutLane outLane(int lane) {
        return output;
    }

    @Override
    public Mailbox messages() {
        return mailbox;
    }

    @Override
    public Closure ending() {
        return ending;
    }

    /** The server has admitted this client by accepting its request. */
    @Override
    public void hello(byte[] token) {
        ending.onAdmitted();
        host.onWelcome(new Directory(List.of()));
    }

    @Override
    public boolean welcome(Directory directory) {
        if (ending.hasBegun()) {
            return false;
        }
        ending.onAdmitted();
        return true;
    }

    /** Not before admission, which must have a time limit: Linux does not tell that a waiting client has left. */
    @Override
    public boolean isGreeted() {
        return ending.isAdmitted();
    }

    @Override
    public void pump() {
        input.drain();
        if (ending.isFinished()) {
            return;
        }
        for (int steps = 1; output.step(true); steps++) {
            if (steps == STEPS_PER_PUMP) {
                host.wake();
                break;
            }
        }
        output.completeSends();
    }

    @Override
    public void sample(Sample sample) {
        input.sample(sample);
        output.sample(sample);
    }

    @Override
    public void trimIfUnused() {
        output.trimIfUnused();
    }

    @Override
    public boolean holdsMessages() {
        return !input.isEmpty();
    }
}
