package io.verbflux.core.internal.connection;

import io.verbflux.core.internal.buffer.ArenaPool;
import io.verbflux.core.internal.eventloop.Actor;
import io.verbflux.core.internal.eventloop.Loop;
import io.verbflux.core.internal.eventloop.SendAllowance;
import io.verbflux.core.internal.eventloop.Timers;
import io.verbflux.core.internal.protocol.InboxTable;
import io.verbflux.core.internal.protocol.PeerText;
import io.verbflux.core.internal.rma.Grants;
import io.verbflux.core.internal.rma.Transfers;
import io.verbflux.core.internal.stream.Host;
import io.verbflux.core.internal.stream.Protocol;
import io.verbflux.core.internal.stream.Puller;
import io.verbflux.core.internal.verbs.queue.SendQueue;
import java.lang.System.Logger.Level;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.function.Supplier;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/** Gives a session its connection's loop and send queue, and keeps what the handshake tells of the peer's inboxes. */
sealed class SessionHost implements Host permits SecureHost {
    /** What it works with. */
    record Parts(
            Connection connection,
            ConnectionSetup setup,
            Actor pump,
            SendQueue sendQueue,
            Transfers transfers,
            Grants grants,
            @Nullable ArenaPool sendArenas,
            HandlerState handler) {}

    final Connection connection;
    final ConnectionSetup setup;
    final Loop loop;
    final SendQueue sendQueue;
    private final Actor pump;
    private final Transfers transfers;
    private final Grants grants;
    private final @Nullable ArenaPool sendArenas;
    private final HandlerState handler;
    private volatile InboxTable peerInboxes = new InboxTable(List.of());
    private Object origin = this;
    private boolean awaitsCompletion;
    private boolean holdsWakes;

    /** It is made after its host, and before any frame comes. */
    @SuppressWarnings("NullAway.Init")
    private Protocol session;

    SessionHost(Parts parts) {
        connection = parts.connection();
        setup = parts.setup();
        loop = connection.endpoint().loopResources().loop();
        pump = parts.pump();
        sendQueue = parts.sendQueue();
        transfers = parts.transfers();
        grants = parts.grants();
        sendArenas = parts.sendArenas();
        handler = parts.handler();
        sendQueue.setRemoteQueues(new int[] {setup.params().peer().queueNumber()});
    }

    final void serve(Protocol served) {
        session = served;
    }

    final Protocol session() {
        return session;
    }

    /** On a client: asks to be admitted. */
    void hello(byte[] token) {
        session.hello(token);
    }

    /** Takes a SEND of at least a frame header's length. */
    void onSend(UnsafeBuffer memory, int offset, int length, int queueIndex) {
        session.onFrame(memory, offset, length, queueIndex);
    }

    /** Any thread may call. */
    List<X509Certificate> peerCertificates() {
        return List.of();
    }

    /** No more frames come or go. */
    void close() {}

    void setOrigin(Object origin) {
        this.origin = origin;
    }

    /**
     * Pumps only a session that waits for it. With many connections, even a pump that does nothing is dozens of cache
     * misses.
     */
    void onCompletion() {
        if (awaitsCompletion) {
            awaitsCompletion = false;
            wake();
        }
    }

    /** Ignores the loop's own wake-ups until {@link #releaseWakes}, which schedules one pump for them all. */
    void holdWakes() {
        holdsWakes = true;
    }

    void releaseWakes() {
        holdsWakes = false;
        wake();
    }

    /** The stream to one of the peer's inboxes. Any thread may call. */
    int streamOf(String inbox) {
        if (setup.raw() != null) {
            throw new IllegalArgumentException(
                    "a raw connection has no inboxes, so none named \"" + inbox + "\". Use send, or leave out raw.");
        }
        int stream = peerInboxes.streamOf(inbox);
        if (stream == 0) {
            List<String> names = peerInboxes.entries().stream()
                    .map(entry -> PeerText.escape(entry.name()))
                    .toList();
            throw new IllegalArgumentException(peerName() + " has no inbox named \"" + inbox + "\". Its inboxes are "
                    + names + "; a server declares them with RdmaServer.inbox.");
        }
        return stream;
    }

    @Override
    public boolean inLoop() {
        return loop.inLoop();
    }

    @Override
    public void wake() {
        if (!holdsWakes || !loop.inLoop()) {
            loop.schedule(pump);
        }
    }

    @Override
    public void execute(Runnable task) {
        loop.execute(task);
    }

    @Override
    public boolean hasRoom() {
        if (sendQueue.hasRoom()) {
            return true;
        }
        awaitsCompletion = true;
        return false;
    }

    @Override
    public UnsafeBuffer claim() {
        return sendQueue.claim();
    }

    @Override
    public UnsafeBuffer claimWiped() {
        return sendQueue.claimWiped();
    }

    @Override
    public Timers.Timer newTimer(Runnable task) {
        return loop.timers().newTimer(task);
    }

    /** A graceful end has deadlines at both ends, so it waits for no burst. */
    @Override
    public SendAllowance newAllowance() {
        Endpoint endpoint = connection.endpoint();
        return endpoint.loopResources().bursts().newAllowance(this::wake, endpoint.lifecycle()::isClosingOrDrained);
    }

    @Override
    public long nanoTime() {
        return System.nanoTime();
    }

    @Override
    public void flush() {
        loop.requests().flush();
    }

    @Override
    public @Nullable ArenaPool sendArenas() {
        return sendArenas;
    }

    @Override
    public @Nullable Puller puller() {
        return setup.params().pulls() ? transfers.puller(this::wake) : null;
    }

    @Override
    public void post(int queueIndex, int lengthBytes) {
        sendQueue.post(queueIndex, lengthBytes);
        transfers.onFrame(lengthBytes);
    }

    @Override
    public long posted() {
        return sendQueue.posted();
    }

    @Override
    public long completed() {
        awaitsCompletion = true;
        return sendQueue.completed();
    }

    @Override
    public void onRevoke(byte[] grantIds) {
        transfers.onRevoke(grantIds);
    }

    @Override
    public void onRevoked(byte[] grantIds) {
        grants.onRevoked(grantIds);
    }

    @Override
    public void onHello(byte[] clientToken) {
        setup.handshakeListener().onHandshake(connection, clientToken);
    }

    @Override
    public void onWelcome(InboxTable inboxes) {
        peerInboxes = inboxes;
        int[] numbers = new int[setup.params().peerQueues()];
        numbers[0] = setup.params().peer().queueNumber();
        for (int queueIndex = 1; queueIndex < numbers.length; queueIndex++) {
            numbers[queueIndex] = inboxes.entries().get(queueIndex - 1).queueNumber();
        }
        sendQueue.setRemoteQueues(numbers);
        setup.handshakeListener().onHandshake(connection, new byte[0]);
    }

    @Override
    public void onPeerClose(@Nullable String failure) {
        setup.handshakeListener().onPeerClose(failure);
    }

    @Override
    public boolean isHandlerWorking() {
        return handler.isWorking();
    }

    @Override
    public boolean hasTransfers() {
        return transfers.isBusy(this::wake);
    }

    @Override
    public boolean transferWaitsForMemory() {
        return transfers.waitsForMemory();
    }

    @Override
    public long transferProgress() {
        return transfers.progress();
    }

    @Override
    public void refuseTransfers(Supplier<RuntimeException> reason) {
        transfers.refuseNew(reason);
    }

    @Override
    public void onUndecodable(Throwable failure) {
        connection.log().log(
                PeerLog.Kind.BAD_INPUT,
                Level.WARNING,
                "closing the connection with " + peerName() + ": a decoder failed",
                failure);
        connection
                .closer()
                .fail(
                        "an inbox's decoder rejected a message. Use the codec that the server uses; its log has the cause.");
    }

    @Override
    public Object origin() {
        return origin;
    }

    @Override
    public String peerName() {
        return connection.peerName();
    }
}
