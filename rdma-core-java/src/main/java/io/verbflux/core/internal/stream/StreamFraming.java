package io.verbflux.core.internal.stream;

import static io.verbflux.core.internal.protocol.FrameDescriptor.HEADER_BYTES;
import static io.verbflux.core.internal.protocol.FrameDescriptor.LENGTH_PREFIX_BYTES;
import static io.verbflux.core.internal.protocol.FrameDescriptor.PACKET_PAYLOAD_BYTES;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_ANNOUNCE;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_FRAGMENT;

import io.verbflux.core.internal.buffer.Buffer;
import io.verbflux.core.internal.counters.Stall;
import io.verbflux.core.internal.protocol.AnnouncementDescriptor;
import io.verbflux.core.internal.protocol.ProtocolViolation;
import io.verbflux.core.internal.protocol.SealedDescriptor;
import io.verbflux.core.internal.protocol.StreamCredits;
import java.util.concurrent.atomic.AtomicLong;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Chooses a protocol by size. Short messages are packed into frames, which spend window. A long one is announced, and
 * waits until the peer has pulled or fetched it. Only the loop calls, unless a method says otherwise.
 */
final class StreamFraming implements Framing {
    /** How far a publisher on another thread may get ahead of the loop, where the peer's window allows it. */
    static final int COVERED_FRAMES = 64;

    private final FrameWriter writer;
    private final Host host;
    private final StreamCredits streamCredits;
    private final OutboundMemory memory;
    private final int payloadBytes;
    private final AtomicLong coveredBytes = new AtomicLong();
    private final AtomicLong sentBytes = new AtomicLong();

    /** Made for the first long message. */
    private @Nullable Announcements announcements;

    private long lastPosted;
    private long packedMessages;
    private long fragments;

    StreamFraming(FrameWriter writer, StreamCredits streamCredits, OutboundMemory memory, int payloadBytes) {
        this.writer = writer;
        this.host = writer.host;
        this.streamCredits = streamCredits;
        this.memory = memory;
        this.payloadBytes = payloadBytes;
    }

    /** Fragments go last, as the rest is bounded and lets the peer work ahead. */
    @Override
    public boolean tryPost(OutboundBuffer outbound, boolean moreComes) {
        if (outbound.isInPlace()) {
            outbound.closeFrame(moreComes);
            return true;
        }
        Buffer first = outbound.first();
        boolean posted = (first != null && first.isLong)
                ? tryAnnounce(outbound, first)
                : (first != null || outbound.open.end() != 0) && tryPostMessages(outbound, moreComes);
        return posted || (announcements != null && tryPostFragment(announcements));
    }

    private boolean tryPostMessages(OutboundBuffer outbound, boolean moreComes) {
        if (streamCredits.window() == 0 || !writer.canPost(streamCredits)) {
            return false;
        }
        Buffer buffer = outbound.next();
        int length = buffer.end;
        int messages = buffer.messages;
        UnsafeBuffer frame = host.claim();
        frame.putBytes(HEADER_BYTES, buffer.memory, 0, length);
        outbound.consume(messages);
        memory.give(buffer);
        postMessages(frame, length, messages, moreComes || !outbound.isEmpty());
        return true;
    }

    @Override
    public boolean hasCredit() {
        return streamCredits.window() != 0 && streamCredits.receiveCredits() != 0 && host.hasRoom();
    }

    @Override
    public @Nullable UnsafeBuffer tryClaim(OutboundBuffer outbound, boolean isOwnTurn) {
        return streamCredits.window() == 0 ? null : writer.tryClaim(outbound, streamCredits, isOwnTurn);
    }

    @Override
    public boolean postClaimed(int length, int messages, boolean backlog) {
        writer.endClaim();
        boolean posts = length != 0 && host.hasRoom();
        if (posts) {
            postMessages(host.claim(), length, messages, backlog);
        }
        return posts;
    }

    private void postMessages(UnsafeBuffer frame, int length, int messages, boolean backlog) {
        writer.credits.stampMessages(frame, streamCredits, backlog);
        post(length);
        packedMessages += messages;
        countSent(length - (long) LENGTH_PREFIX_BYTES * messages);
        noteWindow();
    }

    private void countSent(long bytes) {
        sentBytes.setRelease(sentBytes.getPlain() + bytes);
    }

    private void post(int length) {
        host.post(streamCredits.queueIndex(), HEADER_BYTES + length);
        lastPosted = host.posted();
    }

    /** The window has changed. */
    void noteWindow() {
        long bytes = (long) Math.min(streamCredits.window(), COVERED_FRAMES) * payloadBytes;
        if (coveredBytes.getPlain() != bytes) {
            coveredBytes.setRelease(bytes);
        }
    }

    private boolean tryAnnounce(OutboundBuffer outbound, Buffer first) {
        // One long message is no reason to pin memory.
        boolean mayRegister = announcements != null;
        Announcements list = announcements != null ? announcements : new Announcements(memory);
        announcements = list;
        if (list.isFull() || !writer.canPost(streamCredits)) {
            return false;
        }
        int length = 0;
        for (Buffer next = first;
                next != null && next.isLong && !list.isFull() && length + AnnouncementDescriptor.BYTES <= payloadBytes;
                next = outbound.first()) {
            Buffer message = next.isRegistered() || !mayRegister ? next : memory.tryRegister(next);
            if (message == null && list.holdsRegistered()) {
                break; // the messages in front of it will make room
            }
            message = message == null ? next : message;
            list.add(message, outbound.framedMessages(), host.claim(), HEADER_BYTES + length);
            length += AnnouncementDescriptor.BYTES;
            writer.countAnnounced(message.end);
            outbound.consume(1);
            if (message != next) {
                memory.give(next);
            }
        }
        if (length != 0) {
            writer.credits.stampLong(host.claim(), TYPE_ANNOUNCE, streamCredits, 0, !outbound.isEmpty());
            post(length);
        }
        return length != 0;
    }

    private boolean tryPostFragment(Announcements list) {
        if (!list.hasFragments() || !writer.canPost(streamCredits)) {
            return false;
        }
        if (!host.beginGroup()) {
            postFragment(list, PACKET_PAYLOAD_BYTES);
            return true;
        }
        int frames = 0;
        do {
            postFragment(list, SealedDescriptor.FRAGMENT_BYTES);
        } while (++frames < SealedDescriptor.MAX_GROUP_SENDS && list.hasFragments() && writer.canPost(streamCredits));
        host.endGroup();
        lastPosted = host.posted();
        return true;
    }

    private void postFragment(Announcements list, int maxBytes) {
        int number = list.fetchedNumber();
        UnsafeBuffer frame = host.claim();
        int length = list.copyFragment(frame, Math.min(payloadBytes, maxBytes));
        writer.credits.stampLong(frame, TYPE_FRAGMENT, streamCredits, number, list.hasFragments());
        post(length);
        fragments++;
    }

    /** Takes a disposition, whose payload is at that offset. */
    void onDisposition(int released, UnsafeBuffer frame, int offset, int length) {
        if (announcements == null) {
            throw new ProtocolViolation("a disposition for a stream that has announced nothing");
        }
        countSent(announcements.onDisposition(released, frame, offset, length));
    }

    @Override
    public long lastPosted() {
        return lastPosted;
    }

    @Override
    public long firstUnreleased() {
        return announcements == null ? Long.MAX_VALUE : announcements.firstPosition();
    }

    @Override
    public void abandon() {
        if (announcements != null) {
            announcements.abandon();
        }
    }

    @Override
    public long coveredBytes() {
        return coveredBytes.getAcquire();
    }

    @Override
    public boolean countValues(int values) {
        return writer.timer.count(values);
    }

    @Override
    public long sentMessages() {
        return packedMessages + (announcements == null ? 0 : announcements.releasedMessages());
    }

    @Override
    public long sentBytes() {
        return sentBytes.getAcquire();
    }

    @Override
    public long progress() {
        return sentMessages() + fragments;
    }

    /** A stalled subscriber never holds back receive credits, but a stalled loop holds back everything. */
    @Override
    public @Nullable Stall stall(OutboundBuffer outbound) {
        boolean hasFragments = announcements != null && announcements.hasFragments();
        boolean awaitsRelease = firstUnreleased() != Long.MAX_VALUE;
        if (outbound.isEmpty() && !awaitsRelease) {
            return null;
        } else if (streamCredits.receiveCredits() == 0) {
            return Stall.PEER_LOOP;
        } else if (!hasFragments && (awaitsRelease || streamCredits.window() == 0)) {
            return Stall.PEER_SUBSCRIBER;
        }
        return host.hasRoom() ? null : Stall.DEVICE;
    }
}
