package io.verbflux.core.internal.verbs.cm;

import io.verbflux.core.Provider;
import io.verbflux.core.RdmaException;
import io.verbflux.core.Resource;
import io.verbflux.core.Wire;
import io.verbflux.core.internal.counters.Resources;
import io.verbflux.core.internal.jni.NativeCm;
import io.verbflux.core.internal.jni.NativeOs;
import io.verbflux.core.internal.jni.SocketAddressDescriptor;
import io.verbflux.core.internal.os.Errors;
import io.verbflux.core.internal.protocol.Depths;
import io.verbflux.core.internal.protocol.HandshakeDescriptor;
import io.verbflux.core.internal.verbs.VerbsDevice;
import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;

/**
 * An id of the connection manager. Only the control thread calls. Methods that return an int give 0 or {@code -errno},
 * for callers that treat some errors as normal. They throw if any port would do and none is free.
 */
public final class CmId {
    private static final int BACKLOG = 4096;

    /** 4.096 microseconds times two to this power: with the retries, a card gives up on a silent peer after 4 s. */
    private static final int ACK_TIMEOUT_EXPONENT = 17;

    /** Only a backstop: between correct peers a send always finds a buffer. */
    private static final int RNR_RETRIES = 6;

    private static final int RNR_RETRIES_FOR_EVER = 7;

    /** The answer to a datagram look-up has 136 bytes, of which a refusal's header takes 7. */
    private static final int MAX_LOOKUP_REFUSAL_CHARS = 129;

    /** Receives an id's events, on the control thread. */
    public interface Owner {
        void onEvent(CmId id, CmEvent event);

        /** A listener's owner takes over the new id, or refuses it. */
        default void onRequest(CmId id, CmEvent event) {
            id.refuse(new byte[0]);
        }

        /** Tells a listener's owner that a request was refused, because this process has run out of something. */
        default void onShortage(RdmaException shortage) {}
    }

    private final ConnectionManager manager;
    private final Provider provider;
    private final int portSpace;
    private final long handle;
    private final Resources.Entry resource;
    private Owner owner = (id, event) -> {};
    private boolean destroyed;

    CmId(
            ConnectionManager manager,
            Provider provider,
            int portSpace,
            long handle,
            Resources resources,
            @Nullable CmId listener) {
        this.manager = manager;
        this.provider = provider;
        this.portSpace = portSpace;
        this.handle = handle;
        this.resource = resources
                .describe(Resource.Kind.CM_ID, listener == null ? null : listener.resource)
                .set("provider", provider)
                .publish();
    }

    public long handle() {
        return handle;
    }

    public Provider provider() {
        return provider;
    }

    int portSpace() {
        return portSpace;
    }

    Owner owner() {
        return owner;
    }

    public void setOwner(Owner owner) {
        this.owner = owner;
    }

    /** Must come before the route is resolved. A listener's requests inherit it. -1 keeps the system's. */
    public void setTrafficClass(int trafficClass) {
        if (trafficClass >= 0) {
            Errors.check(
                    NativeCm.setOption(handle, NativeCm.OPTION_TOS, trafficClass),
                    "set the traffic class " + trafficClass);
            resource.set("traffic_class", trafficClass);
        }
    }

    /** Whether its address leads to one device, which the wildcard address does not. */
    public boolean hasDevice() {
        return NativeCm.device(handle) >= 0;
    }

    public int bind(InetSocketAddress address) {
        int result = checkPorts(NativeCm.bind(handle, SocketAddressDescriptor.encode(address)), address);
        if (result == 0) {
            resource.set("local", Addresses.text(localAddress()));
            noteEnds(null);
        }
        return result;
    }

    /** Binds and listens. On {@code ::}, IPv4 clients are taken too. */
    public int listen(InetSocketAddress address) {
        return listen(address, false);
    }

    /** The same, or for the clients of the address's own family only. */
    public int listen(InetSocketAddress address, boolean ownFamilyOnly) {
        NativeCm.setOption(handle, NativeCm.OPTION_ADDRESS_FAMILY_ONLY, ownFamilyOnly ? 1 : 0);
        int result = checkPorts(NativeCm.bind(handle, SocketAddressDescriptor.encode(address)), address);
        if (result == 0 && (result = NativeCm.listen(handle, BACKLOG)) == 0) {
            Shortages.prepareLog();
            resource.set("listening", Addresses.text(localAddress()));
            noteEnds(null);
        }
        return result;
    }

    public int resolveAddress(@Nullable InetSocketAddress source, InetSocketAddress target, int timeoutMs) {
        byte[] from = source == null ? null : SocketAddressDescriptor.encode(source);
        return checkPorts(
                NativeCm.resolveAddress(handle, from, SocketAddressDescriptor.encode(target), timeoutMs), source);
    }

    private int checkPorts(int result, @Nullable InetSocketAddress local) {
        if ((local == null || local.getPort() == 0)
                && (result == -NativeOs.EADDRINUSE
                        || (result == -NativeOs.EADDRNOTAVAIL
                                && provider == Provider.VERBS
                                && !manager.hasFreePort(provider, portSpace)))) {
            throw Errors.of(NativeOs.EADDRINUSE, "take a port");
        }
        return result;
    }

    public int resolveRoute(int timeoutMs) {
        setAckTimeout();
        return NativeCm.resolveRoute(handle, timeoutMs);
    }

    /** Kernels before 5.1 and iWARP lack the option, and keep their own timeout. */
    private void setAckTimeout() {
        NativeCm.setOption(handle, NativeCm.OPTION_ACK_TIMEOUT, ACK_TIMEOUT_EXPONENT);
    }

    public void connect(Depths depths, byte[] privateData) {
        establish(false, withRoomToConfirm(depths), RNR_RETRIES, privateData);
    }

    public void accept(Depths depths, byte[] privateData) {
        establish(true, withRoomToConfirm(depths), RNR_RETRIES, privateData);
    }

    /** On iWARP a WRITE is confirmed by an empty READ, whatever depth was negotiated. */
    private Depths withRoomToConfirm(Depths depths) {
        return device().isIwarp()
                ? new Depths(Math.max(1, depths.initiator()), Math.max(1, depths.responder()))
                : depths;
    }

    /** Connects or accepts, and asks the peer's device to wait for a receive buffer however long that takes. */
    public void establishRaw(boolean accept, Depths depths, byte[] privateData) {
        establish(accept, depths, RNR_RETRIES_FOR_EVER, privateData);
    }

    private void establish(boolean accept, Depths depths, int rnrRetries, byte[] privateData) {
        if (accept) {
            setAckTimeout();
        }
        String peer = Addresses.text(remoteAddress());
        resource.set("local", Addresses.text(localAddress())).set("peer", peer);
        noteEnds(remoteAddress());
        Depths rounded = depths.roundedUp();
        int result =
                NativeCm.establish(handle, accept, rounded.initiator(), rounded.responder(), rnrRetries, privateData);
        if (accept && Errors.isShortage(-result)) {
            rejectFor(Errors.of(-result, "take a connection"));
        }
        if (!accept && result < 0 && result != -NativeOs.EINVAL && device().isIwarp()) {
            // Soft-iWARP makes its TCP connection within the call, and returns what others report as an event.
            owner.onEvent(this, CmEvent.unreachable(result));
            return;
        }
        Errors.check(result, (accept ? "accept " : "connect to ") + peer);
    }

    private void noteEnds(@Nullable InetSocketAddress remote) {
        if (provider == Provider.VERBS) {
            resource.setEnds(localAddress(), remote);
        }
    }

    public void reject(byte[] privateData) {
        NativeCm.reject(handle, privateData);
    }

    /** Rejects a request as overloaded, with the text of this process's shortage, and logs that. */
    public void rejectFor(RdmaException shortage) {
        String client = Addresses.text(remoteAddress());
        String text = String.valueOf(shortage.getMessage());
        int room = portSpace == NativeCm.PORT_SPACE_TCP ? text.length() : MAX_LOOKUP_REFUSAL_CHARS;
        reject(HandshakeDescriptor.encodeRefusal(true, text.substring(0, Math.min(room, text.length()))));
        manager.shortages().log(client, shortage);
    }

    /** Rejects a request that has no queue pair yet, and destroys its id. */
    public void refuse(byte[] privateData) {
        reject(privateData);
        destroy();
    }

    /** It does no harm on an id that is not connected. */
    public void disconnect() {
        NativeCm.disconnect(handle);
    }

    public VerbsDevice device() {
        return manager.device(Errors.check(NativeCm.device(handle), "find the device of a connection"), provider);
    }

    /** Settled once the connection is established. Its loop may call too, until it lets go of the queue pair. */
    public Wire wire() {
        return switch ((int) Errors.check(NativeCm.wire(handle), "find the wire of a connection")) {
            case NativeCm.WIRE_SHARED_MEMORY -> Wire.SHARED_MEMORY;
            case NativeCm.WIRE_TCP -> Wire.TCP;
            default -> Wire.FABRIC;
        };
    }

    public InetSocketAddress localAddress() {
        return address(false);
    }

    public InetSocketAddress remoteAddress() {
        return address(true);
    }

    private InetSocketAddress address(boolean remote) {
        byte[] address = new byte[SocketAddressDescriptor.BYTES];
        Errors.check(NativeCm.address(handle, remote, address), "read the address of a connection");
        return SocketAddressDescriptor.decode(address);
    }

    /** Its queue pair must be gone. A second call does nothing. */
    public void destroy() {
        if (!destroyed) {
            destroyed = true;
            manager.forget(this);
            resource.retire(NativeCm.destroyId(handle));
        }
    }
}
