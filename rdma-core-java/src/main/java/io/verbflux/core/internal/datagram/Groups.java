package io.verbflux.core.internal.datagram;

import io.verbflux.core.RdmaException;
import io.verbflux.core.UnsupportedFeatureException;
import io.verbflux.core.internal.eventloop.Tasks;
import io.verbflux.core.internal.jni.DestinationDescriptor;
import io.verbflux.core.internal.jni.NativeDatagram;
import io.verbflux.core.internal.jni.SocketAddressDescriptor;
import io.verbflux.core.internal.os.Errors;
import io.verbflux.core.internal.verbs.cm.CmEvent;
import io.verbflux.core.internal.verbs.cm.CmId;
import java.lang.System.Logger.Level;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.agrona.DirectBuffer;

/** The multicast groups that one id has joined. Only the control thread calls, and completes the futures. */
final class Groups {
    private record Membership(InetAddress group, long joinId, CompletableFuture<DirectBuffer> joined) {}

    private final CmId id;
    private final Map<InetAddress, Membership> memberships = new HashMap<>();
    private long lastJoinId;

    Groups(CmId id) {
        this.id = id;
    }

    /** The result is the group's {@link DestinationDescriptor}. Joining again changes nothing. */
    CompletableFuture<DirectBuffer> join(InetAddress group) {
        return memberships.computeIfAbsent(group, this::begin).joined();
    }

    private Membership begin(InetAddress group) {
        if (NativeDatagram.maxGroups(id.device().handle()) == 0) {
            throw new UnsupportedFeatureException("the device " + id.device()
                    + " has no multicast. Send to each peer, or use a device that has Feature.MULTICAST.");
        }
        Errors.check(NativeDatagram.join(id.handle(), encode(group), ++lastJoinId), joining(group));
        return new Membership(group, lastJoinId, new CompletableFuture<>());
    }

    void leave(InetAddress group) {
        end(group, new RdmaException("cannot " + joining(group) + ": the endpoint left it, or was disposed, first"));
    }

    void leaveAll() {
        List.copyOf(memberships.keySet()).forEach(this::leave);
    }

    /** Returns whether the join was still waiting, and so got the failure. */
    private boolean end(InetAddress group, RuntimeException failure) {
        Membership membership = memberships.remove(group);
        if (membership == null) {
            return false;
        }
        NativeDatagram.leave(id.handle(), encode(group));
        return membership.joined().completeExceptionally(failure);
    }

    /** Takes a {@code MULTICAST_JOIN} or a {@code MULTICAST_ERROR}. */
    void onEvent(CmEvent event) {
        DirectBuffer destination = event.destination();
        long joinId = destination.getLong(DestinationDescriptor.JOIN_CONTEXT_OFFSET);
        Membership membership = memberships.values().stream()
                .filter(candidate -> candidate.joinId() == joinId)
                .findFirst()
                .orElse(null);
        if (membership == null) {
            return;
        }
        InetAddress group = membership.group();
        if (event.type() == CmEvent.Type.MULTICAST_JOIN) {
            membership.joined().complete(destination);
        } else if (!end(group, Errors.of(Math.abs(event.status()), joining(group)))) {
            Tasks.LOG.log(Level.WARNING, "the fabric dropped the group " + group.getHostAddress() + ". Join it again.");
        }
    }

    private String joining(InetAddress group) {
        return "join the group " + group.getHostAddress() + " on " + id.device();
    }

    private static byte[] encode(InetAddress group) {
        return SocketAddressDescriptor.encode(new InetSocketAddress(group, 0));
    }
}
