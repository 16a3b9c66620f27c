package io.verbflux.core.internal.verbs;

import io.verbflux.core.Provider;
import io.verbflux.core.RdmaException;
import io.verbflux.core.internal.jni.NativeCm;
import io.verbflux.core.internal.jni.SocketAddressDescriptor;
import io.verbflux.core.internal.os.Errors;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.util.List;

/** Finds a device's addresses by asking the connection manager where each address of this host leads. */
final class DeviceAddresses {
    private DeviceAddresses() {}

    static List<InetAddress> of(VerbsDevice device) {
        List<InetAddress> local;
        try {
            local = NetworkInterface.networkInterfaces()
                    .flatMap(NetworkInterface::inetAddresses)
                    .toList();
        } catch (SocketException e) {
            Errors.checkDescriptors("list this host's addresses");
            throw new RdmaException("cannot list this host's addresses: " + e.getMessage(), e);
        }
        if (device.provider() == Provider.EMBEDDED) {
            return local;
        }
        long channel = Errors.check(
                NativeCm.createChannel(Devices.nativeCode(device.provider())), "open the RDMA connection manager");
        try {
            return local.stream()
                    .filter(address -> !address.isLoopbackAddress() && deviceAt(channel, address) == device.handle())
                    .toList();
        } finally {
            NativeCm.destroyChannel(channel);
        }
    }

    private static long deviceAt(long channel, InetAddress address) {
        long id = Errors.check(NativeCm.createId(channel, NativeCm.PORT_SPACE_TCP), "create a connection manager id");
        int result = NativeCm.bind(id, SocketAddressDescriptor.encode(new InetSocketAddress(address, 0)));
        long device = result < 0 ? result : NativeCm.device(id);
        NativeCm.destroyId(id);
        return device;
    }
}
