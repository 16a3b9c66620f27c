package io.verbflux.core.internal.verbs.queue;

import static io.verbflux.core.internal.jni.CommandDescriptor.FLAG_FENCE;
import static io.verbflux.core.internal.jni.CommandDescriptor.FLAG_INLINE;
import static io.verbflux.core.internal.jni.CommandDescriptor.FLAG_SIGNALLED;
import static io.verbflux.core.internal.jni.CommandDescriptor.OPCODE_BIND_WINDOW;
import static io.verbflux.core.internal.jni.CommandDescriptor.OPCODE_INVALIDATE;
import static io.verbflux.core.internal.jni.CommandDescriptor.OPCODE_READ;
import static io.verbflux.core.internal.jni.CommandDescriptor.OPCODE_SEND;
import static io.verbflux.core.internal.jni.CommandDescriptor.OPCODE_WRITE;
import static io.verbflux.core.internal.jni.CompletionDescriptor.STATUS_SUCCESS;

import io.verbflux.core.internal.eventloop.Completions;
import io.verbflux.core.internal.eventloop.WorkRequests;
import io.verbflux.core.internal.jni.CompletionDescriptor;
import io.verbflux.core.internal.verbs.Quirk;
import io.verbflux.core.internal.verbs.VerbsDevice;
import org.agrona.BitUtil;
import org.agrona.concurrent.UnsafeBuffer;

/**
 * A connection's requests in flight. Slots are counted apart from credits: a credit can come back before the
 * completion that frees the slot. Only the loop calls.
 */
public final class SendQueue implements Completions {
    static final int MAX_FRAMES = 32;
    private static final int PROBES = 1;
    private static final int BINDS = 1;

    /** WRITEs take no depth, so even a connection of depth 0 has slots for transfers. */
    private static final int MIN_TRANSFER_SLOTS = 16;

    /**
     * The requests without a send buffer, whose completions need entries of their own. Transfers reserve theirs later.
     */
    static final int UNBUFFERED_SLOTS = PROBES + BINDS;

    private static final int NO_BUFFER = -1;

    private final Peer peer;
    private final WorkRequests requests;
    private final SendBuffers buffers;
    private final int slot;
    private final long id;
    private final boolean readsWaitForAcks;

    /** Where an error is blamed on the oldest request without a completion, every request asks for one. */
    private final int commonFlags;

    private final int flagsUnlessRead;

    /** The buffer of each request in flight, by its position. */
    private int[] held = {};

    private int[] remoteQueues = {0};
    private long qp;
    private int inlineBytes;
    private boolean open;
    private boolean closed;
    private boolean failed;
    private boolean isDraining;
    private boolean holdsFrames;
    private int claimed = NO_BUFFER;
    private int frames;
    private long posted;
    private long completed;
    private long refused = -1;
    private long lastFailed;
    private long lastSendOrWrite;

    public SendQueue(LoopResources loopResources, SendBuffers buffers, Peer peer) {
        this.peer = peer;
        this.requests = loopResources.loop().requests();
        this.buffers = buffers;
        this.id = buffers.newSenderId();
        VerbsDevice device = loopResources.pd().device();
        this.readsWaitForAcks = device.has(Quirk.READS_WAIT_FOR_ACKS);
        this.commonFlags = device.has(Quirk.BLAMES_OLDEST_REQUEST) || device.has(Quirk.KEEPS_UNSIGNALLED_BUFFERS)
                ? FLAG_SIGNALLED
                : 0;
        this.flagsUnlessRead = device.has(Quirk.OVERTAKES_READS) ? FLAG_FENCE : 0;
        this.slot = requests.register(this);
    }

    /** The slots for one-sided requests, apart from those for frames, so that neither waits for the other. */
    static int transferSlots(int initiatorDepth) {
        return Math.max(MIN_TRANSFER_SLOTS, initiatorDepth);
    }

    static int slots(int transferRequests) {
        return MAX_FRAMES + UNBUFFERED_SLOTS + transferRequests;
    }

    /** Starts to take requests, unless it was closed first. */
    public void open(QueuePair queuePair) {
        qp = queuePair.handle();
        inlineBytes = queuePair.inlineBytes();
        held = new int[BitUtil.findNextPositivePowerOfTwo(queuePair.sendSlots())];
        open = !closed;
    }

    /** On XRC, the numbers of the peer's receive queues, by their index in the session. */
    public void setRemoteQueues(int[] numbers) {
        remoteQueues = numbers;
    }

    /** Takes no more requests. Those in flight may still complete. */
    public void close() {
        closed = true;
        open = false;
    }

    public boolean isOpen() {
        return open;
    }

    public int inlineBytes() {
        return inlineBytes;
    }

    public boolean hasRoom() {
        return open
                && (claimed != NO_BUFFER
                        || (!isDraining && !holdsFrames && frames < MAX_FRAMES && buffers.mayTake(frames)));
    }

    /** Whether that many frames could follow the next one, with nothing between them. It must {@link #hasRoom}. */
    public boolean hasRoomForMore(int more) {
        int next = frames - (claimed == NO_BUFFER ? 0 : 1);
        return more == 0
                || (!isDraining
                        && !holdsFrames
                        && next + more < MAX_FRAMES
                        && buffers.mayTakeUpTo(frames, next + more));
    }

    public boolean takesTransfers() {
        return open && !isDraining;
    }

    /** Whether a READ may follow what is in flight. If not, frames wait too, so that its turn comes. */
    public boolean takesRead() {
        boolean waits = readsWaitForAcks && completed < lastSendOrWrite;
        holdsFrames |= waits;
        return !waits;
    }

    /** If so, {@link #releaseFrames} must be called after the next completion. */
    public boolean holdsFrames() {
        return holdsFrames;
    }

    /** Lets frames go on, if READs no longer have to wait. The caller posts those first. */
    public void releaseFrames() {
        if (holdsFrames && completed >= lastSendOrWrite) {
            holdsFrames = false;
            peer.onSendProgress();
        }
    }

    /** Whether nothing is in flight. If something is, the queue has no room until a later call finds it empty. */
    public boolean drain() {
        isDraining = posted != completed;
        return !isDraining;
    }

    /** Takes a send buffer, for {@link #post}. There must be room. */
    public UnsafeBuffer claim() {
        if (claimed == NO_BUFFER) {
            claimed = buffers.take(frames++);
            buffers.use(claimed, id);
        }
        return buffers.view(claimed);
    }

    /** As {@link #claim}, without any byte that was meant for another peer. */
    public UnsafeBuffer claimWiped() {
        claim();
        return buffers.wipe(claimed, id);
    }

    public void post(int queueIndex, int length) {
        queue(OPCODE_SEND, length <= inlineBytes ? FLAG_INLINE : 0, queueIndex, claimed);
        requests.localRange(
                buffers.view(claimed).addressOffset(),
                length,
                buffers.slabOf(claimed).registration().lkey());
        claimed = NO_BUFFER;
        lastSendOrWrite = posted;
    }

    /** Has the peer's device show that it is there, unless something in flight will. It needs no key and no credit. */
    public void probe() {
        if (open && posted == completed) {
            queueUnbuffered(OPCODE_WRITE, 0);
            requests.localRange(0, 0, 0);
            requests.remoteRange(0, 0);
            endChain();
        }
    }

    /**
     * Queues a one-sided request, which the caller fills in, in a slot that the caller has counted. It has succeeded
     * once {@link #completed} reaches the position that this returns.
     */
    public long queueUnbuffered(int opcode, int flags) {
        queue(opcode, flags, 0, NO_BUFFER);
        if (opcode == OPCODE_WRITE) {
            lastSendOrWrite = posted;
        }
        return posted;
    }

    /** {@linkplain WorkRequests#repeat Repeats} the last request, and returns the position of the last repeat. */
    public long repeat(int count) {
        requests.repeat(count);
        boolean areWrites = lastSendOrWrite == posted;
        for (int i = 0; i < count; i++) {
            held[(int) posted++ & (held.length - 1)] = NO_BUFFER;
        }
        lastSendOrWrite = areWrites ? posted : lastSendOrWrite;
        return posted;
    }

    /** As {@link #queueUnbuffered}, for a bind of a memory window to a range of a registration. */
    public long queueBind(long memoryWindow, int key, long registration, long address, long bytes, int access) {
        long position = queueUnbuffered(OPCODE_BIND_WINDOW, 0);
        requests.localRange(address, 0, 0);
        requests.remoteRange(bytes, key);
        requests.memoryWindowAccess(access);
        requests.operands(memoryWindow, registration);
        return position;
    }

    /** The same, to end that bind once the READs before it have landed. */
    public long queueInvalidation(int key) {
        long position = queueUnbuffered(OPCODE_INVALIDATE, FLAG_FENCE);
        requests.localRange(0, 0, 0);
        requests.remoteRange(0, key);
        return position;
    }

    /** Whether the peer's device refused one of that many requests from that position on. */
    public boolean wasRefused(long position, int count) {
        return refused >= position && refused < position + count;
    }

    private void queue(int opcode, int flags, int queueIndex, int buffer) {
        held[(int) posted++ & (held.length - 1)] = buffer;
        int allFlags = flags | commonFlags | (opcode == OPCODE_READ ? 0 : flagsUnlessRead);
        requests.sendInChain(qp, slot, (int) posted, opcode, allFlags, remoteQueues[queueIndex]);
    }

    /** Asks for the completion that stands for all requests so far. */
    public void endChain() {
        requests.endChain();
    }

    public long posted() {
        return posted;
    }

    /** How many requests are known to have succeeded. */
    public long completed() {
        return completed;
    }

    /** Whether the device has reported that it is done with the request at that position, which may have failed. */
    public boolean isFinished(long position) {
        return position <= Math.max(completed, lastFailed);
    }

    @Override
    public void onCompletion(int position, int status, int length, int qpNumber) {
        if (status != STATUS_SUCCESS) {
            if (!failed && isRefusal(status)) {
                // Requests complete in order, so the unsignalled ones before it have succeeded.
                completeUpTo(position - 1);
                refused = completed + 1;
            }
            failed = true;
            lastFailed = Math.max(lastFailed, completed + (position - (int) completed));
            close();
            peer.onCompletionError(status);
        } else if (!failed) {
            completeUpTo(position);
            peer.onSendProgress();
        }
    }

    private static boolean isRefusal(int status) {
        return status == CompletionDescriptor.STATUS_REMOTE_ACCESS_ERROR
                || status == CompletionDescriptor.STATUS_REMOTE_INVALID_REQUEST
                || status == CompletionDescriptor.STATUS_REMOTE_OPERATION_ERROR;
    }

    private void completeUpTo(int position) {
        if (frames == 0) {
            completed += Math.max(0, position - (int) completed);
        }
        while (position - (int) completed > 0) {
            release(completed++);
        }
    }

    @Override
    public void onPostFailed(int errno) {
        close();
        peer.onPostFailed(errno);
    }

    private void release(long position) {
        int buffer = held[(int) position & (held.length - 1)];
        if (buffer != NO_BUFFER) {
            buffers.give(buffer, frames--);
        }
    }

    /** The queue pair is gone and its completions are drained, so the device reads no buffer any more. */
    public void dispose() {
        for (long position = completed; position < posted; position++) {
            release(position);
        }
        if (claimed != NO_BUFFER) {
            buffers.give(claimed, frames--);
        }
        requests.unregister(slot);
    }
}
