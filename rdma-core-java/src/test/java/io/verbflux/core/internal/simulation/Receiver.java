package io.verbflux.core.internal.simulation;

import static io.verbflux.core.internal.simulation.Simulation.check;

import io.verbflux.core.internal.stream.MessageSink;
import io.verbflux.core.internal.stream.MessageSource;
import java.util.Random;
import org.agrona.DirectBuffer;

/** The subscribers, one after another, to an inbox or to one of a connection's own streams. */
final class Receiver {
    private final Simulation simulation;
    private final Random random;
    private final MessageSource source;
    private final int stream;

    /** Null for an inbox. */
    private final End owner;

    private Subscriber current;
    private boolean ended;

    Receiver(Simulation simulation, MessageSource source, int stream, End owner) {
        this.simulation = simulation;
        this.random = simulation.random;
        this.source = source;
        this.stream = stream;
        this.owner = owner;
    }

    /** Subscribes first, if nobody is subscribed. */
    void request(long count) {
        if (current == null) {
            current = new Subscriber();
            check(source.attach(current), "a subscriber is refused although there is no other");
        }
        current.demand += count;
        source.onDemand();
    }

    void cancel() {
        if (current != null) {
            source.detach(current);
            current = null;
        }
    }

    boolean isSubscribed() {
        return current != null;
    }

    boolean hasDemand() {
        return current != null && current.hasDemand();
    }

    boolean isEnded() {
        return ended;
    }

    private final class Subscriber implements MessageSink {
        long demand;

        @Override
        public boolean isActive() {
            return current == this;
        }

        @Override
        public boolean hasDemand() {
            return demand > 0 && isActive();
        }

        @Override
        public Throwable onMessage(Object origin, DirectBuffer in, int offset, int length) {
            End end = (End) origin;
            check(hasDemand() && end.inLoop() && !ended, "a message without demand, off the loop or after the end");
            demand--;
            simulation.reachIf(owner != null && stream > 0, Path.TRANSPORT_STREAM);
            end.in.ledgers[stream].onDelivered(in, offset, length);
            return simulation.isRestless() ? react(end) : null;
        }

        private Throwable react(End end) {
            int dice = random.nextInt(1000);
            if (dice < 10) {
                cancel();
            } else if (dice < 50) {
                Sender.trySend(simulation, end, random.nextInt(end.params.sendStreams()));
            } else if (dice < 200) {
                request(1);
            } else if (dice == 200 && owner == null && simulation.scenario.disposal()) {
                end.in.ledgers[stream].discarded = true;
                return new IllegalArgumentException("undecodable");
            }
            return null;
        }

        @Override
        public void onEnd(Throwable failure) {
            if (!isActive()) {
                return;
            }
            cancel();
            ended = true;
            if (owner == null) {
                check(failure == null, "a peer's failure ends an inbox");
            } else if (failure == null) {
                Ledger ledger = owner.in.ledgers[stream];
                check(ledger.delivered == ledger.taken(), "a stream completes without its last messages");
                check(!owner.peer.sendWasCut, "a stream completes although a send was cut");
            } else {
                check(!owner.isUndisturbed() || owner.peer.sendWasAborted, "a stream fails for no reason");
            }
        }
    }
}
