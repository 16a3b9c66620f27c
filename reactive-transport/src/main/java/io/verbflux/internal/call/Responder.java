package io.verbflux.internal.call;

import io.verbflux.RdmaConnection;
import io.verbflux.core.Codecs;
import io.verbflux.core.internal.connection.Connection;
import io.verbflux.core.internal.connection.PeerLog;
import io.verbflux.core.internal.eventloop.Tasks;
import io.verbflux.core.internal.multiplex.CallDescriptor;
import io.verbflux.core.internal.multiplex.Multiplexer;
import io.verbflux.core.internal.stream.Carriers;
import java.lang.System.Logger.Level;
import org.agrona.DirectBuffer;
import org.jspecify.annotations.Nullable;
import reactor.util.context.Context;

/** Serves the calls of one connection. Only its loop calls, unless a method says otherwise. */
final class Responder {
    final Context context;

    private final CallServer server;
    private final Connection connection;
    private final Carriers carriers;

    private Responder(CallServer server, Connection connection, Carriers carriers, RdmaConnection reactive) {
        this.server = server;
        this.connection = connection;
        this.carriers = carriers;
        this.context = Context.of(RdmaConnection.class, reactive);
    }

    static void attach(CallServer server, Connection connection, Carriers carriers, RdmaConnection reactive) {
        Responder responder = new Responder(server, connection, carriers, reactive);
        Multiplexer unused = new Multiplexer(
                carriers,
                false,
                server.maxCallsPerConnection,
                stream -> stream.listen(new IncomingCall(responder, stream)),
                () -> {});
    }

    @Nullable
    BoundRoute find(DirectBuffer in, int offset, int keyBytes) {
        BoundRoute found = server.routes.find(in, offset, keyBytes);
        if (found == null) {
            byte[] key = Codecs.bytes().decode(in, offset, keyBytes);
            log(
                    Level.WARNING,
                    "there is no route \"" + CallDescriptor.nameIn(key) + "\" of the kind that was called",
                    null);
        }
        return found;
    }

    /** Counts the call against the server's limits, or returns why it is overloaded. */
    @Nullable
    String tryAdmit(int requestBytes) {
        String limit = carriers.tryReserveFloors()
                ? server.limits.tryAdd(requestBytes, carriers.maxBufferedBytes())
                : "its maxBufferedBytes has no room for one more connection's calls";
        if (limit != null) {
            connection.log().log(
                    PeerLog.Kind.REFUSAL,
                    Level.WARNING,
                    "refused a call of " + connection.peerName() + ": " + limit,
                    null);
        }
        return limit;
    }

    /** Any thread may call. */
    void release(int requestBytes) {
        server.limits.remove(requestBytes);
    }

    /** Any thread may call. */
    void log(Level level, String what, @Nullable Throwable cause) {
        Tasks.awaitRoomAfter(cause);
        connection.log().log(
                PeerLog.Kind.CALL_FAILURE, level, "a call of " + connection.peerName() + " failed: " + what, cause);
    }
}
