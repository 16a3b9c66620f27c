package io.verbflux.core.internal.connection;

import static io.verbflux.core.internal.protocol.FrameDescriptor.ARGUMENT_OFFSET;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_OFFSET;

import io.verbflux.core.ConnectFailedException;
import io.verbflux.core.Tls;
import io.verbflux.core.internal.protocol.ControlFrame;
import io.verbflux.core.internal.protocol.FrameDescriptor;
import io.verbflux.core.internal.protocol.ProtocolViolation;
import io.verbflux.core.internal.protocol.SealedDescriptor;
import io.verbflux.core.internal.tls.HandshakeFailure;
import io.verbflux.core.internal.tls.RecordOpener;
import io.verbflux.core.internal.tls.RecordWriter;
import io.verbflux.core.internal.tls.TlsSettings;
import java.lang.System.Logger.Level;
import java.net.InetSocketAddress;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.Objects;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLException;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Stands between a session and its queues on a secure connection. The handshake travels in control frames. After it, each
 * frame is sealed as it is posted, and so has its credit and its buffer. The client seals first, and the server when it
 * has seen that. Only the loop calls, unless a method says otherwise.
 */
final class SecureHost extends SessionHost implements HandshakeRunner.Listener {
    private final HandshakeRunner runner;
    private volatile List<X509Certificate> peerCertificates = List.of();
    private byte[] token = {};
    private @Nullable RecordWriter writer;
    private @Nullable RecordOpener opener;
    private boolean seals;
    private boolean peerSeals;
    private boolean isInGroup;

    /** Whether a frame could not be sealed. Nothing that waits for it may count as sent. */
    private boolean isBroken;

    SecureHost(Parts parts, Tls tls) {
        super(parts);
        boolean isClient = setup.params().client();
        InetSocketAddress peer = setup.remoteAddress();
        // A certificate has an address without its zone and brackets.
        String host = (isClient ? setup.options().peerName() : peer.getAddress().getHostAddress())
                .replaceAll("%.*|[\\[\\]]", "");
        runner = new HandshakeRunner(
                () -> TlsSettings.of(tls).newEngine(isClient, host, peer.getPort()), setup.params(), loop, this);
    }

    @Override
    void hello(byte[] clientToken) {
        token = clientToken;
        runner.onBytes(new byte[0]);
    }

    @Override
    public void onTls(byte[] bytes) {
        if (writer != null) {
            throw new ProtocolViolation("more of its TLS handshake after the end of that");
        }
        runner.onBytes(bytes);
    }

    @Override
    public void onOutput(byte[] bytes) {
        session().sendControl(ControlFrame.TLS, bytes);
    }

    @Override
    public void onDone(SSLEngine engine, List<X509Certificate> certificates) {
        peerCertificates = certificates;
        writer = new RecordWriter(engine, setup.params().peer().connectionId());
        opener = new RecordOpener(
                engine, writer, (frames, at, length) -> session().onFrame(frames, at, length, 0));
        if (setup.params().client()) {
            seals = true;
            super.hello(token);
        }
    }

    @Override
    public void onFailed(Throwable cause) {
        boolean isClient = setup.params().client();
        HandshakeFailure failure = HandshakeFailure.of(cause);
        String text = failure.text(isClient);
        String detail = text + " (" + HandshakeFailure.describe(cause) + ").";
        if (isClient) {
            setup.handshakeListener().onTlsFailed(new ConnectFailedException(failure.reason(), detail, cause));
        } else {
            log("refused " + peerName() + ": " + detail);
        }
        connection
                .closer()
                .fail(text + (isClient || failure != HandshakeFailure.OTHER ? "." : "; its log has the cause."));
    }

    @Override
    public void onPeerClose(@Nullable String failure) {
        if (!peerSeals && failure != null && !setup.params().client()) {
            log(peerName() + " has given up its TLS handshake: " + failure);
        }
        // Once the server is known, only its sealed words count as its own.
        boolean isUnsigned = opener != null && !peerSeals && setup.params().client();
        super.onPeerClose(
                isUnsigned && failure != null ? "it has closed the connection before admitting it." : failure);
    }

    private void log(String line) {
        connection.log().log(PeerLog.Kind.REFUSAL, Level.WARNING, line, null);
    }

    @Override
    void onSend(UnsafeBuffer memory, int offset, int length, int queueIndex) {
        int type = memory.getByte(offset + TYPE_OFFSET);
        if (opener != null && (peerSeals || type >= SealedDescriptor.TYPE_SEALED)) {
            peerSeals = true;
            seals = true;
            // Opening may add key updates, and a frame that is being filled has left no room for those.
            session().postOpenFrame();
            opener.onSend(memory, offset, length);
        } else if (mayBePlain(type, memory.getInt(offset + ARGUMENT_OFFSET))) {
            super.onSend(memory, offset, length, queueIndex);
        } else {
            throw new ProtocolViolation("a frame outside TLS, or before the end of its handshake");
        }
    }

    private static boolean mayBePlain(int type, int argument) {
        return type == FrameDescriptor.TYPE_ACK
                || type == FrameDescriptor.TYPE_UPDATE
                || (type == FrameDescriptor.TYPE_CONTROL
                        && (argument == ControlFrame.TLS.code() || argument == ControlFrame.CLOSE.code()));
    }

    @Override
    public boolean needsShortFrame() {
        return seals && writer().needsShortFrame();
    }

    @Override
    public boolean beginGroup() {
        isInGroup = true;
        return true;
    }

    @Override
    public boolean hasRoom() {
        return (!isInGroup || sendQueue.hasRoomForMore(writer().frames())) && super.hasRoom();
    }

    @Override
    public void post(int queueIndex, int lengthBytes) {
        if (!seals) {
            super.post(queueIndex, lengthBytes);
            return;
        }
        writer().add(claim(), lengthBytes);
        if (!isInGroup) {
            endGroup();
        }
    }

    @Override
    public void endGroup() {
        isInGroup = false;
        RecordWriter records = writer();
        try {
            records.seal();
        } catch (SSLException | RuntimeException e) {
            isBroken = true;
            sendQueue.close();
            execute(() -> connection.closer().warnAndLose("TLS failed: " + HandshakeFailure.describe(e), null));
            return;
        }
        while (records.frames() > 0) {
            super.post(0, records.writeSend(claim()));
        }
    }

    @Override
    public long posted() {
        return super.posted() + (isBroken ? 1 : 0);
    }

    private RecordWriter writer() {
        return Objects.requireNonNull(writer);
    }

    /** Any thread may call. */
    @Override
    List<X509Certificate> peerCertificates() {
        return peerCertificates;
    }

    @Override
    public void trimMemory() {
        if (opener != null) {
            opener.trim();
        }
    }

    @Override
    void close() {
        runner.close();
    }
}
