package io.verbflux.core.internal.stream;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.core.Encoder;
import io.verbflux.core.internal.buffer.Arena;
import io.verbflux.core.internal.buffer.ArenaPool;
import io.verbflux.core.internal.buffer.Buffer;
import io.verbflux.core.internal.buffer.BufferBudget;
import io.verbflux.core.internal.buffer.BufferPool;
import io.verbflux.core.internal.protocol.ConnectParams;
import io.verbflux.core.internal.protocol.Depths;
import io.verbflux.core.internal.protocol.NegotiatedParams;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.agrona.DirectBuffer;
import org.agrona.MutableDirectBuffer;
import org.agrona.concurrent.UnsafeBuffer;
import org.junit.jupiter.api.Test;

/**
 * Counts each path's copies besides the encoder's and the device's. A side makes none if its codec works in the memory
 * that the device does. The test also changes the encoder's bytes while the message waits: if the change arrives, the
 * message was not copied before it was posted.
 */
class CopiesTest implements Encoder<Integer> {
    private static final int SHORT = 200;
    private static final int LONG = 5000;
    private static final byte CHANGED = 42;

    private final List<byte[]> deviceMemory = new ArrayList<>();
    private final UnsafeBuffer encoded = new UnsafeBuffer(new byte[0]);
    private byte[] decoded;
    private byte firstByte;
    private boolean hasDemand = true;
    private End client;
    private End server;

    private final class End extends Rig implements Puller {
        private final ArenaPool pullArenas = ArenaPool.forPulling(registering(deviceMemory), budget);
        private final boolean pulls;

        End(NegotiatedParams params, BufferBudget shares) {
            super(
                    params,
                    shares,
                    new BufferPool(PAYLOAD_BYTES, shares),
                    List.of(),
                    params.peerPulls() ? ArenaPool.forSending(registering(deviceMemory), shares) : null);
            pulls = params.pulls();
            deviceMemory.add(claim().byteArray());
        }

        @Override
        void receive(ByteBuffer frame) {
            deviceMemory.add(new UnsafeBuffer(frame).byteArray());
            super.receive(frame);
        }

        @Override
        public Puller puller() {
            return pulls ? this : null;
        }

        @Override
        public Buffer tryPull(long address, int rkey, int length) {
            Buffer target = pullArenas.tryTake(length);
            pullArenas.growFor(length);
            if (target != null) {
                UnsafeBuffer source = new UnsafeBuffer(deviceMemory.get(rkey));
                target.append(source, (int) (address - source.addressOffset()), length);
                wake();
            }
            return target;
        }

        @Override
        public void abandon(Buffer target) {
            throw new AssertionError("every READ lands at once");
        }
    }

    private static ArenaPool.Source registering(List<byte[]> memory) {
        return (bytes, done) -> {
            byte[] array = new byte[bytes];
            memory.add(array);
            done.accept(new Arena(new UnsafeBuffer(array), memory.size() - 1, () -> {}));
        };
    }

    private void connect(int depth) {
        Depths depths = new Depths(depth, depth);
        ConnectParams both = new ConnectParams(
                ConnectParams.Kind.RC,
                depths,
                Rig.BUFFER_BYTES,
                LONG,
                7,
                Rig.FLOORS,
                0,
                0,
                0,
                ConnectParams.FEATURE_PULL,
                0);
        client = new End(new NegotiatedParams(true, depths, both, both), new BufferBudget(16 << 20));
        server = new End(new NegotiatedParams(false, depths, both, both), new BufferBudget(16 << 20));
        server.subscribe(new Collector(0) {
            @Override
            public boolean hasDemand() {
                return hasDemand;
            }

            @Override
            public Throwable onMessage(Object origin, DirectBuffer in, int offset, int length) {
                decoded = in.byteArray();
                firstByte = in.getByte(offset);
                return null;
            }
        });
        Rig.connect(client, server);
    }

    @Override
    public int maxLength(Integer length) {
        return length;
    }

    @Override
    public int encode(Integer length, MutableDirectBuffer out, int offset) {
        out.setMemory(offset, length, (byte) 1);
        encoded.wrap(out, offset, length);
        return length;
    }

    private void write(int length) {
        assertThat(client.session.sendStream(0).write(length, this)).isTrue();
    }

    /** For the last message that was written. */
    private void assertCopies(int bySender, int byReceiver) {
        encoded.putByte(0, CHANGED);
        Rig.exchange(client, server);
        hasDemand = true;
        server.wake();
        Rig.exchange(client, server);

        int beforePosting = firstByte == CHANGED ? 0 : 1;
        assertThat(beforePosting + (deviceMemory.contains(encoded.byteArray()) ? 0 : 1))
                .as("the sender's copies")
                .isEqualTo(bySender);
        assertThat(decoded).isNotNull();
        assertThat(deviceMemory.contains(decoded) ? 0 : 1)
                .as("the receiver's copies")
                .isEqualTo(byReceiver);
    }

    @Test
    void withCreditAndDemandAShortMessageIsNeverCopied() {
        connect(1);
        write(SHORT);

        assertCopies(0, 0);
    }

    @Test
    void withoutCreditItIsCopiedToASendBuffer() {
        connect(1);
        for (int i = 0; i <= Rig.FLOORS.window(); i++) {
            write(SHORT);
        }

        assertCopies(1, 0);
    }

    @Test
    void withoutDemandItIsCopiedOutOfItsReceiveBuffer() {
        connect(1);
        hasDemand = false;
        write(SHORT);

        assertCopies(0, 1);
    }

    @Test
    void fromAnotherThreadItIsCopiedToAFrameAndThenToASendBuffer() {
        connect(1);
        CompletableFuture.runAsync(() -> write(SHORT)).join();

        assertCopies(2, 0);
    }

    @Test
    void onceThereAreArenasALongMessageIsNeverCopiedWhicheverThreadSendsIt() {
        connect(1);
        for (int i = 0; i < 3; i++) {
            write(LONG);
            Rig.exchange(client, server);
        }

        write(LONG);
        assertCopies(0, 0);
        CompletableFuture.runAsync(() -> write(LONG)).join();
        assertCopies(0, 0);
    }

    @Test
    void fragmentsCostEachSideOneCopy() {
        connect(0);
        write(LONG);

        assertCopies(1, 1);
    }
}
