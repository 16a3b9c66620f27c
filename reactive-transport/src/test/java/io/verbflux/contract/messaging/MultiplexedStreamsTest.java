package io.verbflux.contract.messaging;

import static io.verbflux.contract.Messages.payload;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.BoundServer;
import io.verbflux.RdmaConnection;
import io.verbflux.contract.Await;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.Testbed;
import io.verbflux.core.Codecs;
import io.verbflux.core.internal.multiplex.MultiplexedStream;
import io.verbflux.core.internal.multiplex.Multiplexer;
import io.verbflux.core.internal.multiplex.StreamListener;
import io.verbflux.core.internal.stream.DuplexStream;
import io.verbflux.internal.ReactiveConnection;
import io.verbflux.internal.TransportStreams;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.agrona.DirectBuffer;

/** The core's multiplexed streams on a real connection. Each stream is answered with messages of every protocol. */
class MultiplexedStreamsTest {
    private static final int[] LENGTHS_BYTES = {8, 5000, 100, 70_000, 0, 4096};
    private static final int STREAMS = 300;

    @ContractTest(Coverage.DEVICES)
    void streamsWithDemandFinishInOrderBesideStalledOnes(Testbed bed) {
        BoundServer server = bed.own(bed.server()
                .handle(peer -> {
                    multiplex(peer, false, stream -> stream.listen(new Responder(stream)), () -> {});
                    return peer.onDispose();
                })
                .bind()
                .contextWrite(TransportStreams.askFor(Multiplexer.CARRIERS))
                .block(Await.LIMIT));
        Opener opener = new Opener();

        bed.own(bed.client(server)
                .connect()
                .contextWrite(TransportStreams.askFor(Multiplexer.CARRIERS))
                .doOnNext(opener::start)
                .block(Await.LIMIT));

        for (int i = 0; i < STREAMS; i++) {
            if (hasDemand(i)) {
                assertThat(Await.result(opener.requesters.get(i).intact)).isEqualTo(LENGTHS_BYTES.length);
            }
        }
        assertThat(opener.requesters.stream().filter(requester -> requester.intact.isDone()))
                .hasSize(STREAMS / 30);
    }

    private static boolean hasDemand(int stream) {
        return stream % 30 == 29;
    }

    private static Multiplexer multiplex(
            RdmaConnection connection, boolean isClient, Multiplexer.Acceptor acceptor, Runnable onOpenable) {
        List<DuplexStream> streams = ((ReactiveConnection) connection).streams();
        return new Multiplexer(
                streams.subList(1, streams.size()), isClient, Multiplexer.DEFAULT_MAX_STREAMS, acceptor, onOpenable);
    }

    private static final class Opener {
        final List<Requester> requesters =
                IntStream.range(0, STREAMS).mapToObj(i -> new Requester()).toList();
        private Multiplexer multiplexer;
        private int opened;

        void start(RdmaConnection connection) {
            multiplexer = multiplex(connection, true, stream -> stream.reset(new byte[0]), this::open);
            open();
        }

        private void open() {
            while (opened < STREAMS
                    && multiplexer.tryOpen(
                                    7L,
                                    Codecs.int64(),
                                    true,
                                    hasDemand(opened) ? Long.MAX_VALUE : 1,
                                    requesters.get(opened))
                            != null) {
                opened++;
            }
        }
    }

    private static final class Requester implements StreamListener {
        final CompletableFuture<Long> intact = new CompletableFuture<>();
        private final List<byte[]> messages = new ArrayList<>();

        @Override
        public void onMessage(DirectBuffer in, int offset, int length) {
            messages.add(Codecs.bytes().decode(in, offset, length));
        }

        @Override
        public void onWritable() {}

        @Override
        public void onEnd(byte[] failure) {
            intact.complete(IntStream.range(0, messages.size())
                    .filter(i -> Arrays.equals(messages.get(i), payload(i, LENGTHS_BYTES[i])))
                    .count());
        }

        @Override
        public void onReset(byte[] reason) {
            intact.completeExceptionally(new AssertionError("the stream was reset"));
        }

        @Override
        public void onLost(Throwable cause) {
            intact.completeExceptionally(cause);
        }
    }

    private static final class Responder implements StreamListener {
        private final MultiplexedStream stream;
        private int next;

        Responder(MultiplexedStream stream) {
            this.stream = stream;
        }

        @Override
        public void onMessage(DirectBuffer in, int offset, int length) {
            onWritable();
        }

        @Override
        public void onWritable() {
            while (next < LENGTHS_BYTES.length
                    && stream.tryWrite(
                            payload(next, LENGTHS_BYTES[next]), Codecs.bytes(), next == LENGTHS_BYTES.length - 1)) {
                next++;
            }
        }

        @Override
        public void onEnd(byte[] failure) {}

        @Override
        public void onReset(byte[] reason) {}

        @Override
        public void onLost(Throwable cause) {}
    }
}
