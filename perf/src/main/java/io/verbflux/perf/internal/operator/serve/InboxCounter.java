package io.verbflux.perf.internal.operator.serve;

import io.verbflux.Envelope;
import io.verbflux.RdmaConnection;
import io.verbflux.perf.internal.protocol.Counts;
import io.verbflux.perf.internal.protocol.MessageView;
import io.verbflux.perf.internal.protocol.SequenceCounter;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Sinks;

/** Counts what each peer sends to the inbox, for one client's benchmark at a time. */
final class InboxCounter {
    private final AtomicReference<@Nullable Session> current = new AtomicReference<>();

    Session open(RdmaConnection owner) {
        Session session = new Session(owner);
        if (!current.compareAndSet(null, session)) {
            throw new RefusedRequest("another fan-in benchmark is running there: wait until it ends");
        }
        return session;
    }

    void close(Session session) {
        current.compareAndSet(session, null);
    }

    /** Called by the inbox, whose signals are serial. */
    void onMessage(Envelope<MessageView> envelope) {
        Session session = current.get();
        if (session != null) {
            session.onMessage(envelope.connection(), envelope.value());
        }
    }

    static final class Session {
        private final RdmaConnection owner;
        private final Sinks.Many<Counts> answers = Sinks.many().unicast().onBackpressureBuffer();
        private final Map<RdmaConnection, SequenceCounter> peers = new HashMap<>();
        private long markNs = System.nanoTime();

        // A peer's messages come in runs, so most need no look-up.
        private RdmaConnection lastPeer;
        private SequenceCounter lastCounter = new SequenceCounter();

        private Session(RdmaConnection owner) {
            this.owner = owner;
            this.lastPeer = owner;
            peers.put(owner, lastCounter);
        }

        /** One for each of the owner's marks, until the owner stops sending. */
        Flux<Counts> answers() {
            return answers.asFlux()
                    .onBackpressureBuffer(ServiceServer.MAX_UNREAD_ANSWERS)
                    .takeUntilOther(owner.receive(new MessageView()).then());
        }

        private void onMessage(RdmaConnection peer, MessageView message) {
            if (message.isMark()) {
                if (peer.equals(owner)) {
                    answers.emitNext(mark(), Sinks.EmitFailureHandler.FAIL_FAST);
                }
                return;
            }
            if (!peer.equals(lastPeer)) {
                lastPeer = peer;
                lastCounter = peers.computeIfAbsent(peer, unused -> new SequenceCounter());
            }
            message.countIn(lastCounter);
        }

        private Counts mark() {
            long previousNs = markNs;
            markNs = System.nanoTime();
            List<Counts> each =
                    peers.values().stream().map(SequenceCounter::mark).toList();
            return new Counts(
                    each.stream().mapToLong(Counts::messages).sum(),
                    markNs - previousNs,
                    each.stream().mapToLong(Counts::outOfOrder).sum(),
                    each.stream().mapToDouble(Counts::sumOfSquares).sum());
        }
    }
}
