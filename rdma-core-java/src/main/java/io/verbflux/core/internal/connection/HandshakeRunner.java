package io.verbflux.core.internal.connection;

import io.verbflux.core.internal.eventloop.BlockingWork;
import io.verbflux.core.internal.protocol.ControlFrame;
import io.verbflux.core.internal.protocol.NegotiatedParams;
import io.verbflux.core.internal.protocol.ProtocolViolation;
import io.verbflux.core.internal.tls.TlsHandshake;
import java.io.ByteArrayOutputStream;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Executor;
import java.util.function.Supplier;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;

/**
 * Runs a connection's TLS handshake on other threads, one step at a time, as signatures take milliseconds and a trust
 * manager may block. Only the loop calls, and it tells the listener there.
 */
final class HandshakeRunner {
    /** What a peer may send in all. */
    private static final int MAX_BYTES = 4 * ControlFrame.MAX_TLS_BYTES;

    private static final Executor WORKERS = BlockingWork.newExecutor(
            "verbflux-tls", Math.max(4, Runtime.getRuntime().availableProcessors()));

    /** Gets no call after {@link #close}. */
    interface Listener {
        void onOutput(byte[] bytes);

        /** The engine is the loop's from now on. */
        void onDone(SSLEngine engine, List<X509Certificate> peerCertificates);

        void onFailed(Throwable failure);
    }

    private final Supplier<SSLEngine> newEngine;
    private final NegotiatedParams params;
    private final Executor loop;
    private final Listener listener;
    private final ByteArrayOutputStream unread = new ByteArrayOutputStream();
    private int receivedBytes;
    private boolean isRunning;
    private volatile boolean isClosed;

    // A worker's while it runs.
    private @Nullable SSLEngine engine;
    private @Nullable TlsHandshake handshake;

    HandshakeRunner(Supplier<SSLEngine> newEngine, NegotiatedParams params, Executor loop, Listener listener) {
        this.newEngine = newEngine;
        this.params = params;
        this.loop = loop;
        this.listener = listener;
    }

    /** Takes the peer's next bytes. A client begins with none. */
    void onBytes(byte[] bytes) {
        receivedBytes += Math.max(1, bytes.length);
        if (receivedBytes > MAX_BYTES) {
            throw new ProtocolViolation("a TLS handshake of over " + MAX_BYTES + " bytes");
        }
        unread.writeBytes(bytes);
        runNext();
    }

    private void runNext() {
        if (!isRunning && !isClosed) {
            isRunning = true;
            byte[] bytes = unread.toByteArray();
            unread.reset();
            WORKERS.execute(() -> {
                Runnable report = step(bytes);
                loop.execute(() -> afterStep(report));
            });
        }
    }

    /** A worker calls. Returns what the loop is to do. */
    private Runnable step(byte[] bytes) {
        try {
            byte[] output = isClosed ? new byte[0] : advance(bytes);
            return () -> onAdvanced(output);
        } catch (Throwable t) {
            return () -> {
                close();
                listener.onFailed(t);
            };
        }
    }

    private byte[] advance(byte[] bytes) throws SSLException, CertificateException {
        if (handshake == null) {
            engine = newEngine.get();
            handshake = new TlsHandshake(engine, params);
        }
        return handshake.advance(bytes);
    }

    private void afterStep(Runnable report) {
        isRunning = false;
        if (isClosed) {
            closeEngine();
        } else {
            report.run();
        }
    }

    private void onAdvanced(byte[] output) {
        for (int at = 0; at < output.length; at += ControlFrame.MAX_TLS_BYTES) {
            listener.onOutput(Arrays.copyOfRange(output, at, Math.min(output.length, at + ControlFrame.MAX_TLS_BYTES)));
        }
        TlsHandshake current = Objects.requireNonNull(handshake);
        if (current.isDone()) {
            handshake = null;
            listener.onDone(Objects.requireNonNull(engine), current.peerCertificates());
        } else if (unread.size() > 0) {
            runNext();
        }
    }

    /** Ends the handshake, or the use of its engine. That frees a native engine's memory. */
    void close() {
        isClosed = true;
        if (!isRunning) {
            closeEngine();
        }
    }

    private void closeEngine() {
        SSLEngine last = engine;
        engine = null;
        handshake = null;
        if (last != null) {
            try {
                last.closeOutbound();
                last.closeInbound();
            } catch (SSLException | RuntimeException e) {
                // It misses TLS's own close, for which a sealed CLOSE stands.
            }
        }
    }
}
