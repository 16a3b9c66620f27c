package io.verbflux.core.internal.connection;

import io.verbflux.core.Device;
import io.verbflux.core.Negotiated;
import io.verbflux.core.Provider;
import io.verbflux.core.Wire;
import io.verbflux.core.internal.buffer.BufferBudget;
import io.verbflux.core.internal.protocol.InboxTable;
import io.verbflux.core.internal.protocol.NegotiatedParams;
import io.verbflux.core.internal.stream.Inbox;
import io.verbflux.core.internal.verbs.cm.Addresses;
import io.verbflux.core.internal.verbs.queue.ReceiveQueue;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** What the control thread has prepared for a connection. On a server, {@code inboxTable} lists its inboxes. */
record ConnectionSetup(
        NegotiatedParams params,
        Options options,
        Supplier<Wire> wire,
        InetSocketAddress localAddress,
        InetSocketAddress remoteAddress,
        int receivingQpNumber,
        List<ReceiveQueue> receiveQueues,
        List<Inbox> inboxes,
        InboxTable inboxTable,
        HandshakeListener handshakeListener,
        RawHandshake.@Nullable Outcome raw) {
    Map<String, String> attributes(Device device) {
        return Map.of(
                "local", Addresses.text(localAddress),
                "peer", Addresses.text(remoteAddress),
                "device", device.name(),
                "role", params.client() ? "client" : "server");
    }

    /** Its share of the budget. What waits in a raw connection's buffers leaves them when the connection ends. */
    int streams() {
        return raw == null
                ? params.receiveStreams()
                : BufferBudget.streamsFor((long) raw.queue().buffers() * params.bufferBytes());
    }

    PeerTimeout peerTimeout() {
        return PeerTimeout.of(options.peerTimeout());
    }

    Negotiated negotiated(Provider provider) {
        return raw == null
                ? NegotiatedView.of(params, provider, wire.get())
                : NegotiatedView.ofRaw(params, raw, provider, wire.get());
    }
}
