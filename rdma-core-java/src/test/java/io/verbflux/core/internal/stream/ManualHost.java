package io.verbflux.core.internal.stream;

import io.verbflux.core.internal.protocol.InboxTable;
import java.util.Arrays;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import org.agrona.concurrent.UnsafeBuffer;

/** A host with one send buffer and no thread: it notes tasks and calls for a pump, and the test runs them. */
public abstract class ManualHost implements Host {
    protected final Queue<Runnable> tasks = new ConcurrentLinkedQueue<>();
    protected final AtomicBoolean woken = new AtomicBoolean();

    /** The thread that counts as the loop, if any. At first it is the one that made this host. */
    protected volatile Thread loop = Thread.currentThread();

    private final UnsafeBuffer buffer;
    private long posted;

    protected ManualHost(int bufferBytes) {
        buffer = new UnsafeBuffer(new byte[bufferBytes]);
    }

    /** Gets a copy of each frame that is posted. */
    protected abstract void onPost(byte[] frame);

    @Override
    public boolean inLoop() {
        return Thread.currentThread().equals(loop);
    }

    @Override
    public void wake() {
        woken.set(true);
    }

    @Override
    public void execute(Runnable task) {
        tasks.add(task);
    }

    @Override
    public boolean hasRoom() {
        return true;
    }

    @Override
    public UnsafeBuffer claim() {
        return buffer;
    }

    @Override
    public void post(int queueIndex, int lengthBytes) {
        posted++;
        onPost(Arrays.copyOf(buffer.byteArray(), lengthBytes));
    }

    @Override
    public long posted() {
        return posted;
    }

    @Override
    public void onHello(byte[] token) {}

    @Override
    public void onWelcome(InboxTable inboxTable) {}

    @Override
    public void onPeerClose(String failure) {}

    @Override
    public void onUndecodable(Throwable cause) {
        throw new AssertionError(cause);
    }

    @Override
    public Object origin() {
        return this;
    }

    @Override
    public String peerName() {
        return "the test";
    }
}
