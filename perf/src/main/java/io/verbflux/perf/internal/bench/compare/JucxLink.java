package io.verbflux.perf.internal.bench.compare;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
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

/** One process's UCX worker, without locks, for tagged messages or for remote memory. For one thread at a time. */
final class JucxLink implements AutoCloseable {
    /** Enough for a worker's address in Base64, and for the counts. */
    static final int MAX_TEXT_BYTES = 4096;

    private static final long TAG = 1;
    private static final int HOST_MEMORY = UcsConstants.MEMORY_TYPE.UCS_MEMORY_TYPE_HOST;

    private final UcpContext context;
    private final UcpWorker worker;
    private @Nullable UcpEndpoint endpoint;

    private JucxLink(boolean isOneSided) {
        UcpParams params = new UcpParams().setEstimatedNumEps(1);
        context = new UcpContext(isOneSided ? params.requestRmaFeature() : params.requestTagFeature());
        worker = context.newWorker(new UcpWorkerParams());
    }

    static JucxLink open(boolean isOneSided) throws IOException {
        try {
            return new JucxLink(isOneSided);
        } catch (LinkageError e) {
            throw new IOException("it cannot load UCX, and needs x86-64: install Debian's package libucx0", e);
        }
    }

    UcpContext context() {
        return context;
    }

    UcpEndpoint endpoint() {
        return requireNonNull(endpoint);
    }

    static UnsafeBuffer newBuffer(int sizeBytes) {
        return new UnsafeBuffer(BufferUtil.allocateDirectAligned(sizeBytes, 64));
    }

    String address() {
        return toText(worker.getAddress());
    }

    static String toText(ByteBuffer packed) {
        byte[] bytes = new byte[packed.remaining()];
        packed.get(bytes);
        return Base64.getEncoder().encodeToString(bytes);
    }

    static ByteBuffer fromText(String text) {
        byte[] bytes = Base64.getDecoder().decode(text);
        return ByteBuffer.allocateDirect(bytes.length).put(bytes).flip();
    }

    boolean isConnected() {
        return endpoint != null;
    }

    void connect(String address) {
        endpoint = worker.newEndpoint(new UcpEndpointParams().setUcpAddress(fromText(address)));
    }

    UcpRequest send(UnsafeBuffer buffer, int length) {
        return endpoint().sendTaggedNonBlocking(buffer.addressOffset(), length, TAG, null, HOST_MEMORY);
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
