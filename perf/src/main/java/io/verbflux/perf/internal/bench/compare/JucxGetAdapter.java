package io.verbflux.perf.internal.bench.compare;

import io.verbflux.perf.internal.bench.workload.Measurement;
import io.verbflux.perf.internal.bench.workload.Scatter;
import io.verbflux.perf.internal.bench.workload.Workload;
import io.verbflux.perf.internal.protocol.Fill;
import java.io.IOException;
import java.lang.ref.Reference;
import java.time.Duration;
import org.agrona.CloseHelper;
import org.agrona.concurrent.UnsafeBuffer;
import org.openucx.jucx.ucp.UcpEndpoint;
import org.openucx.jucx.ucp.UcpMemMapParams;
import org.openucx.jucx.ucp.UcpMemory;
import org.openucx.jucx.ucp.UcpRemoteKey;

/**
 * JUCX's {@code get} of scattered blocks, in its quickest form: no request for a block, and one flush for all. The owner
 * either registers its own memory, as verbflux does, or has UCX allocate memory that the reader maps. A get from that is a
 * plain copy, which nothing checks and the owner cannot revoke.
 */
final class JucxGetAdapter implements Adapter {
    private final boolean isMapped;

    JucxGetAdapter(boolean isMapped) {
        this.isMapped = isMapped;
    }

    @Override
    public Responder respond(Trial trial) throws IOException {
        int bytes = new Scatter(trial.sizeBytes()).regionBytes();
        JucxLink link = JucxLink.open(true);
        UnsafeBuffer own = JucxLink.newBuffer(bytes);
        UcpMemMapParams params = new UcpMemMapParams().setLength(bytes);
        UcpMemory memory =
                link.context().memoryMap(isMapped ? params.allocate() : params.setAddress(own.addressOffset()));
        UnsafeBuffer region = new UnsafeBuffer(memory.getAddress(), bytes);
        for (int offset = 0; offset < bytes; offset++) {
            region.putByte(offset, Fill.SERVER.byteAt(offset));
        }
        String address =
                link.address() + "," + memory.getAddress() + "," + JucxLink.toText(memory.getRemoteKeyBuffer());
        SpinningThread thread = new SpinningThread("jucx-responder", link::progress);
        return new Responder(address, () -> {
            try {
                thread.stop();
                CloseHelper.closeAll(memory, link);
            } finally {
                Reference.reachabilityFence(own);
            }
        });
    }

    @Override
    public Driver connect(Trial trial, String address) throws IOException {
        String[] parts = address.split(",", -1);
        JucxLink link = JucxLink.open(true);
        link.connect(parts[0]);
        UcpRemoteKey key = link.endpoint().unpackRemoteKey(JucxLink.fromText(parts[2]));
        Reader reader = new Reader(link, new Scatter(trial.sizeBytes()), Long.parseLong(parts[1]), key);
        return new Driver("sm", reader, () -> CloseHelper.closeAll(key, link));
    }

    private static final class Reader implements Workload {
        private final JucxLink link;
        private final Scatter scatter;
        private final long remoteAddress;
        private final UcpRemoteKey key;
        private final UnsafeBuffer local;

        Reader(JucxLink link, Scatter scatter, long remoteAddress, UcpRemoteKey key) {
            this.link = link;
            this.scatter = scatter;
            this.remoteAddress = remoteAddress;
            this.key = key;
            local = JucxLink.newBuffer(scatter.regionBytes());
        }

        @Override
        public Measurement run(Duration duration) {
            long blocks = 0;
            long startNs = System.nanoTime();
            do {
                getAll();
                blocks += scatter.blocks();
            } while (System.nanoTime() - startNs < duration.toNanos());
            Measurement measurement = new Measurement(blocks, System.nanoTime() - startNs, null);
            for (int block = 0; block < scatter.blocks(); block++) {
                Fill.SERVER.verify(
                        new UnsafeBuffer(local, (int) scatter.localOffset(block), scatter.blockBytes()),
                        scatter.remoteOffset(block));
            }
            return measurement;
        }

        private void getAll() {
            UcpEndpoint endpoint = link.endpoint();
            for (int block = 0; block < scatter.blocks(); block++) {
                endpoint.getNonBlockingImplicit(
                        remoteAddress + scatter.remoteOffset(block),
                        key,
                        local.addressOffset() + scatter.localOffset(block),
                        scatter.blockBytes());
            }
            link.await(endpoint.flushNonBlocking(null));
        }
    }
}
