package io.verbflux.core.internal.simulation;

import static io.verbflux.core.internal.protocol.FrameDescriptor.ARGUMENT_OFFSET;
import static io.verbflux.core.internal.protocol.FrameDescriptor.BUFFER_BYTES;
import static io.verbflux.core.internal.protocol.FrameDescriptor.HEADER_BYTES;
import static io.verbflux.core.internal.protocol.FrameDescriptor.LENGTH_PREFIX_BYTES;
import static io.verbflux.core.internal.simulation.Simulation.check;

import io.verbflux.core.internal.protocol.AnnouncementDescriptor;
import io.verbflux.core.internal.protocol.NegotiatedParams;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import org.agrona.DirectBuffer;

/** What became of the messages of one stream in one direction. Each counter is a prefix of the messages taken. */
final class Ledger {
    /** What a frame changes when it lands, and when it is polled. */
    record Receipt(Runnable onLanded, Runnable onPolled) {
        static final Receipt NONE = new Receipt(() -> {}, () -> {});
    }

    /** A long message, as the frames and READs show it. */
    final class Announced {
        final int place = framed;
        final int length;
        final int rkey;
        final long address;
        boolean isReleased;
        private byte[] content;
        private boolean isArriving;
        private boolean wasWhole;
        private int unsentBytes;

        private Announced(DirectBuffer frame, int at) {
            length = AnnouncementDescriptor.length(frame, at);
            rkey = AnnouncementDescriptor.rkey(frame, at);
            address = AnnouncementDescriptor.address(frame, at);
        }

        byte[] content() {
            content = content != null ? content : Ledger.this.content(place, length);
            return content;
        }

        void begin() {
            check(!isArriving && !isReleased, "a message is asked for while it arrives, or after its release");
            simulation.reachIf(wasWhole, Path.DROPPED_AND_BEGUN_AGAIN);
            isArriving = true;
            arrivingBytes += length;
        }

        void onWhole() {
            isArriving = false;
            wasWhole = true;
            arrivingBytes -= length;
        }
    }

    private final Simulation simulation;
    private final NegotiatedParams receiver;
    private final long salt;
    private final List<Integer> lengths = new ArrayList<>();
    private final List<Announced> announced = new ArrayList<>();
    private final Map<Integer, Announced> byPlace = new HashMap<>();

    /** For each frame of messages that the receiver has, how many must be delivered before it can go. */
    private final ArrayDeque<Integer> heldFrames = new ArrayDeque<>();

    private int released;
    private int landed;
    private long arrivingBytes;
    private long keptBytes;
    int framed;
    int delivered;

    /** The long messages that the sender must still keep. */
    long unreleasedBytes;

    /** Whether the receiver has a right to drop messages. */
    boolean discarded;

    /** The sends that were opened, and whether a refused writer waits for the event. */
    int sends;

    int abortedSends;

    boolean awaitsWritable;

    Ledger(Simulation simulation, NegotiatedParams receiver) {
        this.simulation = simulation;
        this.receiver = receiver;
        this.salt = simulation.random.nextLong();
    }

    int taken() {
        return lengths.size();
    }

    int lengthAt(int place) {
        return lengths.get(place);
    }

    /** A message that just misses a frame takes no more of an arena than a frame would. */
    boolean hasLongMessageOf(long bytes) {
        return bytes > receiver.payloadBytes() - LENGTH_PREFIX_BYTES && lengths.contains((int) bytes);
    }

    /** How many messages the receiver has for good: they have landed, and the long ones are released. */
    int arrived() {
        return isMidMessage() ? Math.min(landed, announced.get(released).place) : landed;
    }

    boolean isMidMessage() {
        return released < announced.size();
    }

    /** The bytes that the next message must have. */
    byte[] next(int length) {
        return content(taken(), length);
    }

    void onTaken(byte[] message) {
        lengths.add(message.length);
    }

    private byte[] content(int number, int length) {
        byte[] bytes = new byte[length];
        new SplittableRandom(salt + number).nextBytes(bytes);
        return bytes;
    }

    Receipt onMessages(DirectBuffer frame) {
        for (int at = HEADER_BYTES; at < frame.capacity(); at += LENGTH_PREFIX_BYTES + frame.getInt(at)) {
            framed++;
        }
        int through = framed;
        return new Receipt(() -> landed = through, () -> {
            heldFrames.add(through);
            check(
                    discarded || heldFrames.size() <= receiver.depths().receiveWindow(),
                    "a stream holds more frames than its window");
        });
    }

    Receipt onAnnouncements(DirectBuffer frame) {
        for (int at = HEADER_BYTES; at < frame.capacity(); at += AnnouncementDescriptor.BYTES) {
            Announced message = new Announced(frame, at);
            check(message.length == lengths.get(framed), "an announcement is not for the next message");
            check(message.address == 0 || receiver.pulls(), "memory is shown to a peer that does not pull");
            announced.add(message);
            byPlace.put(framed++, message);
            unreleasedBytes += message.length;
        }
        check(announced.size() - released <= AnnouncementDescriptor.MAX_UNRELEASED, "too many announcements");
        int through = framed;
        return new Receipt(() -> landed = through, () -> {});
    }

    Receipt onFragment(DirectBuffer frame) {
        Announced message = announced.get(frame.getInt(ARGUMENT_OFFSET));
        message.unsentBytes -= frame.capacity() - HEADER_BYTES;
        check(message.unsentBytes >= 0, "a fragment that nobody has fetched");
        return message.unsentBytes == 0 ? new Receipt(() -> {}, message::onWhole) : Receipt.NONE;
    }

    /** The receiver posts it. */
    void onDisposition(DirectBuffer frame) {
        while (released < frame.getInt(ARGUMENT_OFFSET)) {
            Announced message = announced.get(released++);
            check(!message.isArriving, "a message is released while it arrives");
            message.isReleased = true;
            message.content = null;
            unreleasedBytes -= message.length;
            keptBytes += message.place >= delivered ? message.length : 0;
        }
        for (int at = HEADER_BYTES; at < frame.capacity(); at += Integer.BYTES) {
            Announced message = announced.get(frame.getInt(at));
            message.begin();
            message.unsentBytes = message.length;
            simulation.reachIf(receiver.depths().initiator() == 0, Path.FETCHED_AT_DEPTH_0);
            simulation.reachIf(receiver.pulls() && message.address == 0, Path.FETCHED_FOR_THE_SENDERS_LACK);
            simulation.reachIf(message.address != 0, Path.FETCHED_FOR_THE_RECEIVERS_LACK);
        }
    }

    Announced findUnreleased(long address, int rkey, int length) {
        return announced.subList(released, announced.size()).stream()
                .filter(message -> message.address == address && message.rkey == rkey && message.length == length)
                .findAny()
                .orElse(null);
    }

    void onDelivered(DirectBuffer in, int offset, int length) {
        byte[] message = new byte[length];
        in.getBytes(offset, message);
        Announced announcement = byPlace.get(delivered);
        check(
                delivered < landed && (announcement == null || (announcement.wasWhole && !announcement.isArriving)),
                "a message is delivered that has not arrived");
        check(
                Arrays.equals(message, content(delivered, lengths.get(delivered))),
                "a message is lost, repeated, reordered or corrupt");
        delivered++;
        keptBytes -= announcement != null && announcement.isReleased ? length : 0;
        while (!heldFrames.isEmpty() && heldFrames.peek() <= delivered) {
            heldFrames.remove();
        }
    }

    /** What the receiver must be keeping in memory. After its end, it may drop all from the first gap. */
    long heldBytes(boolean ended) {
        if (discarded) {
            return 0;
        }
        simulation.reachIf(keptBytes > 0 && !ended, Path.HELD_IN_THE_WINDOW);
        int arrived = arrived();
        long frames = ended
                ? heldFrames.stream().filter(through -> through <= arrived).count()
                : heldFrames.size();
        return frames * BUFFER_BYTES + keptBytes + (ended ? 0 : arrivingBytes);
    }
}
