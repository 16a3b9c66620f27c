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
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A device of either provider, as one runtime found it. Any thread may call. */
public final class VerbsDevice implements Device {
    private record Reported(int maxInitiatorDepth, int maxResponderResources, int maxQueuePairs, long maxTransferBytes)
            implements Limits {}

    /** For a device that reports no limit, as mana does. No request of verbflux's is longer. */
    private static final long UNREPORTED_TRANSFER_BYTES = 1 << 20;

    private final long handle;
    private final Provider provider;
    private final String name;
    private final Function<VerbsDevice, ProtectionDomain> userPds;
    private final long[] fields = new long[DeviceDescriptor.FIELDS];
    private final Set<Quirk> quirks;
    private @Nullable Boolean memoryWindowsWork;
    private @Nullable Boolean resizingWorks;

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
        quirks = Quirk.of(reported(DeviceDescriptor.VENDOR_ID), isIwarp());
    }

    public long handle() {
        return handle;
    }

    /** One of the fields that {@link DeviceDescriptor} lists. */
    public int reported(int field) {
        return (int) Math.min(Integer.MAX_VALUE, fields[field]);
    }

    /** Powers of two, so that any depth within them can be {@linkplain Depths#roundedUp rounded up}. */
    public Depths maxDepths() {
        return new Depths(
                        reported(DeviceDescriptor.MAX_INITIATOR_DEPTH),
                        reported(DeviceDescriptor.MAX_RESPONDER_RESOURCES))
                .roundedDown();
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

    /** Whether RC connections share a receive queue. Without retries, one peer that overdrew it would end the others' connections. */
    public boolean sharesReceiveQueues() {
        return supports(Feature.SHARED_RECEIVE_QUEUE) && !isIwarp();
    }

    public boolean has(Quirk quirk) {
        return quirks.contains(quirk);
    }

    /** Whether each READ's target gets a memory window. */
    public boolean readsThroughMemoryWindow() {
        return has(Quirk.READ_TARGETS_NEED_REMOTE_WRITE) && supports(Feature.MEMORY_WINDOWS);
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
        long transferBytes = fields[DeviceDescriptor.MAX_MESSAGE_BYTES];
        return new Reported(
                maxDepths().initiator(),
                maxDepths().responder(),
                reported(DeviceDescriptor.MAX_QUEUE_PAIRS),
                transferBytes > 0 ? transferBytes : UNREPORTED_TRANSFER_BYTES);
    }

    @Override
    public boolean supports(Feature feature) {
        return switch (feature) {
            case SHARED_RECEIVE_QUEUE ->
                fields[DeviceDescriptor.MAX_SRQ_ENTRIES] > 0 && !has(Quirk.LOSES_SHARED_BUFFERS);
            case XRC -> fields[DeviceDescriptor.XRC] != 0 && sharesReceiveQueues();
            case ATOMICS -> fields[DeviceDescriptor.ATOMICS] != 0;
            case MEMORY_WINDOWS -> memoryWindowsWork();
            case DATAGRAMS -> DatagramSupport.works(this, false);
            case MULTICAST -> NativeDatagram.maxGroups(handle) > 0 && supports(Feature.DATAGRAMS);
            case SOURCE_QPN -> DatagramSupport.works(this, true);
        };
    }

    @Override
    public ProtectionDomain newProtectionDomain() {
        return userPds.apply(this);
    }

    /** Broadcom advertises memory windows that it cannot allocate, and Intel has them without saying so. */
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

    /** Whether a completion queue can grow. No capability says so. */
    public synchronized boolean resizesCompletionQueues() {
        if (resizingWorks == null) {
            long cq = Errors.check(NativeVerbs.createCq(handle, 1, 0), "create a completion queue on " + name);
            resizingWorks = !has(Quirk.RESIZES_LATE) && NativeVerbs.resizeCq(cq, 64) == 0;
            NativeVerbs.destroyCq(cq);
        }
        return resizingWorks;
    }

    @Override
    public String toString() {
        return name;
    }
}
