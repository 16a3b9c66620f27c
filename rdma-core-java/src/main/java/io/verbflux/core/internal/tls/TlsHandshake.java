package io.verbflux.core.internal.tls;

import io.verbflux.core.internal.protocol.HandshakeDescriptor;
import io.verbflux.core.internal.protocol.NegotiatedParams;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLEngineResult;
import javax.net.ssl.SSLEngineResult.HandshakeStatus;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLPeerUnverifiedException;
import org.jspecify.annotations.Nullable;

/**
 * One end's TLS handshake, as bytes in and bytes out. Each end's first record then repeats what both said to the connection
 * manager: the client's at once, and the server's when it has checked that. So a client knows that its certificate was
 * taken before it sends anything else. One thread at a time calls, and may block.
 */
public final class TlsHandshake {
    private static final String PROTOCOL = "TLSv1.3";

    private final SSLEngine engine;
    private final boolean isClient;
    private final byte[] parameters;
    private ByteBuffer input = ByteBuffer.allocate(0);
    private byte[] peersParameters = {};
    private @Nullable List<X509Certificate> peerCertificates;
    private boolean hasConfirmed;

    public TlsHandshake(SSLEngine engine, NegotiatedParams params) throws SSLException {
        this.engine = engine;
        this.isClient = params.client();
        byte[] request = HandshakeDescriptor.encode(isClient ? params.own() : params.peer());
        byte[] reply = HandshakeDescriptor.encode(isClient ? params.peer() : params.own());
        parameters = ByteBuffer.allocate(request.length + reply.length)
                .put(request)
                .put(reply)
                .array();
        engine.beginHandshake();
    }

    /** Takes the peer's next bytes, or at first none, and returns this end's. */
    public byte[] advance(byte[] received) throws SSLException, CertificateException {
        input = ByteBuffer.allocate(input.remaining() + received.length)
                .put(input)
                .put(received)
                .flip();
        ByteArrayOutputStream output = new ByteArrayOutputStream();
        ByteBuffer scratch = ByteBuffer.allocate(RecordBuffers.ENGINE_ROOM_BYTES);
        boolean advanced;
        do {
            advanced = step(scratch.clear(), output);
        } while (advanced);
        if (isDone() && input.hasRemaining()) {
            throw new SSLException("the peer has sent " + input.remaining() + " bytes after its handshake");
        }
        return output.toByteArray();
    }

    private boolean step(ByteBuffer scratch, ByteArrayOutputStream output) throws SSLException, CertificateException {
        HandshakeStatus status = engine.getHandshakeStatus();
        if (status == HandshakeStatus.NEED_TASK) {
            Runnable task = engine.getDelegatedTask();
            if (task != null) {
                task.run();
            }
            return task != null;
        } else if (status == HandshakeStatus.NEED_WRAP) {
            return wrap(ByteBuffer.allocate(0), scratch, output);
        } else if (peerCertificates != null && !hasConfirmed && (isClient || isConfirmed())) {
            hasConfirmed = true;
            return wrap(ByteBuffer.wrap(parameters), scratch, output);
        }
        return input.hasRemaining() && !isDone() && unwrap(scratch);
    }

    private boolean wrap(ByteBuffer plain, ByteBuffer scratch, ByteArrayOutputStream output)
            throws SSLException, CertificateException {
        boolean advanced;
        do {
            advanced = hasAdvanced(engine.wrap(plain, scratch.clear()), HandshakeStatus.NEED_WRAP);
            output.write(scratch.array(), scratch.arrayOffset(), scratch.position());
        } while (plain.hasRemaining() && scratch.position() > 0);
        return advanced;
    }

    private boolean unwrap(ByteBuffer scratch) throws SSLException, CertificateException {
        boolean advanced = hasAdvanced(engine.unwrap(input, scratch), HandshakeStatus.NEED_UNWRAP);
        int known = peersParameters.length;
        peersParameters = Arrays.copyOf(peersParameters, known + scratch.flip().remaining());
        scratch.get(peersParameters, known, scratch.remaining());
        int mismatch = Arrays.mismatch(peersParameters, parameters);
        if (mismatch >= 0 && mismatch < peersParameters.length) {
            throw new SSLException("the two ends have seen different connection parameters: something between them"
                    + " has changed those");
        }
        return advanced;
    }

    private boolean hasAdvanced(SSLEngineResult result, HandshakeStatus before)
            throws SSLException, CertificateException {
        if (result.getStatus() == SSLEngineResult.Status.CLOSED
                || result.getStatus() == SSLEngineResult.Status.BUFFER_OVERFLOW) {
            throw new SSLException("the engine has ended the handshake: " + result.getStatus());
        }
        HandshakeStatus status = result.getHandshakeStatus();
        if (status == HandshakeStatus.FINISHED && peerCertificates == null) {
            peerCertificates = checkSession();
        }
        return result.bytesConsumed() + result.bytesProduced() > 0
                || (status != before && status != HandshakeStatus.NOT_HANDSHAKING);
    }

    /** No engine looks at the dates of a certificate that is itself trusted, or of a resumed session's. */
    private List<X509Certificate> checkSession() throws SSLException, CertificateException {
        if (!engine.getSession().getProtocol().equals(PROTOCOL)) {
            throw new SSLException(
                    "the engine has chosen " + engine.getSession().getProtocol() + ", and not " + PROTOCOL);
        }
        try {
            List<X509Certificate> chain = Stream.of(engine.getSession().getPeerCertificates())
                    .map(X509Certificate.class::cast)
                    .toList();
            chain.get(0).checkValidity();
            return chain;
        } catch (SSLPeerUnverifiedException none) {
            if (isClient || engine.getNeedClientAuth()) {
                throw none;
            }
            return List.of();
        }
    }

    private boolean isConfirmed() {
        return peersParameters.length == parameters.length;
    }

    /** Whether only frames follow, once the last output is sent. */
    public boolean isDone() {
        return peerCertificates != null && hasConfirmed && isConfirmed();
    }

    /** It must be done. */
    public List<X509Certificate> peerCertificates() {
        return Objects.requireNonNull(peerCertificates);
    }
}
