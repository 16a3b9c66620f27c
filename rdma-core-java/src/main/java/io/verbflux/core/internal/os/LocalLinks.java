package io.verbflux.core.internal.os;

import java.net.InetAddress;
import java.net.InterfaceAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.util.List;
import java.util.Optional;

/**
 * Tells whether this host's own link is down, which to a device looks like a peer that has gone. A result is a clause
 * for an error's message, and is empty if the link is up or the kernel cannot be asked. Any thread may call.
 */
public final class LocalLinks {
    private LocalLinks() {}

    /** False too if the kernel cannot be asked. */
    public static boolean isOfThisHost(InetAddress address) {
        try {
            return address.isLoopbackAddress()
                    || address.isAnyLocalAddress()
                    || NetworkInterface.getByInetAddress(address) != null;
        } catch (SocketException e) {
            return false;
        }
    }

    /** For an address that this host has had. */
    public static Optional<String> faultAt(InetAddress local) {
        if (local.isLoopbackAddress() || local.isAnyLocalAddress()) {
            return Optional.empty();
        }
        try {
            NetworkInterface link = NetworkInterface.getByInetAddress(local);
            if (link == null) {
                return Optional.of("this host no longer has the address " + local.getHostAddress()
                        + ": its link is down, or it was removed. Check `ip address`");
            }
            return link.isUp() ? Optional.empty() : Optional.of(down(link));
        } catch (SocketException e) {
            return Optional.empty();
        }
    }

    /** For a target that has no route: a link that is down loses its routes. */
    public static Optional<String> faultToward(InetAddress target) {
        try {
            List<NetworkInterface> links = NetworkInterface.networkInterfaces()
                    .filter(link -> link.getInterfaceAddresses().stream().anyMatch(own -> covers(own, target)))
                    .toList();
            for (NetworkInterface link : links) {
                if (link.isUp()) {
                    return Optional.empty();
                }
            }
            return links.stream().findFirst().map(LocalLinks::down);
        } catch (SocketException e) {
            return Optional.empty();
        }
    }

    private static boolean covers(InterfaceAddress subnet, InetAddress target) {
        byte[] own = subnet.getAddress().getAddress();
        byte[] other = target.getAddress();
        boolean same = own.length == other.length;
        for (int bit = 0; same && bit < subnet.getNetworkPrefixLength(); bit++) {
            same = ((own[bit / 8] ^ other[bit / 8]) & (0x80 >> (bit % 8))) == 0;
        }
        return same;
    }

    private static String down(NetworkInterface link) {
        return "this host's link " + link.getName() + " is down. Check `ip link show " + link.getName()
                + "`, the cable and the switch";
    }
}
