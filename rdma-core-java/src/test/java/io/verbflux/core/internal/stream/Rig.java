package io.verbflux.core.internal.stream;

import static io.verbflux.core.internal.protocol.FrameDescriptor.HEADER_BYTES;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_CONTROL;

import io.verbflux.core.internal.buffer.ArenaPool;
import io.verbflux.core.internal.buffer.BufferBudget;
import io.verbflux.core.internal.buffer.BufferPool;
import io.verbflux.core.internal.protocol.ConnectParams;
import io.verbflux.core.internal.protocol.ConnectionState;
import io.verbflux.core.internal.protocol.ControlFrame;
import io.verbflux.core.internal.protocol.CreditPool;
import io.verbflux.core.internal.protocol.Depths;
import io.verbflux.core.internal.protocol.Floors;
import io.verbflux.core.internal.protocol.InboxTable;
import io.verbflux.core.internal.protocol.Lifecycle;
import io.verbflux.core.internal.protocol.NegotiatedParams;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.List;
import java.util.Queue;
import org.agrona.concurrent.UnsafeBuffer;

/** A session whose loop is the thread that made it, whose sends complete at once, and whose peer is the test. */
class Rig extends ManualHost {
    static final Floors FLOORS = new Floors(2, 1, 2);
    static final int BUFFER_BYTES = 256;
    static final int PAYLOAD_BYTES = BUFFER_BYTES - HEADER_BYTES;
    static final int MAX_MESSAGE_BYTES = 1 << 20;

    final BufferBudget budget;
    final CreditPool creditPool = new CreditPool(8);
    final Queue<byte[]> sent = new ArrayDeque<>();
    final Session session;
    private final ArenaPool arenas;

    Rig(boolean client) {
        this(client, new BufferPool(PAYLOAD_BYTES, new BufferBudget(16 << 20)));
    }

    Rig(boolean client, BufferPool pool) {
        this(
                new NegotiatedParams(client, new Depths(0, 0), connectParams(client), connectParams(!client)),
                new BufferBudget(16 << 20),
                pool,
                List.of());
    }

    Rig(NegotiatedParams params, BufferBudget budget, BufferPool pool, List<Inbox> inboxes) {
        this(params, budget, pool, inboxes, null);
    }

    Rig(NegotiatedParams params, BufferBudget budget, BufferPool pool, List<Inbox> inboxes, ArenaPool arenas) {
        super(params.bufferBytes());
        this.arenas = arenas;
        this.budget = budget;
        CreditPool[] creditPools = new CreditPool[params.localQueues()];
        Arrays.fill(creditPools, creditPool);
        List<Dispatcher> dispatchers =
                inboxes.stream().map(inbox -> inbox.newDispatcher(this::wake)).toList();
        session = new Session(
                this, new Lifecycle(ConnectionState.HANDSHAKING), params, creditPools, budget, pool, dispatchers);
    }

    private static ConnectParams connectParams(boolean client) {
        long connectionId = client ? 0xC1 : 0x5E;
        return new ConnectParams(
                ConnectParams.Kind.RC,
                new Depths(0, 0),
                BUFFER_BYTES,
                MAX_MESSAGE_BYTES,
                connectionId,
                FLOORS,
                0,
                0,
                0,
                0,
                0);
    }

    /** One end of a connection whose server has this inbox. */
    static Rig withInbox(boolean client, Inbox inbox) {
        Depths none = new Depths(0, 0);
        ConnectParams server = new ConnectParams(
                ConnectParams.Kind.RC, none, BUFFER_BYTES, MAX_MESSAGE_BYTES, 0x5E, FLOORS, 1, 0, 0, 0, 0);
        return new Rig(
                new NegotiatedParams(
                        client, none, client ? connectParams(true) : server, client ? server : connectParams(true)),
                new BufferBudget(16 << 20),
                new BufferPool(PAYLOAD_BYTES, new BufferBudget(16 << 20)),
                client ? List.of() : List.of(inbox));
    }

    /** One end of a connection with that many of a transport's streams, in a runtime with this budget. */
    static Rig within(BufferBudget budget, boolean client, int transportStreams) {
        Depths none = new Depths(0, 0);
        ConnectParams both = new ConnectParams(
                ConnectParams.Kind.RC, none, BUFFER_BYTES, MAX_MESSAGE_BYTES, 7, FLOORS, 0, 0, 0, 0, transportStreams);
        return new Rig(
                new NegotiatedParams(client, none, both, both),
                budget,
                new BufferPool(PAYLOAD_BYTES, budget),
                List.of());
    }

    /** A server that has admitted the test, which then holds two receive credits and two of window. */
    static Rig admittingServer() {
        Rig rig = new Rig(false);
        rig.receive(frame(TYPE_CONTROL, ControlFrame.HELLO.code(), new byte[0]));
        rig.session.welcome(new InboxTable(List.of()));
        rig.settle();
        return rig;
    }

    /** A frame on stream 0 that grants and echoes nothing beyond the floors. */
    static ByteBuffer frame(int type, int argument, byte[] payload) {
        return ByteBuffer.allocate(HEADER_BYTES + payload.length)
                .order(ByteOrder.LITTLE_ENDIAN)
                .putLong(0)
                .putInt(type)
                .putInt(FLOORS.queue())
                .putInt(FLOORS.window())
                .putInt(FLOORS.queue())
                .putInt(argument)
                .put(payload);
    }

    /** Lets a client and a server shake hands. */
    static void connect(Rig client, Rig server, InboxTable.Entry... inboxes) {
        client.session.hello(new byte[] {'h', 'i'});
        exchange(client, server);
        server.session.welcome(new InboxTable(List.of(inboxes)));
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
    public ArenaPool sendArenas() {
        return arenas;
    }

    @Override
    protected void onPost(byte[] frame) {
        sent.add(frame);
        wake();
    }

    @Override
    public long completed() {
        return posted();
    }
}
