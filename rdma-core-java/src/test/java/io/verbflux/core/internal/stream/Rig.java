package io.verbflux.core.internal.stream;

import static io.verbflux.core.internal.protocol.FrameDescriptor.HEADER_BYTES;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_SIGNAL;

import io.verbflux.core.internal.buffer.BufferBudget;
import io.verbflux.core.internal.buffer.ChunkPool;
import io.verbflux.core.internal.protocol.Depths;
import io.verbflux.core.internal.protocol.Directory;
import io.verbflux.core.internal.protocol.Floors;
import io.verbflux.core.internal.protocol.Lender;
import io.verbflux.core.internal.protocol.Offer;
import io.verbflux.core.internal.protocol.Signal;
import io.verbflux.core.internal.protocol.Terms;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import org.agrona.concurrent.UnsafeBuffer;

/** A session whose loop is the thread that made it, whose sends complete at once, and whose peer is the test. */
class Rig implements Host {
    static final Floors FLOORS = new Floors(2, 1, 2);
    static final int BUFFER_BYTES = 256;
    static final int PAYLOAD_BYTES = BUFFER_BYTES - HEADER_BYTES;
    static final int MAX_MESSAGE_BYTES = 1 << 20;

    final BufferBudget budget;
    final Lender lender = new Lender(8);
    final Queue<byte[]> sent = new ArrayDeque<>();
    final Session session;
    private final Thread loop = Thread.currentThread();
    private final Queue<Runnable> tasks = new ConcurrentLinkedQueue<>();
    private final AtomicBoolean woken = new AtomicBoolean();
    private final UnsafeBuffer buffer;
    private long posted;

    Rig(boolean client) {
        this(client, new ChunkPool(PAYLOAD_BYTES, 8));
    }

    Rig(boolean client, ChunkPool pool) {
        this(
                new Terms(client, new Depths(0, 0), offer(client), offer(!client)),
                new BufferBudget(16 << 20),
                pool,
                List.of());
    }

    Rig(Terms terms, BufferBudget budget, ChunkPool pool, List<Inbox> inboxes) {
        this.budget = budget;
        buffer = new UnsafeBuffer(new byte[terms.bufferBytes()]);
        Lender[] lenders = new Lender[terms.inLinks()];
        Arrays.fill(lenders, lender);
        List<Outlet> outlets =
                inboxes.stream().map(inbox -> inbox.newOutlet(this::wake)).toList();
        session = new Session(this, terms, lenders, budget, pool, outlets);
    }

    private static Offer offer(boolean client) {
        long token = client ? 0xC1 : 0x5E;
        return new Offer(Offer.Kind.RC, new Depths(0, 0), BUFFER_BYTES, MAX_MESSAGE_BYTES, token, FLOORS, 0, 0, 0);
    }

    /** One end of a connection whose server has this inbox. */
    static Rig withInbox(boolean client, Inbox inbox) {
        Depths none = new Depths(0, 0);
        Offer server = new Offer(Offer.Kind.RC, none, BUFFER_BYTES, MAX_MESSAGE_BYTES, 0x5E, FLOORS, 1, 0, 0);
        return new Rig(
                new Terms(client, none, client ? offer(true) : server, client ? server : offer(true)),
                new BufferBudget(16 << 20),
                new ChunkPool(PAYLOAD_BYTES, 8),
                client ? List.of() : List.of(inbox));
    }

    /** A server that has admitted the test, which then holds two link credits and two of window. */
    static Rig admittingServer() {
        Rig rig = new Rig(false);
        rig.receive(frame(TYPE_SIGNAL, Signal.HELLO.code(), new byte[0]));
        rig.session.welcome(new Directory(List.of()));
        rig.settle();
        return rig;
    }

    /** A frame on lane 0 that grants and echoes nothing beyond the floors. */
    static ByteBuffer frame(int type, int argument, byte[] payload) {
        return ByteBuffer.allocate(HEADER_BYTES + payload.length)
                .order(ByteOrder.LITTLE_ENDIAN)
                .putLong(0)
                .putInt(type)
                .putInt(FLOORS.link())
                .putInt(FLOORS.window())
                .putInt(FLOORS.link())
                .putInt(argument)
                .put(payload);
    }

    /** Lets a client and a server shake hands. */
    static void connect(Rig client, Rig server, Directory.Entry... inboxes) {
        client.session.hello(new byte[] {'h', 'i'});
        exchange(client, server);
        server.session.welcome(new Directory(List.of(inboxes)));
        exchange(client, server);
    }

    /** Passes frames both ways until there are none. */
    static void exchange(Rig one, Rig other) {
        boolean moved;
        do {
            moved = one.passTo(other);
            moved |= other.passTo(one);
        } while (moved);
    }

    private boolean passTo(Rig peer) {
        settle();
        boolean any = !sent.isEmpty();
        while (!sent.isEmpty()) {
            peer.receive(ByteBuffer.wrap(sent.remove()));
        }
        return any;
    }

    void receive(ByteBuffer frame) {
        wake();
        session.onFrame(new UnsafeBuffer(frame), 0, frame.capacity(), 0);
    }

    /** Runs tasks, and pumps for as long as the session is woken. */
    void settle() {
        while (!tasks.isEmpty() || woken.get()) {
            for (Runnable task; (task = tasks.poll()) != null; ) {
                task.run();
            }
            if (woken.getAndSet(false)) {
                session.pump();
            }
        }
    }

    <S extends MessageSink> S subscribe(S sink) {
        session.messages().attach(sink);
        session.messages().onDemand();
        return sink;
    }

    @Override
    @SuppressWarnings("ReferenceEquality")
    public boolean inLoop() {
        return Thread.currentThread() == loop;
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
    public void post(int link, int lengthBytes) {
        sent.add(Arrays.copyOf(buffer.byteArray(), lengthBytes));
        posted++;
        wake();
    }

    @Override
    public long posted() {
        return posted;
    }

    @Override
    public long completed() {
        return posted;
    }

    @Override
    public void onHello(byte[] token) {}

    @Override
    public void onWelcome(Directory directory) {}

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
