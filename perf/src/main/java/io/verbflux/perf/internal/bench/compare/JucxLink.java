package io.verbflux.perf.internal.bench.compare;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import java.util.Base64;
import org.agrona.BufferUtil;
import org.agrona.CloseHelper;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;
import org.openucx.jucx.ucp.UcpContext;
import org.openucx.jucx.ucp.UcpEndpoint;
import org.openucx.jucx.ucp.UcpEndpointParams;
import org.openucx.jucx.ucp.UcpParams;
import org.openucx.jucx.ucp.UcpRequest;
import org.openucx.jucx.ucp.UcpWorker;
import org.openucx.jucx.ucp.UcpWorkerParams;
import org.openucx.jucx.ucs.UcsConstants;

/** One process's UCX worker, without locks, and its tagged messages. For one thread at a time. */
final class JucxLink implements AutoCloseable {
    /** Enough for a worker's address in Base64, and for the counts. */
    static final int MAX_TEXT_BYTES = 4096;

    private static final long TAG = 1;
    private static final int HOST_MEMORY = UcsConstants.MEMORY_TYPE.UCS_MEMORY_TYPE_HOST;

    private final UcpContext context;
    private final UcpWorker worker;
    private @Nullable UcpEndpoint endpoint;

    JucxLink() {
        context = new UcpContext(new UcpParams().requestTagFeature().setEstimatedNumEps(1));
        worker = context.newWorker(new UcpWorkerParams());
    }

    static UnsafeBuffer newBuffer(int sizeBytes) {
        return new UnsafeBuffer(BufferUtil.allocateDirectAligned(sizeBytes, 64));
    }

    String address() {
        ByteBuffer address = worker.getAddress();
        byte[] bytes = new byte[address.remaining()];
        address.get(bytes);
        return Base64.getEncoder().encodeToString(bytes);
    }

    boolean isConnected() {
        return endpoint != null;
    }

    void connect(String address) {
        byte[] bytes = Base64.getDecoder().decode(address);
        endpoint = worker.newEndpoint(new UcpEndpointParams()
                .setUcpAddress(
                        ByteBuffer.allocateDirect(bytes.length).put(bytes).flip()));
    }

    UcpRequest send(UnsafeBuffer buffer, int length) {
        return requireNonNull(endpoint).sendTaggedNonBlocking(buffer.addressOffset(), length, TAG, null, HOST_MEMORY);
    }

    UcpRequest receive(UnsafeBuffer buffer) {
        return worker.recvTaggedNonBlocking(buffer.addressOffset(), buffer.capacity(), TAG, -1, null, HOST_MEMORY);
    }

    void progress() {
        try {
            worker.progress();
        } catch (Exception e) {
            throw new IllegalStateException("UCX failed: " + e.getMessage(), e);
        }
    }

    void await(UcpRequest request) {
        while (!request.isCompleted()) {
            progress();
        }
    }

    void cancel(UcpRequest request) {
        if (!request.isCompleted()) {
            worker.cancelRequest(request);
        }
    }

    /** The worker takes its endpoint with it, which needs no answer from a peer that may be gone. */
    @Override
    public void close() {
        CloseHelper.closeAll(worker, context);
    }
}
