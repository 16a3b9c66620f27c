package io.verbflux.core.internal.rma;

import static io.verbflux.core.internal.jni.CommandDescriptor.FLAG_INLINE;
import static io.verbflux.core.internal.jni.CommandDescriptor.OPCODE_READ;
import static io.verbflux.core.internal.jni.CommandDescriptor.OPCODE_WRITE;

import io.verbflux.core.internal.buffer.CodecBuffer;
import io.verbflux.core.internal.eventloop.WorkRequests;
import io.verbflux.core.internal.jni.NativeVerbs;
import io.verbflux.core.internal.verbs.Registration;
import io.verbflux.core.internal.verbs.Slab;
import io.verbflux.core.internal.verbs.VerbsDevice;
import io.verbflux.core.internal.verbs.queue.SendQueue;
import java.util.Arrays;
import java.util.Objects;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/**
 * A connection's one-sided requests in flight, oldest first. It keeps READs and atomics within the negotiated depth,
 * because one beyond it would block the send queue, and the messages in it. Only the loop calls.
 */
final class OutstandingRequests {
    /** A message or a short READ waits behind whatever is posted, so that is kept short. */
    private static final int MAX_FLIGHT_BYTES = 1 << 20;

    private static final int MAX_REQUEST_BYTES = 256 << 10;

    /** A long chain is signalled on the way too: its slots are refilled, and a slow link shows that it is alive. */
    private static final int MAX_UNSIGNALLED_BYTES = 256 << 10;

    /** While either end sends full frames, only about as much is in flight as their receive credits cover. */
    private static final int BESIDE_FRAMES_FLIGHT_BYTES = 256 << 10;

    private static final int BESIDE_PRIVATE_QUEUE_FLIGHT_BYTES = 64 << 10;
    private static final int BESIDE_FRAMES_FOR_BYTES = 2 << 20;

    private static final int MIN_SIGNAL_PERIOD = 4;
    private static final int MAX_SIGNAL_PERIOD = 32;
    private static final int NO_BUFFER = Integer.MIN_VALUE;

    /** One request, and the repeats of it that share its completion. */
    private static final class Request {
        @Nullable
        Transfer transfer;

        /** Its own, and that of the last request that belongs to it. */
        long position;

        long lastPosition;
        int slots;
        boolean takesDepth;
        int buffer;
        int length;
    }

    private final SendQueue sendQueue;
    private final WorkRequests requests;
    private final int depth;
    private final int signalPeriod;
    private final int maxRequestBytes;
    private final int besideFramesFlightBytes;
    private final UnsafeBuffer landed = CodecBuffer.forDecoder();

    private Request[] ring = {};
    private @Nullable BounceBuffers bounceBuffers;

    /**
     * Where a READ's target needs remote rights: bound to it just before the READ, and invalidated as soon as that has
     * landed. So only this peer can write there, and only while it answers. The READs then run one at a time.
     */
    private @Nullable MemoryWindow targetWindow;

    private int oldest;
    private int count;
    private int slotsInUse;
    private int depthInUse;
    private long postedRequests;
    private long bytesInFlight;
    private long postedBytes;
    private long besideFramesUntil;
    private int unsignalled;
    private int unsignalledBytes;

    OutstandingRequests(SendQueue sendQueue, WorkRequests requests, int depth, VerbsDevice device) {
        this.sendQueue = sendQueue;
        this.requests = requests;
        this.depth = depth;
        this.signalPeriod = Math.max(MIN_SIGNAL_PERIOD, Math.min(depth / 2, MAX_SIGNAL_PERIOD));
        this.maxRequestBytes = (int) Math.min(MAX_REQUEST_BYTES, device.limits().maxTransferBytes());
        this.besideFramesFlightBytes =
                device.sharesReceiveQueues() ? BESIDE_FRAMES_FLIGHT_BYTES : BESIDE_PRIVATE_QUEUE_FLIGHT_BYTES;
    }

    boolean hasSlots() {
        return ring.length > 0;
    }

    void setSlots(int slots, @Nullable MemoryWindow forTargets) {
        if (!hasSlots()) {
            targetWindow = forTargets;
            ring = new Request[slots];
            Arrays.setAll(ring, slot -> new Request());
        }
    }

    boolean hasBounceBuffers() {
        return bounceBuffers != null;
    }

    void setBounceBuffers(BounceBuffers buffers) {
        bounceBuffers = buffers;
    }

    int maxRequestBytes() {
        return Math.min(maxRequestBytes, maxFlightBytes());
    }

    /** A full frame was sent or has arrived. */
    void onFullFrame() {
        besideFramesUntil = postedBytes + BESIDE_FRAMES_FOR_BYTES;
    }

    long postedBytes() {
        return postedBytes;
    }

    long postedRequests() {
        return postedRequests;
    }

    boolean hasRoom(boolean takesDepth) {
        return !isFull(takesDepth) && sendQueue.takesTransfers() && (!takesDepth || sendQueue.takesRead());
    }

    boolean isFull(boolean takesDepth) {
        return slotsInUse == ring.length || (takesDepth && depthInUse >= depth) || bytesInFlight >= maxFlightBytes();
    }

    private int maxFlightBytes() {
        return postedBytes < besideFramesUntil ? besideFramesFlightBytes : MAX_FLIGHT_BYTES;
    }

    boolean allowsReads() {
        return depth > 0;
    }

    int depthInUse() {
        return depthInUse;
    }

    boolean hasRoomWithBuffer() {
        return hasRoom(true) && bounceBuffers != null && bounceBuffers.hasRoom();
    }

    void postDirect(
            Transfer transfer, boolean reading, long address, Registration local, long remote, int rkey, int length) {
        boolean inline = !reading && length <= sendQueue.inlineBytes() && !local.isFileBacked();
        int lkey = reading ? openTarget(local, address, length) : local.lkey();
        add(transfer, reading ? OPCODE_READ : OPCODE_WRITE, inline ? FLAG_INLINE : 0, NO_BUFFER, length);
        requests.localRange(address, length, lkey);
        requests.remoteRange(remote, rkey);
        if (reading) {
            closeTarget();
        }
    }

    /**
     * Posts whole segments from that one on, like the direct request that was just posted for the one before it. It stops
     * at the next completion, at another region and before the last segment. Returns how many it posted.
     */
    int repeatFor(Segments segments, int first) {
        if (unsignalled == 0 || targetWindow != null) {
            return 0;
        }
        Request request = ring[wrap(oldest + count - 1)];
        int room = Math.min(ring.length - slotsInUse, Math.min(signalPeriod - unsignalled, requests.room()));
        room = request.takesDepth ? Math.min(room, depth - depthInUse) : room;
        room = Math.min(room, segments.count() - 1 - first);
        long maxBytes = Math.min(MAX_UNSIGNALLED_BYTES - unsignalledBytes, maxFlightBytes() - bytesInFlight);
        int reference = segments.referenceOf(first - 1);
        int repeats = 0;
        long bytes = 0;
        while (repeats < room && bytes < maxBytes && isLike(segments, first + repeats, reference)) {
            bytes += segments.bytes(first + repeats++);
        }
        prepareRepeats(segments, first, repeats);
        request.lastPosition = sendQueue.repeat(repeats);
        count(request, repeats, (int) bytes);
        return repeats;
    }

    private boolean isLike(Segments segments, int segment, int reference) {
        return segments.referenceOf(segment) == reference && segments.bytes(segment) <= maxRequestBytes();
    }

    private void prepareRepeats(Segments segments, int first, int repeats) {
        for (int i = 0; i < repeats; i++) {
            int at = first + i;
            requests.prepareRepeat(
                    i,
                    segments.localAddress(at),
                    (int) segments.bytes(at),
                    segments.remoteAddress(at),
                    segments.rkey(at));
        }
    }

    /** Returns the key that the next request names that memory by. {@link #closeTarget} must follow that request. */
    private int openTarget(Registration target, long address, int length) {
        if (targetWindow == null) {
            return target.lkey();
        }
        sendQueue.queueBind(
                targetWindow.handle(),
                targetWindow.key(),
                target.handle(),
                address,
                length,
                NativeVerbs.ACCESS_REMOTE_WRITE);
        return targetWindow.key();
    }

    private void closeTarget() {
        if (targetWindow != null) {
            ring[wrap(oldest + count - 1)].lastPosition = sendQueue.queueInvalidation(targetWindow.key());
        }
    }

    /** Binds no window to the target: an empty READ needs none, and nothing is pulled where a target does. */
    void postUnboundRead(Transfer transfer, long address, int lkey, long remote, int rkey, int length) {
        add(transfer, OPCODE_READ, 0, NO_BUFFER, length);
        requests.localRange(address, length, lkey);
        requests.remoteRange(remote, rkey);
    }

    /** Reads as much as a buffer holds, and returns how much that is. */
    int postRead(Transfer transfer, long remote, int rkey, int wantedBytes) {
        int length = addBuffered(transfer, OPCODE_READ, Math.min(wantedBytes, maxRequestBytes()));
        requests.remoteRange(remote, rkey);
        closeTarget();
        return length;
    }

    void postAtomic(Transfer transfer, Atomic.Request atomic, RemoteRange word) {
        addBuffered(transfer, atomic.opcode(), Long.BYTES);
        requests.remoteRange(word.address(), word.rkey());
        requests.operands(atomic.first(), atomic.second());
        closeTarget();
    }

    private int addBuffered(Transfer transfer, int opcode, int wantedBytes) {
        BounceBuffers buffers = Objects.requireNonNull(bounceBuffers);
        int buffer = buffers.take(wantedBytes);
        int length = Math.min(wantedBytes, buffers.bytesOf(buffer));
        Slab slab = buffers.slabOf(buffer);
        long address = slab.memory().addressOffset() + buffers.offsetOf(buffer);
        int lkey = openTarget(slab.registration(), address, length);
        add(transfer, opcode, 0, buffer, length);
        requests.localRange(address, length, lkey);
        return length;
    }

    private void add(Transfer transfer, int opcode, int flags, int buffer, int length) {
        Request request = ring[wrap(oldest + count++)];
        boolean writing = opcode == OPCODE_WRITE;
        request.transfer = transfer;
        request.takesDepth = !writing;
        request.buffer = buffer;
        request.slots = 0;
        request.length = 0;
        request.position = sendQueue.queueUnbuffered(opcode, flags);
        request.lastPosition = request.position;
        transfer.inFlight++;
        count(request, 1, length);
    }

    private void count(Request request, int slots, int bytes) {
        request.slots += slots;
        request.length += bytes;
        slotsInUse += slots;
        depthInUse += request.takesDepth ? slots : 0;
        bytesInFlight += bytes;
        postedRequests += slots;
        postedBytes += bytes;
        unsignalled += slots;
        unsignalledBytes += bytes;
        if (unsignalled >= signalPeriod || unsignalledBytes >= MAX_UNSIGNALLED_BYTES) {
            endChain();
        }
    }

    private int wrap(int index) {
        return index < ring.length ? index : index - ring.length;
    }

    void endChain() {
        unsignalled = 0;
        unsignalledBytes = 0;
        sendQueue.endChain();
    }

    boolean isEmpty() {
        return count == 0;
    }

    boolean oldestHasSucceeded() {
        return count > 0 && ring[oldest].lastPosition <= sendQueue.completed();
    }

    /** A flush may leave the target's memory window bound, and that goes only with the queue pair. */
    boolean oldestIsFinished() {
        return count > 0 && targetWindow == null && sendQueue.isFinished(ring[oldest].lastPosition);
    }

    boolean oldestWasRefused() {
        return sendQueue.wasRefused(ring[oldest].position, ring[oldest].slots);
    }

    /** Takes the oldest request off, once the device is done with it, and returns its transfer. */
    Transfer retireOldest() {
        Request request = ring[oldest];
        Transfer transfer = Objects.requireNonNull(request.transfer);
        if (request.buffer != NO_BUFFER) {
            BounceBuffers buffers = Objects.requireNonNull(bounceBuffers);
            if (oldestHasSucceeded() && !transfer.isStopped()) {
                landed.wrap(buffers.slabOf(request.buffer).memory(), buffers.offsetOf(request.buffer), request.length);
                deliver(transfer);
            }
            buffers.give(request.buffer);
        }
        if (oldestHasSucceeded()) {
            transfer.onRequestSucceeded(request.length);
        }
        bytesInFlight -= request.length;
        request.transfer = null;
        oldest = wrap(oldest + 1);
        count--;
        slotsInUse -= request.slots;
        depthInUse -= request.takesDepth ? request.slots : 0;
        transfer.inFlight--;
        return transfer;
    }

    private void deliver(Transfer transfer) {
        try {
            transfer.onLanded(landed);
        } catch (Throwable t) {
            transfer.fail(t);
        }
    }
}
