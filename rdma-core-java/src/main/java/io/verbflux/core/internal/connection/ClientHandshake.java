package io.verbflux.core.internal.connection;

import io.verbflux.core.ConnectFailedException;
import io.verbflux.core.ConnectFailedException.Reason;
import io.verbflux.core.Provider;
import io.verbflux.core.RdmaException;
import io.verbflux.core.Transport;
import io.verbflux.core.internal.connection.raw.RawSettings;
import io.verbflux.core.internal.os.Errors;
import io.verbflux.core.internal.os.LocalLinks;
import io.verbflux.core.internal.protocol.ConnectParams;
import io.verbflux.core.internal.protocol.Depths;
import io.verbflux.core.internal.protocol.HandshakeDescriptor;
import io.verbflux.core.internal.protocol.InboxTable;
import io.verbflux.core.internal.protocol.NegotiatedParams;
import io.verbflux.core.internal.protocol.ProtocolViolation;
import io.verbflux.core.internal.verbs.cm.CmEvent;
import io.verbflux.core.internal.verbs.cm.CmId;
import io.verbflux.core.internal.verbs.queue.LoopAllocator;
import io.verbflux.core.internal.verbs.queue.QueuePair;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A client's handshake with one address, through one provider. On XRC, it also listens for the server to connect back.
 * Only the control thread calls.
 */
final class ClientHandshake implements CmId.Owner {
    /** Receives the handshake's result: exactly one call, on the control thread. */
    interface Outcome {
        /** The connection is attached and may send through {@code queuePair}. */
        void onEstablished(Endpoint endpoint, QueuePair queuePair);

        void onFailed(RuntimeException failure);
    }

    /** What exists once the request is sent. */
    private record Request(Endpoint endpoint, CmId id, QueuePair queuePair, ConnectParams connectParams) {}

    private final LoopAllocator loopAllocator;
    private final ClientOptions options;
    private final HandshakeListener handshakeListener;
    private final Outcome outcome;
    private final boolean xrc;
    private final int timeoutMs;

    /** An id that no queue pair has taken over yet. */
    private @Nullable CmId looseId;

    private @Nullable InetAddress source;
    private @Nullable InetAddress target;
    private @Nullable Endpoint endpoint;
    private @Nullable Request request;
    private @Nullable RawHandshake raw;
    private @Nullable NegotiatedParams params;
    private @Nullable CmId returnListener;
    private @Nullable QueuePair returnHalf;
    private boolean returnEstablished;
    private boolean over;

    ClientHandshake(
            LoopAllocator loopAllocator,
            ClientOptions options,
            int timeoutMs,
            HandshakeListener handshakeListener,
            Outcome outcome) {
        this.loopAllocator = loopAllocator;
        this.options = options;
        this.timeoutMs = timeoutMs;
        this.handshakeListener = handshakeListener;
        this.outcome = outcome;
        this.xrc = options.transport() == Transport.XRC;
    }

    void start(Provider provider, InetSocketAddress server) {
        assert loopAllocator.context().control().inControlThread();
        target = server.getAddress();
        guarded(() -> {
            looseId = loopAllocator.context().manager().newId(provider, this);
            looseId.setTrafficClass(options.common().trafficClass());
            checkRoute(looseId.resolveAddress(options.localAddress(), server, timeoutMs));
        });
    }

    private static void checkRoute(int result) {
        if (result < 0) {
            throw Failures.ofErrno(-result);
        }
    }

    @Override
    public void onEvent(CmId id, CmEvent event) {
        assert loopAllocator.context().control().inControlThread();
        if (over) {
            if (endpoint != null) {
                endpoint.onEvent(event);
            }
            return;
        }
        guarded(() -> {
            switch (event.type()) {
                case ADDR_RESOLVED -> {
                    source = id.localAddress().getAddress();
                    checkRoute(id.resolveRoute(timeoutMs));
                }
                case ROUTE_RESOLVED -> sendRequest(id);
                case ESTABLISHED -> onEstablished(id, event);
                default -> {
                    if (Failures.isFatal(event)) {
                        throw Failures.ofConnect(event, raw != null);
                    }
                }
            }
        });
    }

    private void sendRequest(CmId id) {
        Endpoint own = new Endpoint(loopAllocator, id.device(), options.common());
        endpoint = own;
        own.onEarlyFailure(why -> fail(new ConnectFailedException(Reason.UNREACHABLE, why + ".")));
        RawSettings settings = options.common().raw();
        if (settings != null) {
            sendRawRequest(own, new RawHandshake(own, id, options.common(), settings));
            return;
        }
        int queueNumber = xrc ? own.connectionResources().joinXrcQueues(List.of())[0] : 0;
        int returnPort = xrc ? listenForReturn(id) : 0;
        QueuePair queuePair = xrc
                ? own.connectionResources().addXrc(id, true)
                : own.connectionResources().addRc(id);
        looseId = null;
        Depths depths =
                Depths.request(options.common().initiatorDepth(), id.device().maxDepths());
        ConnectParams connectParams = own.connectParams(
                xrc ? ConnectParams.Kind.XRC : ConnectParams.Kind.RC,
                depths,
                options.common(),
                0,
                queueNumber,
                returnPort);
        request = new Request(own, id, queuePair, connectParams);
        id.connect(xrc ? depths.outgoing() : depths, HandshakeDescriptor.encode(connectParams));
    }

    /** A raw server may speak first, so the request waits until the loop has posted the receive buffers. */
    private void sendRawRequest(Endpoint own, RawHandshake handshake) {
        raw = handshake;
        looseId = null;
        own.loopResources()
                .loop()
                .execute(() -> loopAllocator.context().control().execute(() -> {
                    if (!over) {
                        guarded(handshake::connect);
                    }
                }));
    }

    private void onRawEstablished(RawHandshake handshake, CmEvent event) {
        handshake.queuePair().onConnected();
        handshake.attach(event, handshakeListener);
        finish();
        outcome.onEstablished(Objects.requireNonNull(endpoint), handshake.queuePair());
    }

    private int listenForReturn(CmId id) {
        CmId listener = loopAllocator.context().manager().newId(id.provider(), this);
        returnListener = listener;
        Errors.check(
                listener.listen(new InetSocketAddress(id.localAddress().getAddress(), 0)), "listen for XRC's return");
        return listener.localAddress().getPort();
    }

    /** The server connects back, and proves who it is with this end's {@code connectionId}. */
    @Override
    public void onRequest(CmId id, CmEvent event) {
        assert loopAllocator.context().control().inControlThread();
        Request sent = Objects.requireNonNull(request);
        ConnectParams back;
        try {
            back = HandshakeDescriptor.decodeParams(event.privateData());
        } catch (ConnectFailedException e) {
            back = null;
        }
        if (back == null
                || back.kind() != ConnectParams.Kind.XRC_RETURN
                || back.connectionId() != sent.connectParams().connectionId()
                || returnHalf != null) {
            id.refuse(HandshakeDescriptor.encodeRefusal(false, "this port belongs to a client, not to a server."));
            return;
        }
        Depths wanted = back.depths();
        looseId = id;
        guarded(() -> {
            id.setOwner(this);
            returnHalf = sent.endpoint().connectionResources().addXrc(id, false);
            looseId = null;
            Depths depths = Depths.reply(0, sent.connectParams().depths(), wanted);
            id.accept(
                    depths,
                    HandshakeDescriptor.encode(sent.connectParams()
                            .forReturn(depths, sent.connectParams().connectionId())));
        });
    }

    @Override
    public void onShortage(RdmaException shortage) {
        fail(shortage);
    }

    private void onEstablished(CmId id, CmEvent event) {
        if (raw != null) {
            onRawEstablished(raw, event);
            return;
        }
        Request sent = Objects.requireNonNull(request);
        if (id == sent.id()) {
            ConnectParams reply = HandshakeDescriptor.decodeParams(event.privateData());
            if (reply.kind() != sent.connectParams().kind()) {
                throw new ProtocolViolation("a reply for another transport");
            }
            if (sent.connectParams().isSecure() && !reply.isSecure()) {
                throw new ConnectFailedException(
                        Reason.INCOMPATIBLE,
                        "the server does not use TLS. Upgrade verbflux there, and give it secure(Tls).");
            }
            params = new NegotiatedParams(
                    true, sent.connectParams().depths().accept(reply.depths()), sent.connectParams(), reply);
            sent.queuePair().onConnected();
        } else {
            returnEstablished = true;
            Objects.requireNonNull(returnHalf).onConnected();
        }
        if (params != null && (!xrc || returnEstablished)) {
            attach(sent, params);
        }
    }

    private void attach(Request sent, NegotiatedParams settled) {
        sent.endpoint()
                .attach(new ConnectionSetup(
                        settled,
                        options.common(),
                        sent.id()::wire,
                        sent.id().localAddress(),
                        sent.id().remoteAddress(),
                        Objects.requireNonNullElse(returnHalf, sent.queuePair()).number(),
                        sent.endpoint().connectionResources().receiveQueues(),
                        List.of(),
                        new InboxTable(List.of()),
                        handshakeListener,
                        null));
        finish();
        outcome.onEstablished(sent.endpoint(), sent.queuePair());
    }

    private void guarded(Runnable step) {
        try {
            step.run();
        } catch (ProtocolViolation e) {
            fail(new ConnectFailedException(Reason.INCOMPATIBLE, "the server answered with " + e.getMessage() + "."));
        } catch (RuntimeException e) {
            fail(e);
        }
    }

    /** Gives up, unless it has already succeeded or failed. */
    void fail(RuntimeException failure) {
        assert loopAllocator.context().control().inControlThread();
        if (!over) {
            finish();
            if (endpoint != null) {
                endpoint.fail("the handshake failed");
            }
            outcome.onFailed(orLinkDown(failure));
        }
    }

    /** Replaces a timeout or an unreachable server with the real cause, if this host's own link is down. */
    RuntimeException orLinkDown(RuntimeException failure) {
        if (target == null
                || !(failure instanceof ConnectFailedException failed)
                || (failed.reason() != Reason.UNREACHABLE && failed.reason() != Reason.TIMED_OUT)) {
            return failure;
        }
        return (source != null ? LocalLinks.faultAt(source) : LocalLinks.faultToward(target))
                .<RuntimeException>map(fault -> new ConnectFailedException(Reason.UNREACHABLE, fault + "."))
                .orElse(failure);
    }

    private void finish() {
        over = true;
        if (looseId != null) {
            looseId.destroy();
        }
        if (returnListener != null) {
            returnListener.destroy();
        }
    }
}
