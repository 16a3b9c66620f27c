package io.verbflux.core.internal.verbs.cm;

import io.verbflux.core.Provider;
import io.verbflux.core.RdmaException;
import io.verbflux.core.ResourceLimitException;
import io.verbflux.core.internal.counters.Resources;
import io.verbflux.core.internal.eventloop.Control;
import io.verbflux.core.internal.jni.CmEventDescriptor;
import io.verbflux.core.internal.jni.NativeCm;
import io.verbflux.core.internal.jni.NativeOs;
import io.verbflux.core.internal.jni.SocketAddressDescriptor;
import io.verbflux.core.internal.os.Errors;
import io.verbflux.core.internal.verbs.Devices;
import io.verbflux.core.internal.verbs.VerbsDevice;
import java.net.InetSocketAddress;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.Map;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** A runtime's event channels, one for each provider, and the ids on them. Only the control thread calls. */
public final class ConnectionManager {
    private static final int EVENTS_PER_TURN = 64;

    private final Control control;
    private final Devices devices;
    private final Resources resources;
    private final Map<Provider, Long> channels = new EnumMap<>(Provider.class);
    private final Map<Long, CmId> ids = new HashMap<>();
    private final Shortages shortages = new Shortages();

    public ConnectionManager(Control control, Devices devices, Resources resources) {
        this.control = control;
        this.devices = devices;
        this.resources = resources;
        BiConsumer<Long, CmId> disconnect = (handle, id) -> id.disconnect();
        control.disconnectWithoutHeapBy(() -> ids.forEach(disconnect));
        NativeCm.disconnect(0); // a native method's first call allocates
    }

    public CmId newId(Provider provider, CmId.Owner owner) {
        return newId(provider, NativeCm.PORT_SPACE_TCP, owner);
    }

    public CmId newId(Provider provider, int portSpace, CmId.Owner owner) {
        long channel = channels.computeIfAbsent(provider, this::openChannel);
        long handle = NativeCm.createId(channel, portSpace);
        CmId id = adopt(provider, portSpace, Errors.check(handle, "create a connection manager id"), null);
        id.setOwner(owner);
        return id;
    }

    /** The kernel's manager says the same of an address that the host lacks and of ports that have run out. */
    boolean hasFreePort(Provider provider, int portSpace) {
        CmId trial = newId(provider, portSpace, (id, event) -> {});
        try {
            byte[] anywhere = SocketAddressDescriptor.encode(new InetSocketAddress("0.0.0.0", 0));
            return NativeCm.bind(trial.handle(), anywhere) != -NativeOs.EADDRNOTAVAIL;
        } finally {
            trial.destroy();
        }
    }

    private long openChannel(Provider provider) {
        long channel = NativeCm.createChannel(Devices.nativeCode(provider));
        if (channel == -NativeOs.EAGAIN) {
            throw new ResourceLimitException("cannot start the embedded device's thread: the limit of threads is"
                    + " reached. Raise `ulimit -u`, TasksMax= (systemd) or --pids-limit (Docker).");
        }
        if (channel < 0) {
            String what = "open the connection manager";
            Errors.checkDescriptors(what);
            throw Errors.of((int) -channel, what);
        }
        control.watch(NativeCm.channelFd(channel), () -> readEvents(provider, channel));
        return channel;
    }

    private CmId adopt(Provider provider, int portSpace, long handle, @Nullable CmId listener) {
        assert control.inControlThread();
        CmId id = new CmId(this, provider, portSpace, handle, resources, listener);
        ids.put(handle, id);
        return id;
    }

    private void readEvents(Provider provider, long channel) {
        for (int i = 0; i < EVENTS_PER_TURN; i++) {
            byte[] bytes = new byte[CmEventDescriptor.BYTES];
            if (NativeCm.nextEvent(channel, bytes) < 0) {
                return;
            }
            CmEvent event = new CmEvent(bytes);
            if (event.type() == CmEvent.Type.CONNECT_REQUEST) {
                CmId listener = ids.get(event.listener());
                CmId request = adopt(
                        provider,
                        listener == null ? NativeCm.PORT_SPACE_TCP : listener.portSpace(),
                        event.id(),
                        listener);
                CmId.Owner owner = (listener == null ? request : listener).owner();
                if (event.status() < 0) {
                    RdmaException shortage = Errors.of(-event.status(), "take a connection");
                    try {
                        request.rejectFor(shortage);
                    } finally {
                        request.destroy();
                    }
                    owner.onShortage(shortage);
                } else {
                    owner.onRequest(request, event);
                }
            } else {
                CmId id = ids.get(event.id());
                if (id != null) {
                    id.owner().onEvent(id, event);
                }
            }
        }
    }

    Shortages shortages() {
        return shortages;
    }

    VerbsDevice device(long handle, Provider provider) {
        return devices.of(handle, provider);
    }

    void forget(CmId id) {
        assert control.inControlThread();
        ids.remove(id.handle());
    }

    /** Lets go of the devices too. Every id, and all else on them, must be gone. */
    public void close() {
        assert control.inControlThread();
        channels.values().forEach(NativeCm::destroyChannel);
        devices.close();
    }
}
