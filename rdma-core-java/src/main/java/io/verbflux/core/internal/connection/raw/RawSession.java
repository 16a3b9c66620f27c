package io.verbflux.core.internal.connection.raw;

import io.verbflux.core.internal.buffer.BufferBudget;
import io.verbflux.core.internal.buffer.BufferPool;
import io.verbflux.core.internal.counters.Sample;
import io.verbflux.core.internal.protocol.ConnectionState;
import io.verbflux.core.internal.protocol.InboxTable;
import io.verbflux.core.internal.protocol.Lifecycle;
import io.verbflux.core.internal.stream.CloseProtocol;
import io.verbflux.core.internal.stream.DirectDispatcher;
import io.verbflux.core.internal.stream.Host;
import io.verbflux.core.internal.stream.Protocol;
import io.verbflux.core.internal.stream.SendStream;
import io.verbflux.core.internal.verbs.queue.RawReceiveQueue;
import java.util.List;

/** One end of a raw connection. It sends nothing but its user's messages. */
public final class RawSession implements Protocol {
    private final Host host;
    private final Lifecycle lifecycle;
    private final DirectDispatcher ownDispatcher;
    private final RawInput input;
    private final SendStream output;
    private final RawEnding ending;

    public RawSession(
            Host host,
            Lifecycle lifecycle,
            RawReceiveQueue queue,
            BufferPool pool,
            BufferBudget budget,
            int maxMessageBytes) {
        this.host = host;
        this.lifecycle = lifecycle;
        ownDispatcher = new DirectDispatcher(host);
        input = new RawInput(host, queue, ownDispatcher);
        output = SendStream.unframed(host, pool, budget, maxMessageBytes);
        ending = new RawEnding(host, lifecycle, input, output, ownDispatcher);
    }

    @Override
    public SendStream sendStream(int stream) {
        return output;
    }

    @Override
    public DirectDispatcher messages() {
        return ownDispatcher;
    }

    @Override
    public CloseProtocol ending() {
        return ending;
    }

    /** The server has admitted this client by accepting its request. */
    @Override
    public void hello(byte[] token) {
        lifecycle.reach(ConnectionState.OPEN);
        host.onWelcome(new InboxTable(List.of()));
    }

    @Override
    public boolean welcome(InboxTable inboxTable) {
        if (lifecycle.isClosingOrDrained()) {
            return false;
        }
        lifecycle.reach(ConnectionState.OPEN);
        return true;
    }

    /** Not before admission, which must have a time limit: Linux does not tell that a waiting client has left. */
    @Override
    public boolean isHelloDone() {
        return lifecycle.hasReached(ConnectionState.OPEN);
    }

    @Override
    public void pump() {
        input.drain();
        if (lifecycle.hasReached(ConnectionState.DRAINED)) {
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
    public boolean trimIfUnused() {
        output.trim();
        return false;
    }

    @Override
    public boolean holdsMessages() {
        return !input.isEmpty();
    }
}
