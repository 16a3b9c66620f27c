package io.verbflux.core.internal.simulation;

import static io.verbflux.core.internal.protocol.FrameDescriptor.LENGTH_PREFIX_BYTES;
import static io.verbflux.core.internal.simulation.Simulation.check;

import io.verbflux.core.Codecs;
import io.verbflux.core.internal.stream.SendDemand;
import io.verbflux.core.internal.stream.ValueSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;

/** One send, whose publisher emits on the loop when it is asked, or later from another thread. */
final class Sender implements ValueSource {
    private static final int MAX_BATCH = 256;

    final End end;
    final int stream;
    private final Random random;
    private final Ledger ledger;
    private final SendDemand send;
    private final boolean tiny;
    private final boolean synchronous;
    private final int total;
    private final boolean opened;

    /** Each value's place among the stream's messages. */
    private final List<Integer> places = new ArrayList<>();

    private long requested = SendDemand.FIRST_BATCH;
    private boolean publishing;
    private boolean aborted;
    private boolean cancelled;
    private boolean offering;
    private boolean ended;

    Sender(Simulation simulation, End end, int stream) {
        this.end = end;
        this.stream = stream;
        random = simulation.random;
        ledger = end.out.ledgers[stream];
        tiny = random.nextInt(3) == 0;
        synchronous = random.nextBoolean();
        total = tiny ? Scenario.oneOf(random, 1, 100, 1500) : Scenario.oneOf(random, 0, 1, 5, 40);
        send = end.session.sendStream(stream).newSend(this);
        publishing = send.open();
        opened = publishing;
        simulation.scheduler.add(this::canEmit, () -> emit(1 + random.nextInt(100)));
    }

    /** Lengths gather at the edges: empty, what just fits a frame or two, and the limit. */
    static int drawLength(Random random, End end) {
        int payloadBytes = end.params.payloadBytes();
        int maxBytes = end.params.maxMessageBytes();
        int length = switch (random.nextInt(12)) {
            case 0 -> 0;
            case 1, 2, 3 -> payloadBytes - LENGTH_PREFIX_BYTES - 2 + random.nextInt(9);
            case 4 -> 2 * payloadBytes - 1 + random.nextInt(3);
            case 5 -> random.nextInt(4) == 0 ? maxBytes : random.nextInt(5 * payloadBytes);
            default -> random.nextInt(payloadBytes);
        };
        return Math.min(length, maxBytes);
    }

    static void trySend(Random random, End end, int stream) {
        Ledger ledger = end.out.ledgers[stream];
        byte[] message = ledger.next(drawLength(random, end));
        if (end.admitted && end.session.sendStream(stream).trySend(message, Codecs.bytes())) {
            ledger.onTaken(message);
        }
    }

    private boolean canEmit() {
        return publishing && (places.size() < requested || places.size() == total) && !end.frozen;
    }

    private void emit(long count) {
        for (long i = 0; i < count && canEmit(); i++) {
            if (places.size() == total) {
                publishing = false;
                send.complete();
                return;
            }
            byte[] message = ledger.next(tiny ? random.nextInt(9) : drawLength(random, end));
            offering = true;
            publishing = send.offer(message, Codecs.bytes());
            offering = false;
            if (publishing) {
                ledger.onTaken(message);
                places.add(ledger.taken());
            }
        }
    }

    /** The publisher fails, or the send is cancelled. */
    void abort() {
        if (publishing && random.nextBoolean()) {
            aborted = true;
            end.sendWasAborted = true;
            send.fail(new IllegalStateException("the publisher failed"));
        } else if (!ended) {
            cancelled = true;
            end.sendWasAborted = true;
            send.cancel();
        }
        publishing = false;
    }

    @Override
    public void request(long count) {
        check((end.inLoop() || offering) && count > 0 && !ended, "a request out of turn");
        requested += count;
        if (synchronous) {
            emit(Long.MAX_VALUE);
        }
    }

    @Override
    public void onEnd(Throwable failure) {
        check(end.inLoop() && !ended && !cancelled, "a send ends twice, or off the loop");
        ended = true;
        publishing = false;
        if (failure == null) {
            check(places.size() == total && countUpTo(ledger.landed) == total, "a send succeeds too early");
        } else {
            boolean refused = !opened && (end.isHalfClosed() || !end.isUndisturbed());
            check(aborted || refused || (!end.isUndisturbed() && !end.isPatient()), "a send fails for no reason");
            end.sendWasCut |= opened && !aborted && countUpTo(ledger.landed) < total;
        }
    }

    private long countUpTo(int place) {
        return places.stream().filter(own -> own <= place).count();
    }

    void checkAskedForOneBatchAtMost() {
        check(requested - countUpTo(ledger.framed) <= MAX_BATCH, "a publisher is asked for over a window and a batch");
    }

    void checkEnded() {
        check(ended || cancelled, "a send never ends");
    }
}
