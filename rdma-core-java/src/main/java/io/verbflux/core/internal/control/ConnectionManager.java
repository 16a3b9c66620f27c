package io.verbflux.core.internal.control;

import io.verbflux.core.Provider;
import io.verbflux.core.internal.device.Devices;
import io.verbflux.core.internal.device.Errors;
import io.verbflux.core.internal.device.Resources;
import io.verbflux.core.internal.device.VerbsDevice;
import io.verbflux.core.internal.jni.CmEventDescriptor;
import io.verbflux.core.internal.jni.NativeCm;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A runtime's event channels, one for each provider, and the ids on them. Only the control thread calls. */
public final class ConnectionManager {
    private static final int EVENTS_PER_TURN = 64;

    private final Control control;
    private final Devices devices;
    private final Resources resources;
    private final Map<Provider, Long> channels = new EnumMap<>(Provider.class);
    private final Map<Long, CmId> ids = new HashMap<>();

    public ConnectionManager(Control control, Devices devices, Resources resources) {
        this.control = control;
        this.devices = devices;
        this.resources = resources;
    }

    public CmId newId(Provider provider, CmId.Owner owner) {
        return newId(provider, NativeCm.PORT_SPACE_TCP, owner);
    }

    public CmId newId(Provider provider, int portSpace, CmId.Owner owner) {
        long channel = channels.computeIfAbsent(provider, this::openChannel);
        long handle = NativeCm.createId(channel, portSpace);
        CmId id = adopt(provider, Errors.check(handle, "create a connection manager id"), null);
        id.setOwner(owner);
        return id;
    }

    private long openChannel(Provider provider) {
        long channel =
                Errors.check(NativeCm.createChannel(Devices.nativeCode(provider)), "open the connection manager");
        control.watch(NativeCm.channelFd(channel), () -> readEvents(provider, channel));
        return channel;
    }

    private CmId adopt(Provider provider, long handle, @Nullable CmId listener) {
        CmId id = new CmId(this, provider, handle, resources, listener);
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
                CmId request = adopt(provider, event.id(), listener);
                (listener == null ? request : listener).owner().onRequest(request, event);
            } else {
                CmId id = ids.get(event.id());
                if (id != null) {
                    id.owner().onEvent(id, event);
                }
            }
        }
    }

    VerbsDevice device(long handle, Provider provider) {
        return devices.of(handle, provider);
    }

    void forget(CmId id) {
        ids.remove(id.handle());
    }

    /** Lets go of the devices too. Every id, and all else on them, must be gone. */
    public void close() {
        channels.values().forEach(NativeCm::destroyChannel);
        devices.close();
    }
}
