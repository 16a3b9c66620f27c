package io.verbflux.core.internal.connection;

import io.verbflux.core.Device;
import io.verbflux.core.Negotiated;
import io.verbflux.core.Provider;
import io.verbflux.core.Wire;
import io.verbflux.core.internal.buffer.BufferBudget;
import io.verbflux.core.internal.protocol.Directory;
import io.verbflux.core.internal.protocol.Terms;
import io.verbflux.core.internal.stream.Inbox;
import io.verbflux.core.internal.verbs.cm.Addresses;
import io.verbflux.core.internal.verbs.queue.ReceiveQueue;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** What the control thread has prepared for a connection. On a server, {@code directory} lists its inboxes. */
record Plan(
        Terms terms,
        Options options,
        Supplier<Wire> wire,
        InetSocketAddress localAddress,
        InetSocketAddress remoteAddress,
        int receivingQpNumber,
        List<ReceiveQueue> receiveQueues,
        List<Inbox> inboxes,
        Directory directory,
        Greeter greeter,
        RawHandshake.@Nullable Outcome raw) {
    Map<String, String> attributes(Device device) {
        return Map.of(
                "local", Addresses.text(localAddress),
                "peer", Addresses.text(remoteAddress),
                "device", device.name(),
                "role", terms.client() ? "client" : "server");
    }

    /** Its share of the budget. What waits in a raw connection's buffers leaves them when the connection ends. */
    int lanes() {
        return raw == null
                ? terms.inLanes()
                : BufferBudget.lanesFor((long) raw.queue().buffers() * terms.bufferBytes());
    }

    Negotiated negotiated(Provider provider) {
        return raw == null
                ? Agreement.of(terms, provider, wire.get())
                : Agreement.ofRaw(terms, raw, provider, wire.get());
    }
}
