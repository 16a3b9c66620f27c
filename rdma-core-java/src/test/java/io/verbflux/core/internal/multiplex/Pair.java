package io.verbflux.core.internal.multiplex;

import io.verbflux.core.internal.protocol.FrameDescriptor;
import java.util.HashMap;
import java.util.Map;

/** A client that opens streams, and a server that accepts them. */
final class Pair {
    final End client;
    final End server;
    final Multiplexer opener;
    final Multiplexer acceptor;
    Runnable whenOpenable = () -> {};
    private final Map<Long, Party> expected = new HashMap<>();

    Pair() {
        this(End.MAX_MESSAGE_BYTES);
    }

    Pair(int maxMessageBytes) {
        client = End.connect(FrameDescriptor.BUFFER_BYTES, maxMessageBytes);
        server = client.peer;
        opener = client.multiplex(
                Multiplexer.DEFAULT_MAX_STREAMS, stream -> stream.reset(Party.REASON), () -> whenOpenable.run());
        acceptor = server.multiplex(
                Multiplexer.DEFAULT_MAX_STREAMS,
                stream -> expected.remove(stream.id()).accept(stream),
                () -> {});
    }

    /** The client's loop calls. */
    boolean tryOpen(Party caller, Party handler) {
        boolean opened = caller.tryOpen(opener, handler);
        if (opened) {
            expected.put(caller.stream.id(), handler);
        }
        return opened;
    }

    /** Opens a stream without demand, and returns the handler once it has it. */
    Party serve(Party handler) {
        client.onLoop(() -> tryOpen(new Party(8), handler));
        client.settle();
        return handler;
    }
}
