package io.verbflux.core.internal.counters;

import static io.verbflux.core.internal.jni.NativeNetlink.ATTR_RES_CM_ID;
import static io.verbflux.core.internal.jni.NativeNetlink.ATTR_RES_CM_IDN;
import static io.verbflux.core.internal.jni.NativeNetlink.ATTR_RES_CQ;
import static io.verbflux.core.internal.jni.NativeNetlink.ATTR_RES_CQN;
import static io.verbflux.core.internal.jni.NativeNetlink.ATTR_RES_DST_ADDR;
import static io.verbflux.core.internal.jni.NativeNetlink.ATTR_RES_MR;
import static io.verbflux.core.internal.jni.NativeNetlink.ATTR_RES_MRN;
import static io.verbflux.core.internal.jni.NativeNetlink.ATTR_RES_PD;
import static io.verbflux.core.internal.jni.NativeNetlink.ATTR_RES_PDN;
import static io.verbflux.core.internal.jni.NativeNetlink.ATTR_RES_PID;
import static io.verbflux.core.internal.jni.NativeNetlink.ATTR_RES_SRC_ADDR;
import static io.verbflux.core.internal.jni.NativeNetlink.ATTR_RES_SRQ;
import static io.verbflux.core.internal.jni.NativeNetlink.ATTR_RES_SRQN;
import static io.verbflux.core.internal.jni.NativeNetlink.CMD_RES_CM_ID_GET;
import static io.verbflux.core.internal.jni.NativeNetlink.CMD_RES_CQ_GET;
import static io.verbflux.core.internal.jni.NativeNetlink.CMD_RES_MR_GET;
import static io.verbflux.core.internal.jni.NativeNetlink.CMD_RES_PD_GET;
import static io.verbflux.core.internal.jni.NativeNetlink.CMD_RES_SRQ_GET;

import io.verbflux.core.Resource.Kind;
import io.verbflux.core.internal.counters.Resources.Entry;
import io.verbflux.core.internal.jni.SocketAddressDescriptor;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Finds the ids by which the kernel lists a runtime's resources. Verbs does not tell them, so they are joined on what
 * both sides know. One look-up fills in all resources of a kind. Any thread may call.
 */
final class KernelIds {
    private static final int TRIES = 8;

    private record Table(int command, int type, int idType) {}

    private static final Map<Kind, Table> NUMBERED = Map.of(
            Kind.PROTECTION_DOMAIN, new Table(CMD_RES_PD_GET, ATTR_RES_PD, ATTR_RES_PDN),
            Kind.COMPLETION_QUEUE, new Table(CMD_RES_CQ_GET, ATTR_RES_CQ, ATTR_RES_CQN),
            Kind.REGISTRATION, new Table(CMD_RES_MR_GET, ATTR_RES_MR, ATTR_RES_MRN),
            Kind.SHARED_RECEIVE_QUEUE, new Table(CMD_RES_SRQ_GET, ATTR_RES_SRQ, ATTR_RES_SRQN));

    /** An id's two ends. A listener has no remote one. */
    record Ends(InetSocketAddress local, @Nullable InetSocketAddress remote) {}

    private KernelIds() {}

    static void lookUp(Resources resources, Entry wanted) {
        Table table = NUMBERED.get(wanted.kind());
        String qpNumber = wanted.attributes().get("qp_num");
        if (wanted.kind() == Kind.CM_ID) {
            joinOnAddresses(resources, wanted);
        } else if (wanted.kind() == Kind.QUEUE_PAIR && qpNumber != null) {
            wanted.setKernelId(Long.parseLong(qpNumber));
        } else if (table != null) {
            joinOnOrder(resources, wanted, table);
        }
    }

    /**
     * The kernel numbers each kind on each device in the order of creation, and names the creating thread. One thread
     * creates and destroys all of a runtime's objects, so while no record changes, equally long lists match one to one.
     */
    private static void joinOnOrder(Resources resources, Entry wanted, Table table) {
        Integer device = Netlink.devices().get(wanted.kernelDevice());
        for (int tries = 0; device != null && tries < TRIES; tries++) {
            long version = resources.version();
            List<Entry> ours = resources.entries(wanted.kind()).stream()
                    .filter(entry -> wanted.kernelDevice().equals(entry.kernelDevice()))
                    .toList();
            List<Long> theirs = Netlink.rows(table.command(), device, table.type()).stream()
                    .filter(row -> number(row, ATTR_RES_PID) == wanted.creator())
                    .map(row -> number(row, table.idType()))
                    .sorted()
                    .toList();
            int foreign = theirs.size() - ours.size();
            // librdmacm allocates a protection domain of its own, in the first thread that binds an id to the device.
            boolean mayHaveOne = wanted.kind() == Kind.PROTECTION_DOMAIN && tries == TRIES - 1;
            if (version == resources.version() && (foreign == 0 || (foreign == 1 && mayHaveOne))) {
                for (int i = 0; i < ours.size(); i++) {
                    ours.get(i).setKernelId(theirs.get(foreign + i));
                }
                return;
            }
        }
    }

    /** A listener on the wildcard address has an id on each device. It gets that of the first by name. */
    private static void joinOnAddresses(Resources resources, Entry wanted) {
        Map<Ends, Long> ids = new HashMap<>();
        for (int device : new TreeMap<>(Netlink.devices()).values()) {
            for (Map<Integer, ByteBuffer> row : Netlink.rows(CMD_RES_CM_ID_GET, device, ATTR_RES_CM_ID)) {
                InetSocketAddress local = address(row.get(ATTR_RES_SRC_ADDR));
                if (local != null && number(row, ATTR_RES_PID) == wanted.creator()) {
                    ids.putIfAbsent(new Ends(local, address(row.get(ATTR_RES_DST_ADDR))), number(row, ATTR_RES_CM_IDN));
                }
            }
        }
        for (Entry entry : resources.entries(Kind.CM_ID)) {
            entry.setKernelId(ids.getOrDefault(entry.ends(), -1L));
        }
    }

    private static long number(Map<Integer, ByteBuffer> row, int type) {
        ByteBuffer value = row.get(type);
        return value == null ? -1 : Integer.toUnsignedLong(value.getInt(0));
    }

    private static @Nullable InetSocketAddress address(@Nullable ByteBuffer value) {
        if (value == null) {
            return null;
        }
        byte[] bytes = new byte[SocketAddressDescriptor.BYTES];
        value.get(0, bytes);
        InetSocketAddress address = SocketAddressDescriptor.decode(bytes);
        return address.getPort() == 0 ? null : address;
    }
}
