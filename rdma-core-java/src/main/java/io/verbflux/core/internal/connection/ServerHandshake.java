package io.verbflux.core.internal.connection;

import io.verbflux.core.internal.os.Errors;
import io.verbflux.core.internal.protocol.ConnectParams;
import io.verbflux.core.internal.protocol.Depths;
import io.verbflux.core.internal.protocol.HandshakeDescriptor;
import io.verbflux.core.internal.protocol.InboxTable;
import io.verbflux.core.internal.protocol.NegotiatedParams;
import io.verbflux.core.internal.protocol.ProtocolViolation;
import io.verbflux.core.internal.stream.Inbox;
import io.verbflux.core.internal.verbs.cm.CmEvent;
import io.verbflux.core.internal.verbs.cm.CmId;
import io.verbflux.core.internal.verbs.cm.RuntimeContext;
import io.verbflux.core.internal.verbs.queue.ConnectionResources;
import io.verbflux.core.internal.verbs.queue.QueuePair;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A server's handshake with one client. On XRC, it then connects back. Only the control thread calls. */
final class ServerHandshake implements CmId.Owner {
    private final RuntimeContext context;
    private final Endpoint endpoint;
    private final CmId id;
    private final ConnectParams request;
    private final Options options;
    private final boolean xrc;
    private @Nullable NegotiatedParams params;

    /** The id for connecting back, until a queue pair has taken it over. */
    private @Nullable CmId looseId;

    private @Nullable QueuePair returnHalf;

    /** The route back and the first half's ESTABLISHED come in either order. */
    private int eventsBeforeReturn = 2;

    ServerHandshake(Endpoint endpoint, CmId id, ConnectParams request, Options options) {
        this.context = endpoint.loopResources().context();
        this.endpoint = endpoint;
        this.id = id;
        this.request = request;
        this.options = options;
        this.xrc = request.kind() == ConnectParams.Kind.XRC;
    }

    /** Prepares the connection, and accepts once its buffers are posted. If this throws, the caller rejects. */
    void start(List<Inbox> inboxes, HandshakeListener handshakeListener) {
        assert context.control().inControlThread();
        ConnectionResources connectionResources = endpoint.connectionResources();
        int[] numbers = xrc ? connectionResources.joinXrcQueues(inboxes) : new int[1 + inboxes.size()];
        QueuePair receiving = xrc ? connectionResources.addXrc(id, false) : connectionResources.addRc(id);
        id.setOwner(this);
        endpoint.whenGone(this::dropLooseId);
        if (xrc) {
            // This sends nothing. It takes a port and descriptors now, while a shortage can still be sent as a refusal.
            resolveReturn();
        }
        Depths depths = Depths.reply(options.initiatorDepth(), id.device().maxDepths(), request.depths());
        ConnectParams reply = endpoint.connectParams(request.kind(), depths, options, inboxes.size(), numbers[0], 0);
        params = new NegotiatedParams(false, depths, reply, request);
        InboxTable inboxTable = new InboxTable(IntStream.range(0, inboxes.size())
                .mapToObj(i -> new InboxTable.Entry(inboxes.get(i).name(), numbers[i + 1]))
                .toList());
        endpoint.attach(new ConnectionSetup(
                params,
                options,
                id::wire,
                id.localAddress(),
                id.remoteAddress(),
                receiving.number(),
                connectionResources.receiveQueues(),
                inboxes,
                inboxTable,
                handshakeListener,
                null));
        endpoint.withConnection(connection -> {
            endpoint.loopResources().loop().requests().flush();
            context.control().execute(() -> endpoint.guardHandshake(() -> accept(receiving, reply)));
        });
    }

    private void accept(QueuePair receiving, ConnectParams reply) {
        id.accept(xrc ? reply.depths().incoming() : reply.depths(), HandshakeDescriptor.encode(reply));
        // The client's first frame can overtake ESTABLISHED, and the queue pair is ready now.
        receiving.onConnected();
        if (!xrc) {
            endpoint.withConnection(connection -> connection.startSending(receiving));
        }
    }

    @Override
    public void onEvent(CmId from, CmEvent event) {
        assert context.control().inControlThread();
        endpoint.onEvent(event);
        if (!xrc) {
            return;
        }
        endpoint.guardHandshake(() -> {
            switch (event.type()) {
                case ADDR_RESOLVED -> Errors.check(from.resolveRoute(timeoutMs()), "find the route back");
                case ROUTE_RESOLVED -> requestReturnWhenDue();
                case ESTABLISHED -> {
                    if (from == id) {
                        requestReturnWhenDue();
                    } else {
                        onReturnEstablished(event);
                    }
                }
                default -> {}
            }
        });
    }

    private int timeoutMs() {
        return (int) Math.min(Integer.MAX_VALUE, 1 + options.peerTimeout().toMillis());
    }

    /** Only ever to the request's own source address, so that a client cannot aim the server elsewhere. */
    private void resolveReturn() {
        looseId = context.manager().newId(id.provider(), this);
        looseId.setTrafficClass(options.trafficClass());
        InetSocketAddress source = new InetSocketAddress(id.localAddress().getAddress(), 0);
        InetSocketAddress target = new InetSocketAddress(id.remoteAddress().getAddress(), request.returnPort());
        Errors.check(looseId.resolveAddress(source, target, timeoutMs()), "resolve the client's address");
    }

    private void requestReturnWhenDue() {
        if (--eventsBeforeReturn > 0) {
            return;
        }
        CmId back = Objects.requireNonNull(looseId);
        NegotiatedParams settled = Objects.requireNonNull(params);
        returnHalf = endpoint.connectionResources().addXrc(back, true);
        looseId = null;
        Depths depths = settled.depths().outgoing();
        back.connect(depths, HandshakeDescriptor.encode(settled.own().forReturn(depths, request.connectionId())));
    }

    private void onReturnEstablished(CmEvent event) {
        Depths wanted = Objects.requireNonNull(params).depths().outgoing();
        ConnectParams reply = HandshakeDescriptor.decodeParams(event.privateData());
        if (reply.connectionId() != request.connectionId()
                || !wanted.accept(reply.depths()).equals(wanted)) {
            throw new ProtocolViolation("parameters for the return half that differ from its request's");
        }
        QueuePair sending = Objects.requireNonNull(returnHalf);
        sending.onConnected();
        endpoint.withConnection(connection -> connection.startSending(sending));
    }

    private void dropLooseId() {
        if (looseId != null) {
            looseId.destroy();
        }
    }
}
