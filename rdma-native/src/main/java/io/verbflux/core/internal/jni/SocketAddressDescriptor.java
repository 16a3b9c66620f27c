package io.verbflux.core.internal.jni;

import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;

/**
 * Linux's {@code sockaddr_in} and {@code sockaddr_in6}. The family and scope are in native byte order.
 *
 * <pre>
 *   0 | family | port | IPv4 address |
 *   8 | IPv6 address, 16 bytes       |
 *  24 | IPv6 scope    |
 * </pre>
 */
public final class SocketAddressDescriptor {
    public static final int BYTES = 28;

    private static final int PORT_OFFSET = 2;
    private static final int IPV4_OFFSET = 4;
    private static final int IPV6_OFFSET = 8;
    private static final int SCOPE_OFFSET = 24;
    private static final short FAMILY_IPV4 = 2;
    private static final short FAMILY_IPV6 = 10;

    private SocketAddressDescriptor() {}

    public static byte[] encode(InetSocketAddress address) {
        byte[] bytes = new byte[BYTES];
        ByteBuffer out = ByteBuffer.wrap(bytes).putShort(PORT_OFFSET, (short) address.getPort());
        out.order(ByteOrder.nativeOrder());
        if (address.getAddress() instanceof Inet6Address ipv6) {
            out.putShort(0, FAMILY_IPV6).put(IPV6_OFFSET, ipv6.getAddress()).putInt(SCOPE_OFFSET, ipv6.getScopeId());
        } else {
            out.putShort(0, FAMILY_IPV4).put(IPV4_OFFSET, address.getAddress().getAddress());
        }
        return bytes;
    }

    public static InetSocketAddress decode(byte[] bytes) {
        ByteBuffer in = ByteBuffer.wrap(bytes);
        int port = Short.toUnsignedInt(in.getShort(PORT_OFFSET));
        in.order(ByteOrder.nativeOrder());
        boolean ipv6 = in.getShort(0) == FAMILY_IPV6;
        int scope = ipv6 ? in.getInt(SCOPE_OFFSET) : 0;
        byte[] ip = ipv6
                ? Arrays.copyOfRange(bytes, IPV6_OFFSET, SCOPE_OFFSET)
                : Arrays.copyOfRange(bytes, IPV4_OFFSET, IPV6_OFFSET);
        try {
            return new InetSocketAddress(
                    scope == 0 ? InetAddress.getByAddress(ip) : Inet6Address.getByAddress(null, ip, scope), port);
        } catch (UnknownHostException e) {
            throw new IllegalStateException("an address of " + ip.length + " bytes", e);
        }
    }
}
