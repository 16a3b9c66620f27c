package io.verbflux.perf.internal.parts;

import io.verbflux.core.internal.buffer.BufferPool;
import io.verbflux.core.internal.protocol.ConnectionState;
import io.verbflux.core.internal.protocol.FrameDescriptor;
import io.verbflux.core.internal.protocol.InboxTable;
import io.verbflux.core.internal.protocol.Lifecycle;
import io.verbflux.core.internal.protocol.NegotiatedParams;
import io.verbflux.core.internal.stream.Host;
import io.verbflux.core.internal.stream.MessageSource;
import io.verbflux.core.internal.stream.Protocol;
import io.verbflux.core.internal.stream.SendStream;
import io.verbflux.core.internal.stream.Session;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.List;
import org.agrona.BufferUtil;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/** A client's and a server's session on the caller's thread, with no device: each reads the other's send buffers. */
final class SessionPair {
    private final End client = new End(true);
    private final End server = new End(false);

    SessionPair() {
        client.session.hello(new byte[0]);
        settle();
        server.session.welcome(new InboxTable(List.of()));
        settle();
    }

    SendStream clientStream() {
        return client.session.sendStream(0);
    }

    MessageSource serverMessages() {
        return server.session.messages();
    }

    /** Takes turns until neither end has work. */
    void settle() {
        do {
            client.turn(server);
            server.turn(client);
        } while (client.woken || server.woken);
    }

    private static final class End implements Host {
        private static final int BUFFERS = 2 * Protocol.STEPS_PER_PUMP;
        private final UnsafeBuffer[] buffers = new UnsafeBuffer[BUFFERS];
        private final int[] lengths = new int[BUFFERS];
        private final ArrayDeque<Runnable> tasks = new ArrayDeque<>();
        private final Session session;
        private long posted;
        private long completed;
        private boolean woken;

        End(boolean client) {
            Arrays.setAll(
                    buffers,
                    i -> new UnsafeBuffer(BufferUtil.allocateDirectAligned(FrameDescriptor.BUFFER_BYTES, 64)
                            .slice()));
            NegotiatedParams params = Defaults.params(client);
            BufferPool pool = new BufferPool(params.payloadBytes(), Defaults.budget());
            session = new Session(
                    this,
                    new Lifecycle(ConnectionState.HANDSHAKING),
                    params,
                    Defaults.queuePools(),
                    Defaults.budget(),
                    pool,
                    List.of());
        }

        void turn(End peer) {
            for (Runnable task; (task = tasks.poll()) != null; ) {
                task.run();
            }
            if (woken) {
                woken = false;
                session.pump();
            }
            for (; completed < posted; completed++) {
                int slot = (int) (completed % BUFFERS);
                peer.session.onFrame(buffers[slot], 0, lengths[slot], 0);
                peer.wake();
                wake();
            }
        }

        @Override
        public UnsafeBuffer claim() {
            return buffers[(int) (posted % BUFFERS)];
        }

        @Override
        public void post(int queue, int lengthBytes) {
            lengths[(int) (posted++ % BUFFERS)] = lengthBytes;
        }

        @Override
        public boolean hasRoom() {
            return posted - completed < BUFFERS;
        }

        @Override
        public long posted() {
            return posted;
        }

        @Override
        public long completed() {
            return completed;
        }

        @Override
        public boolean inLoop() {
            return true;
        }

        @Override
        public void wake() {
            woken = true;
        }

        @Override
        public void execute(Runnable task) {
            tasks.add(task);
            wake();
        }

        @Override
        public Object origin() {
            return this;
        }

        @Override
        public void onPeerClose(@Nullable String failure) {
            throw new IllegalStateException("the other session closed: " + failure);
        }

        @Override
        public void onUndecodable(Throwable cause) {
            throw new IllegalStateException(cause);
        }

        @Override
        public void onHello(byte[] token) {}

        @Override
        public String peerName() {
            return "the other session";
        }

        @Override
        public void onWelcome(InboxTable inboxTable) {}
    }
}
