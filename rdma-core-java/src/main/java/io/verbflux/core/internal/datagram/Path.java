package io.verbflux.core.internal.datagram;

import io.verbflux.core.ConnectFailedException;
import io.verbflux.core.ConnectFailedException.Reason;
import io.verbflux.core.RdmaException;
import io.verbflux.core.Resource;
import io.verbflux.core.internal.counters.Resources;
import io.verbflux.core.internal.eventloop.Timers;
import io.verbflux.core.internal.jni.DestinationDescriptor;
import io.verbflux.core.internal.jni.NativeCm;
import io.verbflux.core.internal.jni.NativeDatagram;
import io.verbflux.core.internal.jni.NativeOs;
import io.verbflux.core.internal.os.Errors;
import io.verbflux.core.internal.os.LocalLinks;
import io.verbflux.core.internal.protocol.HandshakeDescriptor;
import io.verbflux.core.internal.verbs.cm.Addresses;
import io.verbflux.core.internal.verbs.cm.CmEvent;
import io.verbflux.core.internal.verbs.cm.CmId;
import io.verbflux.core.internal.verbs.cm.RuntimeContext;
import io.verbflux.core.internal.verbs.queue.LoopResources;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.agrona.DirectBuffer;
import org.jspecify.annotations.Nullable;

/** Finds the way to a port, a group or a sender, and holds its address handle. Only the control thread calls. */
final class Path implements CmId.Owner {
    private static final int TIMEOUT_MS = 10_000;

    /** The statuses of a reply to a service look-up that mean "not served" and "refused". */
    private static final List<Integer> NOBODY_THERE = List.of(1, 2, -NativeOs.ECONNREFUSED);

    /** What a send needs. A reply goes to its own datagram's queue pair, and not to {@code qpNumber}. */
    record Found(long addressHandle, int qpNumber, int queueKey) {}

    private final LoopResources loopResources;
    private final RuntimeContext context;
    private final CmId home;
    private final CompletableFuture<Found> result;
    private final Timers.Timer timeout;
    private String name = "a datagram's sender";
    private @Nullable CmId id;
    private @Nullable Groups groups;
    private Resources.@Nullable Entry resource;
    private long addressHandle;
    private boolean closed;

    /** {@code home} is the endpoint's own id. */
    Path(LoopResources loopResources, CmId home, CompletableFuture<Found> result) {
        this.loopResources = loopResources;
        this.context = loopResources.context();
        this.home = home;
        this.result = result;
        this.timeout = context.control()
                .timers()
                .newTimer(() ->
                        fail(unlessLinkIsDown(Reason.TIMED_OUT, "no answer came in " + TIMEOUT_MS / 1000 + " s")));
    }

    void findSender(Sender sender) {
        assert context.control().inControlThread();
        step(() -> succeed(
                NativeDatagram.createReplyAh(loopResources.pd().handle(), home.handle(), sender.descriptor()),
                0,
                NativeDatagram.QUEUE_KEY));
    }

    void findAddress(InetSocketAddress target) {
        assert context.control().inControlThread();
        name = Addresses.text(target.getHostString(), target.getPort());
        timeout.start(TimeUnit.MILLISECONDS.toNanos(TIMEOUT_MS));
        if (target.isUnresolved()) {
            Addresses.lookUp(
                    target.getHostString(), context.control(), found -> step(() -> resolve(found, target.getPort())));
        } else {
            step(() -> resolve(List.of(target.getAddress()), target.getPort()));
        }
    }

    private void resolve(List<InetAddress> addresses, int port) {
        if (addresses.isEmpty()) {
            Errors.checkDescriptors("look up " + name);
            throw failure(Reason.UNKNOWN_HOST, "the host is unknown. Check its name");
        }
        InetSocketAddress source = new InetSocketAddress(home.localAddress().getAddress(), 0);
        InetAddress host = addresses.stream()
                .filter(address -> address.getClass() == source.getAddress().getClass())
                .findFirst()
                .orElseThrow(() -> failure(
                        Reason.UNREACHABLE,
                        "the endpoint is bound to " + source.getAddress().getHostAddress()
                                + ", of the other IP version. Bind one for each version"));
        CmId asker = context.manager().newId(home.provider(), NativeDatagram.PORT_SPACE_UDP, this);
        id = asker;
        if (host.isMulticastAddress()) {
            // InfiniBand forwards only what members send. This id has no queue pair, so nothing is received.
            check(asker.bind(source));
            groups = new Groups(asker);
            var unused = groups.join(host)
                    .whenComplete((destination, failure) -> step(() -> {
                        if (failure != null) {
                            throw (RuntimeException) failure;
                        }
                        succeed(destination);
                    }));
        } else {
            check(asker.resolveAddress(source, new InetSocketAddress(host, port), TIMEOUT_MS));
        }
    }

    @Override
    public void onEvent(CmId asker, CmEvent event) {
        assert context.control().inControlThread();
        step(() -> {
            switch (event.type()) {
                case ADDR_RESOLVED -> check(NativeCm.resolveRoute(asker.handle(), TIMEOUT_MS));
                case ROUTE_RESOLVED -> check(NativeCm.establish(asker.handle(), false, 0, 0, 0, new byte[0]));
                case ESTABLISHED -> {
                    succeed(event.destination());
                    asker.destroy();
                }
                case MULTICAST_JOIN, MULTICAST_ERROR -> {
                    if (groups != null) {
                        groups.onEvent(event);
                    }
                }
                case UNREACHABLE, REJECTED -> throw refusal(event);
                case ADDR_ERROR, ROUTE_ERROR, CONNECT_ERROR -> throw unreachable(event.status());
                default -> {}
            }
        });
    }

    /** Runs a step of the search, unless it is over. What the step throws ends the search. */
    private void step(Runnable work) {
        try {
            if (!closed && !result.isDone()) {
                work.run();
            }
        } catch (RuntimeException e) {
            fail(e);
        }
    }

    private void succeed(DirectBuffer destination) {
        succeed(
                NativeDatagram.createAh(loopResources.pd().handle(), destination.byteArray()),
                destination.getInt(DestinationDescriptor.QP_NUMBER_OFFSET),
                destination.getInt(DestinationDescriptor.QUEUE_KEY_OFFSET));
    }

    private void succeed(long created, int qpNumber, int queueKey) {
        addressHandle = Errors.check(created, "create an address handle for " + name);
        resource = context.resources()
                .describe(Resource.Kind.ADDRESS_HANDLE, loopResources.pd().resource())
                .set("peer", name)
                .publish();
        timeout.cancel();
        result.complete(new Found(addressHandle, qpNumber, queueKey));
    }

    private void check(int status) {
        if (status < 0) {
            throw unreachable(status);
        }
    }

    private RdmaException refusal(CmEvent event) {
        int status = event.status();
        if (HandshakeDescriptor.hasMagic(event.privateData())) {
            ConnectFailedException refusal = HandshakeDescriptor.decodeRefusal(event.privateData());
            return new ConnectFailedException(
                    refusal.reason(), "cannot send datagrams to " + name + ": " + refusal.getMessage());
        }
        return NOBODY_THERE.contains(status)
                ? failure(
                        Reason.NO_LISTENER,
                        "no endpoint receives on that port. Check the port, and that both ends use the same provider")
                : unreachable(status);
    }

    private RdmaException unreachable(int status) {
        if (Errors.isShortage(-status)) {
            return Errors.of(-status, "look up " + name);
        }
        return unlessLinkIsDown(
                status == -NativeOs.ETIMEDOUT ? Reason.TIMED_OUT : Reason.UNREACHABLE,
                (status < 0 ? NativeOs.describe(-status) : "status " + status) + ". Check that it can be reached from "
                        + home.localAddress().getAddress().getHostAddress());
    }

    private ConnectFailedException unlessLinkIsDown(Reason reason, String why) {
        return LocalLinks.faultAt(home.localAddress().getAddress())
                .map(fault -> failure(Reason.UNREACHABLE, fault))
                .orElseGet(() -> failure(reason, why));
    }

    private ConnectFailedException failure(Reason reason, String why) {
        return new ConnectFailedException(reason, "cannot send datagrams to " + name + ": " + why + ".");
    }

    private void fail(RuntimeException failure) {
        close();
        result.completeExceptionally(failure);
    }

    /** No send that uses it may be in flight. A second call does nothing. */
    void close() {
        assert context.control().inControlThread();
        if (closed) {
            return;
        }
        closed = true;
        timeout.cancel();
        if (resource != null) {
            resource.retire(NativeDatagram.destroyAh(addressHandle));
        }
        if (groups != null) {
            groups.leaveAll();
        }
        if (id != null) {
            id.destroy();
        }
    }
}
