package io.verbflux.core.internal.datagram;

import io.verbflux.core.Provider;
import io.verbflux.core.RdmaException;
import io.verbflux.core.internal.jni.NativeDatagram;
import io.verbflux.core.internal.jni.NativeOs;
import io.verbflux.core.internal.os.Errors;
import io.verbflux.core.internal.verbs.cm.Addresses;
import io.verbflux.core.internal.verbs.cm.CmId;
import io.verbflux.core.internal.verbs.cm.RuntimeContext;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;

/** An endpoint's hold on its address, through the one provider that serves it. Only the control thread calls. */
final class Binding {
    private final RuntimeContext context;
    private final CmId.Owner owner;
    private final List<CmId> ids = new ArrayList<>();

    Binding(RuntimeContext context, CmId.Owner owner) {
        this.context = context;
        this.owner = owner;
    }

    /**
     * Takes the port at the first of the addresses that this host has, and listens on it unless the endpoint only
     * sends.
     */
    void open(List<InetAddress> addresses, DatagramOptions options) {
        assert context.control().inControlThread();
        String what = "bind a datagram endpoint to " + Addresses.text(options.host(), options.port());
        if (addresses.isEmpty()) {
            Errors.checkDescriptors(what);
            throw new RdmaException("cannot " + what + ": the host is unknown. Use a name or an address of this host.");
        }
        for (InetAddress host : addresses) {
            if (tryOpen(host, options, what)) {
                return;
            }
        }
        throw new RdmaException("cannot " + what
                + ": no device of this provider has that address. Device.addresses() lists those that do.");
    }

    private boolean tryOpen(InetAddress host, DatagramOptions options, String what) {
        if (host.isAnyLocalAddress() || host.isMulticastAddress()) {
            throw new IllegalArgumentException("cannot " + what
                    + ": an endpoint is on one device, so it needs one address of this host. Device.addresses() lists"
                    + " them.");
        }
        InetSocketAddress address = new InetSocketAddress(host, options.port());
        boolean auto = context.devices().chosen() == Provider.AUTO;
        for (Provider provider : context.devices().providers()) {
            boolean optional = auto && provider == Provider.VERBS;
            if (optional && host.isLoopbackAddress()) {
                continue;
            }
            CmId id = newId(provider);
            int result = options.onlySends() ? id.bind(address) : id.listen(address);
            if (result == 0 && id.hasDevice() && !(optional && id.device().isIwarp())) {
                // An id that listens cannot join a group, so the queue pair gets one of its own.
                result = options.onlySends() ? 0 : newId(provider).bind(new InetSocketAddress(host, 0));
                Errors.check(result, what);
                return true;
            }
            close();
            if (result == -NativeOs.EADDRINUSE) {
                throw new RdmaException("cannot " + what + ": port " + options.port()
                        + " is in use. Choose another, or 0 for any free one.");
            }
            if (result < 0 && (optional ? Errors.isShortage(-result) : !Addresses.isAbsent(-result))) {
                throw Errors.of(-result, what);
            }
        }
        return false;
    }

    private CmId newId(Provider provider) {
        CmId id = context.manager().newId(provider, NativeDatagram.PORT_SPACE_UDP, owner);
        ids.add(id);
        return id;
    }

    InetSocketAddress address() {
        return ids.get(0).localAddress();
    }

    /** The id for the queue pair and its groups. */
    CmId queuePairId() {
        return ids.get(ids.size() - 1);
    }

    /** The queue pair must be gone. */
    void close() {
        assert context.control().inControlThread();
        ids.forEach(CmId::destroy);
        ids.clear();
    }
}
