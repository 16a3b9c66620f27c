package io.verbflux.perf.internal.bench.workload;

import io.verbflux.perf.internal.client.ServiceClient;
import io.verbflux.perf.internal.protocol.SequenceCounter;
import java.time.Duration;
import java.util.List;
import org.agrona.DirectBuffer;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Clients that each fetch one block after another, all at the same time. A run lasts until the last block has come. */
public final class BlockFetches implements Workload {
    public static final int CLIENTS = 4;
    public static final int REQUEST_BYTES = Long.BYTES;

    private final List<PingPong> clients;

    public BlockFetches(List<PingPong> clients) {
        this.clients = clients;
    }

    @Override
    public Measurement run(Duration duration) {
        long startNs = System.nanoTime();
        Mono<Long> total = Flux.fromIterable(clients)
                .flatMap(client -> client.start(duration))
                .reduce(0L, (sum, run) -> sum + run.messages());
        long blocks = ServiceClient.await(total, duration);
        return new Measurement(blocks, System.nanoTime() - startNs, null);
    }

    /** Fails at the first of one client's blocks that has the wrong length or is out of order. */
    public static final class Verifier {
        private final int sizeBytes;
        private final SequenceCounter counter = new SequenceCounter();
        private long blocks;

        public Verifier(int sizeBytes) {
            this.sizeBytes = sizeBytes;
        }

        /** Reads only the block's number, and returns how many blocks have come. */
        public long verify(DirectBuffer in, int offset, int length) {
            if (length != sizeBytes) {
                throw new IllegalStateException("a block has " + length + " bytes, and not " + sizeBytes);
            }
            counter.count(in, offset, length);
            counter.requireAll(++blocks);
            return blocks;
        }
    }
}
