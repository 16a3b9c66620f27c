package io.verbflux.core.internal.connection;

import io.verbflux.core.internal.eventloop.Control;
import io.verbflux.core.internal.eventloop.Timers;
import io.verbflux.core.internal.protocol.HandshakeDescriptor;
import io.verbflux.core.internal.verbs.cm.CmEvent;
import io.verbflux.core.internal.verbs.cm.CmId;
import io.verbflux.core.internal.verbs.queue.LoopAllocator;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.function.Consumer;

/**
 * A client's request that has no answer and no queue pair yet, as its loop is still to be chosen. It is refused if that
 * takes the server's {@code peerTimeout}. Any thread may call the public methods.
 */
public final class PendingClient implements CmId.Owner {
    private final Server server;
    private final Control control;
    private final CmId id;
    private final CmEvent request;
    private final InetSocketAddress localAddress;
    private final InetSocketAddress remoteAddress;
    private final Timers.Timer deadline;
    private volatile boolean isWaiting = true;

    PendingClient(Server server, Control control, CmId id, CmEvent request, Duration timeout) {
        this.server = server;
        this.control = control;
        this.id = id;
        this.request = request;
        localAddress = id.localAddress();
        remoteAddress = id.remoteAddress();
        deadline = control.timers()
                .schedule(
                        timeout.toNanos(),
                        () -> refuseNow("it has not accepted within " + PeerTimeout.of(timeout) + "."));
        id.setOwner(this);
    }

    public InetSocketAddress localAddress() {
        return localAddress;
    }

    public InetSocketAddress remoteAddress() {
        return remoteAddress;
    }

    /** False once it is answered, or the client has given up. */
    public boolean isWaiting() {
        return isWaiting;
    }

    /**
     * Makes its connection, on a loop of that allocator's. {@code onHello} gets it there, and admits it. {@code onGone}
     * runs on another thread when the client is refused, or when its connection is over.
     */
    public void accept(LoopAllocator loops, Options options, Consumer<Connection> onHello, Consumer<String> onGone) {
        Runnable gone = () -> onGone.accept("the client has given up, or its server has closed");
        control.executeUnlessClosed(
                () -> {
                    if (!stopWaiting()) {
                        gone.run();
                    } else if (!loops.context().control().equals(control)) {
                        String why = "its boss group and its worker group have different runtimes. Give both the same.";
                        server.refuse(id, new IllegalStateException(why));
                        id.destroy();
                        onGone.accept(why);
                    } else {
                        server.accept(
                                id, request, loops, options, (connection, token) -> onHello.accept(connection), onGone);
                    }
                },
                gone);
    }

    public void refuse() {
        control.execute(() -> refuseNow("it has closed the connection before accepting it."));
    }

    void refuseNow(String why) {
        if (stopWaiting()) {
            id.refuse(HandshakeDescriptor.encodeRefusal(true, why));
        }
    }

    @Override
    public void onEvent(CmId from, CmEvent event) {
        if (Failures.isFatal(event) && stopWaiting()) {
            id.destroy();
        }
    }

    private boolean stopWaiting() {
        boolean was = isWaiting;
        isWaiting = false;
        deadline.cancel();
        server.forget(this);
        return was;
    }
}
