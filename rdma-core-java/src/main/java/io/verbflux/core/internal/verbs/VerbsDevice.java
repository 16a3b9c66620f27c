package io.verbflux.core.internal.verbs;

import io.verbflux.core.Device;
import io.verbflux.core.Feature;
import io.verbflux.core.ProtectionDomain;
import io.verbflux.core.Provider;
import io.verbflux.core.UnsupportedFeatureException;
import io.verbflux.core.internal.jni.DeviceDescriptor;
import io.verbflux.core.internal.jni.NativeDatagram;
import io.verbflux.core.internal.jni.NativeOs;
import io.verbflux.core.internal.jni.NativeVerbs;
import io.verbflux.core.internal.os.Errors;
import io.verbflux.core.internal.protocol.Depths;
import java.net.InetAddress;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A device of either provider, as one runtime found it. Any thread may call. */
public final class VerbsDevice implements Device {
    private record Reported(int maxInitiatorDepth, int maxResponderResources, int maxQueuePairs, long maxTransferBytes)
            implements Limits {}

    private static final int SOFT_ROCE_VENDOR_ID = 0xFFFFFF;

    private final long handle;
    private final Provider provider;
    private final String name;
    private final Function<VerbsDevice, ProtectionDomain> userPds;
    private final long[] fields = new long[DeviceDescriptor.FIELDS];
    private @Nullable Boolean memoryWindowsWork;

    VerbsDevice(long handle, Provider provider, Function<VerbsDevice, ProtectionDomain> userPds) {
        this.userPds = userPds;
        this.handle = handle;
        this.provider = provider;
        this.name = NativeVerbs.deviceName(handle);
        int result = NativeVerbs.queryDevice(handle, fields);
        if (result == -NativeOs.EPROTONOSUPPORT) {
            throw new UnsupportedFeatureException(
                    name + " has no reliable connections, as on EFA. Use another card or the embedded device.");
        }
        Errors.check(result, "query the device " + name);
    }

    public long handle() {
        return handle;
    }

    /** One of the fields that {@link DeviceDescriptor} lists. */
    public int reported(int field) {
        return (int) Math.min(Integer.MAX_VALUE, fields[field]);
    }

    public Depths maxDepths() {
        return new Depths(
                reported(DeviceDescriptor.MAX_INITIATOR_DEPTH), reported(DeviceDescriptor.MAX_RESPONDER_RESOURCES));
    }

    /** On iWARP, a send that finds no buffer is fatal, and ports are shared with TCP. */
    public boolean isIwarp() {
        return fields[DeviceDescriptor.IWARP] != 0;
    }

    /**
     * On InfiniBand and RoCE, a peer's disconnect is only an event. A queue pair that fails there has a local cause.
     */
    public boolean flushesOnDisconnect() {
        return provider == Provider.EMBEDDED || isIwarp();
    }

    /**
     * Whether a READ must not be posted behind a SEND or WRITE in flight. If Soft-RoCE repeats that request, and the
     * second ACK arrives while a packet of the READ's response is missing, it reports the READ as a success with only a
     * part of its bytes, and fails the queue pair.
     */
    public boolean readsWaitForAcks() {
        return fields[DeviceDescriptor.VENDOR_ID] == SOFT_ROCE_VENDOR_ID;
    }

    public boolean pinsMemory() {
        return provider != Provider.EMBEDDED;
    }

    @Override
    public String name() {
        return name;
    }

    @Override
    public Provider provider() {
        return provider;
    }

    @Override
    public List<InetAddress> addresses() {
        return DeviceAddresses.of(this);
    }

    @Override
    public Limits limits() {
        return new Reported(
                maxDepths().initiator(),
                maxDepths().responder(),
                reported(DeviceDescriptor.MAX_QUEUE_PAIRS),
                fields[DeviceDescriptor.MAX_MESSAGE_BYTES]);
    }

    @Override
    public boolean supports(Feature feature) {
        return switch (feature) {
            case SHARED_RECEIVE_QUEUE -> fields[DeviceDescriptor.MAX_SRQ_ENTRIES] > 0;
            case XRC -> fields[DeviceDescriptor.XRC] != 0 && supports(Feature.SHARED_RECEIVE_QUEUE) && !isIwarp();
            case ATOMICS -> fields[DeviceDescriptor.ATOMICS] != 0;
            case MEMORY_WINDOWS -> fields[DeviceDescriptor.WINDOWS] != 0 && memoryWindowsWork();
            case DATAGRAMS -> DatagramSupport.works(this, false);
            case MULTICAST -> NativeDatagram.maxGroups(handle) > 0 && supports(Feature.DATAGRAMS);
            case SOURCE_QPN -> DatagramSupport.works(this, true);
        };
    }

    @Override
    public ProtectionDomain newProtectionDomain() {
        return userPds.apply(this);
    }

    /** Some drivers advertise memory windows that their provider cannot allocate. */
    private synchronized boolean memoryWindowsWork() {
        if (memoryWindowsWork == null) {
            long pd = Errors.check(NativeVerbs.createPd(handle), "allocate a protection domain on " + name);
            long memoryWindow = NativeVerbs.createMw(pd);
            if (memoryWindow >= 0) {
                NativeVerbs.destroyMw(memoryWindow);
            }
            NativeVerbs.destroyPd(pd);
            memoryWindowsWork = memoryWindow >= 0;
        }
        return memoryWindowsWork;
    }

    @Override
    public String toString() {
        return name;
    }
}
