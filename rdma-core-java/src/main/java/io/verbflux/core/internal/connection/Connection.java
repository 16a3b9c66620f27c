package io.verbflux.core.internal.connection;

import io.verbflux.core.ConnectionLostException;
import io.verbflux.core.Device;
import io.verbflux.core.Encoder;
import io.verbflux.core.Negotiated;
import io.verbflux.core.Tls;
import io.verbflux.core.UnsupportedFeatureException;
import io.verbflux.core.internal.eventloop.Loop;
import io.verbflux.core.internal.protocol.ConnectionState;
import io.verbflux.core.internal.protocol.Lifecycle;
import io.verbflux.core.internal.rma.Grants;
import io.verbflux.core.internal.rma.Operations;
import io.verbflux.core.internal.stream.Carriers;
import io.verbflux.core.internal.stream.DuplexStream;
import io.verbflux.core.internal.stream.Ending;
import io.verbflux.core.internal.stream.MessageSource;
import io.verbflux.core.internal.stream.Protocol;
import io.verbflux.core.internal.stream.SendStream;
import io.verbflux.core.internal.tls.TlsSettings;
import io.verbflux.core.internal.verbs.cm.Addresses;
import io.verbflux.core.internal.verbs.queue.QueuePair;
import java.net.InetSocketAddress;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * One connection, as the Reactor layer sees it. Its {@link SessionDriver} moves the frames, its {@link
 * ConnectionCloser} ends it, and its {@link Endpoint} owns the verbs objects. The loop calls, unless a method says
 * otherwise.
 */
public final class Connection {
    private final Endpoint endpoint;
    private final ConnectionSetup setup;
    private final Lifecycle lifecycle;
    private final Loop loop;
    private final SessionDriver driver;
    private final Protocol session;
    private final SendStream ownStream;
    private final Operations operations;
    private final ConnectionCloser closer;

    private volatile Negotiated negotiated;

    Connection(Endpoint endpoint, ConnectionSetup setup) {
        this.endpoint = endpoint;
        this.setup = setup;
        lifecycle = endpoint.lifecycle();
        loop = endpoint.loopResources().loop();
        negotiated = setup.negotiated(device().provider());
        HandlerState handler = new HandlerState(loop.timers());
        driver = new SessionDriver(this, setup, handler);
        session = driver.session();
        ownStream = session.sendStream(0);
        operations =
                new Operations(driver.transfers(), endpoint.loopResources().context(), negotiated.initiatorDepth());
        closer = new ConnectionCloser(this, setup, driver, handler);
        driver.start();
    }

    void startSending(QueuePair queuePair) {
        assert loop.inLoop();
        noteWire();
        driver.startSending(queuePair);
    }

    /** A server only learns which wire is used when its client confirms the connection, after this object was made. */
    private void noteWire() {
        if (!closer.hasStopped()) {
            negotiated = setup.negotiated(device().provider());
        }
    }

    void hello(byte[] clientToken) {
        assert loop.inLoop();
        driver.host().hello(clientToken);
    }

    /** On a server: lets the client in. Returns false if the connection is already ending. */
    public boolean admit() {
        assert loop.inLoop();
        if (isEnded() || !session.welcome(setup.inboxTable())) {
            return false;
        }

        noteWire();
        setup.handshakeListener().onAdmitted();
        return true;
    }

    /** Whether this is a server's end whose client has not been let in. */
    boolean isUnadmittedClient() {
        return !lifecycle.hasReached(ConnectionState.OPEN) && !setup.params().client();
    }

    /** Sets the object that an inbox's subscriber gets as the sender of this connection's messages. */
    public void setOrigin(Object origin) {
        assert loop.inLoop();
        driver.host().setOrigin(origin);
    }

    // Any thread may call the methods from here on.

    public long resourceId() {
        return endpoint.resourceId();
    }

    /** The rate-limited log for errors that the peer can cause. */
    public PeerLog log() {
        return endpoint.log();
    }

    Endpoint endpoint() {
        return endpoint;
    }

    public Negotiated negotiated() {
        return negotiated;
    }

    public Device device() {
        return endpoint.loopResources().pd().device();
    }

    public InetSocketAddress localAddress() {
        return setup.localAddress();
    }

    public InetSocketAddress remoteAddress() {
        return setup.remoteAddress();
    }

    /** Empty without TLS, and for a client that has shown none. */
    public List<X509Certificate> peerCertificates() {
        return driver.host().peerCertificates();
    }

    public boolean isRaw() {
        return setup.raw() != null;
    }

    public byte[] peerPrivateData() {
        return setup.raw() == null ? new byte[0] : setup.raw().peerPrivateData().clone();
    }

    public MessageSource messages() {
        return session.messages();
    }

    /** The streams that both ends have asked for, besides stream 0. */
    public List<DuplexStream> transportStreams() {
        return session.transportStreams();
    }

    /** The streams for calls, or null if it is raw. Only the loop may use them. */
    public @Nullable Carriers carriers() {
        return session.carriers();
    }

    public boolean inLoop() {
        return loop.inLoop();
    }

    public boolean isClient() {
        return setup.params().client();
    }

    /** Throws if the connection makes none. */
    public Grants grants() {
        Tls tls = setup.options().tls();
        if (tls != null && !TlsSettings.of(tls).allowsPlaintextGrants()) {
            throw new UnsupportedFeatureException(
                    "cannot make a grant on a secure connection: READs, WRITEs and atomics"
                            + " are not encrypted. Send the bytes as messages, or give this end's Tls allowPlaintextGrants().");
        }
        return driver.grants();
    }

    public Operations operations() {
        return operations;
    }

    /** The stream to the peer's {@code receive}, or with a name to that inbox. */
    public SendStream sendStream(@Nullable String inbox) {
        return session.sendStream(inbox == null ? 0 : driver.host().streamOf(inbox));
    }

    public <T> boolean trySend(T value, Encoder<? super T> encoder) {
        boolean taken = ownStream.trySend(value, encoder);
        if (!taken && session.ending().isHalfClosed()) {
            throw Ending.sendAfterEnd();
        }
        return taken;
    }

    public CompletableFuture<@Nullable Void> completeSending() {
        return session.ending().completeSending();
    }

    public ConnectionCloser closer() {
        return closer;
    }

    /** Has the session pumped soon. */
    void wake() {
        driver.wake();
    }

    public boolean isEnded() {
        return lifecycle.hasReached(ConnectionState.DISCONNECTING);
    }

    /** Whether it has ended, or either end has begun to close it. */
    public boolean isEnding() {
        return isEnded() || lifecycle.hasReached(ConnectionState.CLOSING);
    }

    /** Runs the task on the loop. */
    public void execute(Runnable task) {
        loop.execute(task);
    }

    public String peerName() {
        return Addresses.text(setup.remoteAddress());
    }

    ConnectionLostException lost(String why) {
        return new ConnectionLostException("the connection with " + peerName() + " has ended: " + why + ".");
    }
}
