package io.verbflux.core.internal.simulation;

import static io.verbflux.core.internal.buffer.BufferBudget.SMALL_MESSAGE_BYTES;
import static io.verbflux.core.internal.protocol.FrameDescriptor.LENGTH_PREFIX_BYTES;
import static io.verbflux.core.internal.simulation.Simulation.check;

import io.verbflux.core.Codecs;
import io.verbflux.core.ResourceLimitException;
import io.verbflux.core.internal.stream.SendDemand;
import io.verbflux.core.internal.stream.ValueSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;

/** One send. A lazy publisher emits when it is asked, and a hot one later, on the loop or from another thread. */
final class Sender implements ValueSource {
    static final int MAX_BATCH = 16;
    private static final int LAZY_LONG_BYTES = 512 << 10;

    final End end;
    final int stream;
    private final Simulation simulation;
    private final Random random;
    private final Ledger ledger;
    private final SendDemand send;
    private final boolean tiny;
    private final boolean synchronous;
    private final int total;
    private final boolean opened;
    private final boolean isBehindLeftovers;

    /** Each value's place among the stream's messages. */
    private final List<Integer> places = new ArrayList<>();

    private long requested;
    private boolean emitting;
    private boolean publishing;
    private boolean aborted;
    private boolean cancelled;
    private boolean offering;
    private boolean ended;

    Sender(Simulation simulation, End end, int stream) {
        this.end = end;
        this.stream = stream;
        this.simulation = simulation;
        random = simulation.random;
        ledger = end.out.ledgers[stream];
        tiny = random.nextInt(3) == 0;
        synchronous = random.nextBoolean();
        total = tiny ? Scenario.oneOf(random, 1, 100, 1500) : Scenario.oneOf(random, 0, 1, 5, 40);
        send = end.session.sendStream(stream).newSend(this);
        isBehindLeftovers =
                ledger.abortedSends > 1 && end.session.sendStream(stream).heldBytes() > SMALL_MESSAGE_BYTES;
        publishing = send.open();
        opened = publishing;
        ledger.sends++;
        if (opened) {
            offering = true;
            send.requestFirst();
            offering = false;
        }
        send.onSubscribed();
        if (!synchronous) {
            Runnable burst = () -> emit(1 + random.nextInt(100));
            simulation.scheduler.add(
                    () -> canEmit() && !end.frozen, random.nextBoolean() ? burst : () -> end.runOnLoop(burst));
        }
    }

    /** Lengths gather at the edges: empty, what just fits a frame or two, and the limit. */
    static int drawLength(Simulation simulation, End end) {
        Random random = simulation.random;
        int payloadBytes = end.params.payloadBytes();
        int maxBytes = end.params.maxMessageBytes();
        if (simulation.scenario.heavy() && random.nextInt(3) == 0) {
            return Scenario.oneOf(random, SMALL_MESSAGE_BYTES, SMALL_MESSAGE_BYTES + 1, maxBytes, maxBytes);
        }
        int length = switch (random.nextInt(12)) {
            case 0 -> 0;
            case 1, 2, 3 -> payloadBytes - LENGTH_PREFIX_BYTES - 2 + random.nextInt(9);
            case 4 -> 2 * payloadBytes - 1 + random.nextInt(3);
            case 5 -> random.nextInt(4) == 0 ? maxBytes : random.nextInt(5 * payloadBytes);
            default -> random.nextInt(payloadBytes);
        };
        return Math.min(length, maxBytes);
    }

    static boolean trySend(Simulation simulation, End end, int stream) {
        Ledger ledger = end.out.ledgers[stream];
        byte[] message = ledger.next(drawLength(simulation, end));
        boolean taken = end.admitted && end.session.sendStream(stream).trySend(message, Codecs.bytes());
        if (taken) {
            ledger.onTaken(message);
        } else if (end.takesMessages()) {
            check(end.session.sendStream(stream).heldBytes() > end.params.payloadBytes(), "an empty stream refuses");
            ledger.awaitsWritable = true;
        }
        return taken;
    }

    private boolean canEmit() {
        return publishing && (places.size() < requested || places.size() == total);
    }

    private void emit(long count) {
        emitting = true;
        for (long i = 0; i < count && canEmit(); i++) {
            if (places.size() == total) {
                publishing = false;
                send.complete();
            } else {
                offer(ledger.next(tiny ? random.nextInt(9) : drawLength(simulation, end)));
            }
        }
        emitting = false;
    }

    private void offer(byte[] message) {
        offering = true;
        publishing = send.offer(message, Codecs.bytes());
        offering = false;
        if (publishing) {
            ledger.onTaken(message);
            places.add(ledger.taken());
            if (!synchronous && places.size() == requested) {
                long heldBytes = end.session.sendStream(stream).heldBytes();
                check(
                        heldBytes > end.params.payloadBytes() || ledger.hasLongMessageOf(heldBytes),
                        "a hot publisher lacks demand although its stream is all but empty");
                simulation.reach(Path.HOT_PUBLISHER_PAUSED);
            }
        }
    }

    /** The publisher fails, or the send is cancelled. */
    void abort() {
        if (publishing && random.nextBoolean()) {
            aborted = true;
            ledger.abortedSends++;
            end.sendWasAborted = true;
            send.fail(new IllegalStateException("the publisher failed"));
        } else if (!ended) {
            cancelled = true;
            ledger.abortedSends++;
            end.sendWasAborted = true;
            send.cancel();
        }
        publishing = false;
    }

    @Override
    public void request(long count) {
        check((end.inLoop() || offering) && count > 0 && !ended, "a request out of turn");
        requested += count;
        check(requested - places.size() <= MAX_BATCH + 1, "a publisher is asked for more than a batch");
        if (synchronous && !emitting) {
            simulation.reachIf(!offering, Path.LAZY_PUBLISHER_RESUMED);
            emit(Long.MAX_VALUE);
        }
    }

    @Override
    public void onEnd(Throwable failure) {
        check(end.inLoop() && !ended && !cancelled, "a send ends twice, or off the loop");
        ended = true;
        publishing = false;
        if (failure == null) {
            check(places.size() == total && countUpTo(ledger.arrived()) == total, "a send succeeds too early");
        } else if (failure instanceof ResourceLimitException) {
            check(!opened && isBehindLeftovers, "a send is refused although little waits of aborted ones");
            simulation.reach(Path.SEND_REFUSED_BEHIND_LEFTOVERS);
            end.sendWasAborted = true;
        } else {
            boolean refused = !opened && (end.isHalfClosed() || !end.isUndisturbed());
            check(aborted || refused || (!end.isUndisturbed() && !end.isPatient()), "a send fails for no reason");
            end.sendWasCut |= opened && !aborted && countUpTo(ledger.arrived()) < total;
        }
    }

    private long countUpTo(int place) {
        return places.stream().filter(own -> own <= place).count();
    }

    /** A lazy publisher loses nothing by waiting, so little of it may wait, however large the budget is. */
    void checkLittleWaits() {
        int payloadBytes = end.params.payloadBytes();
        long shortBytes = 0;
        long longBytes = 0;
        for (int place : places.subList(0, Math.max(0, places.size() - MAX_BATCH))) {
            int bytes = LENGTH_PREFIX_BYTES + ledger.lengthAt(place - 1);
            shortBytes += bytes <= payloadBytes && place > ledger.framed ? bytes : 0;
            longBytes += bytes > payloadBytes && place > ledger.arrived() ? bytes : 0;
        }
        check(
                !synchronous || (shortBytes <= 2L * payloadBytes && longBytes <= LAZY_LONG_BYTES),
                "a lazy publisher is asked for more than the peer can take and a batch");
    }

    /** Its stream is empty, so only a server's lack of memory for large messages may hold it. */
    void checkEndedUnlessLarge() {
        if (!ended
                && !cancelled
                && !end.params.client()
                && !places.isEmpty()
                && ledger.lengthAt(places.get(places.size() - 1) - 1) > SMALL_MESSAGE_BYTES) {
            simulation.reach(Path.SERVER_OVERDRAWN);
        } else {
            checkEnded();
        }
    }

    void checkEnded() {
        check(ended || cancelled, "a send never ends");
    }
}
