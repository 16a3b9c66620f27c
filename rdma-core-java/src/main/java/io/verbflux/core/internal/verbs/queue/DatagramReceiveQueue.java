package io.verbflux.core.internal.verbs.queue;

import static io.verbflux.core.internal.jni.CompletionDescriptor.STATUS_SUCCESS;
import static io.verbflux.core.internal.jni.SenderDescriptor.HEADER_BYTES;
import static io.verbflux.core.internal.protocol.FrameDescriptor.BUFFER_BYTES;

import io.verbflux.core.internal.buffer.CodecBuffer;
import io.verbflux.core.internal.eventloop.Completions;
import io.verbflux.core.internal.eventloop.WorkRequests;
import io.verbflux.core.internal.jni.NativeOs;
import io.verbflux.core.internal.jni.SenderDescriptor;
import io.verbflux.core.internal.verbs.Slab;
import java.util.function.Consumer;
import org.agrona.DirectBuffer;
import org.agrona.concurrent.UnsafeBuffer;

/** The receive buffers of one UD queue pair. Each holds a header and the largest MTU. Only the loop calls. */
public final class DatagramReceiveQueue extends SlabPool implements Completions {
    /** How many buffers the listener may keep. At least as many again stay posted. */
    public static final int MAX_KEPT = Sizing.MAX_SLAB_BUFFERS;

    /** Who takes the datagrams. */
    public interface Listener {
        /** The buffer is the listener's until it is posted again. */
        void onDatagram(int buffer, int length);
    }

    private final WorkRequests requests;
    private final long qp;
    private final Consumer<String> onFailure;
    private final UnsafeBuffer view = CodecBuffer.forDecoder();
    private Listener listener = (buffer, length) -> post(buffer);
    private int slot;
    private boolean stopped;

    /** The control thread calls. */
    DatagramReceiveQueue(LoopResources loopResources, long qp, Consumer<String> onFailure) {
        super(loopResources, 0, MAX_KEPT, BUFFER_BYTES);
        this.requests = loopResources.loop().requests();
        this.qp = qp;
        this.onFailure = onFailure;
        loopResources.loop().execute(() -> slot = requests.register(this));
    }

    /** A whole number of slabs. */
    static int buffersFor(Sizing sizing) {
        return MAX_KEPT * (1 + Math.max(1, sizing.spareBuffers() / MAX_KEPT));
    }

    /** The control thread calls. */
    long bytes() {
        return (long) capacity() * BUFFER_BYTES;
    }

    public void setListener(Listener listener) {
        this.listener = listener;
    }

    /** A view of just the datagram, which is valid until the next call. */
    public DirectBuffer payload(int buffer, int length) {
        view.wrap(slabOf(buffer).memory(), offsetOf(buffer) + HEADER_BYTES, length);
        return view;
    }

    /** The {@link SenderDescriptor} of the datagram that the listener is being given. */
    public byte[] sender(int buffer) {
        byte[] sender = new byte[SenderDescriptor.BYTES];
        slabOf(buffer).memory().getBytes(offsetOf(buffer), sender, 0, HEADER_BYTES);
        requests.copySender(sender, HEADER_BYTES, sender.length - HEADER_BYTES);
        return sender;
    }

    public void post(int buffer) {
        if (!stopped) {
            Slab slab = slabOf(buffer);
            long address = slab.memory().addressOffset() + offsetOf(buffer);
            requests.receive(
                    qp, slot, buffer, address, BUFFER_BYTES, slab.registration().lkey());
        }
    }

    @Override
    void onAdded(int buffer) {
        post(buffer);
    }

    @Override
    public void onCompletion(int buffer, int status, int length, int qpNumber) {
        if (status != STATUS_SUCCESS) {
            fail("a receive completed with status " + status);
        } else if (!stopped) {
            listener.onDatagram(buffer, length - HEADER_BYTES);
        }
    }

    @Override
    public void onPostFailed(int errno) {
        fail("the device refused a receive buffer: " + NativeOs.describe(errno));
    }

    private void fail(String why) {
        if (!stopped) {
            stopped = true;
            onFailure.accept(why);
        }
    }

    void stop() {
        stopped = true;
    }

    /** The queue pair is gone and its completions are drained. */
    void dispose() {
        requests.unregister(slot);
    }
}
