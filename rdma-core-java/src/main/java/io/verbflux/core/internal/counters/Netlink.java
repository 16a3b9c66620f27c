package io.verbflux.core.internal.counters;

import io.verbflux.core.internal.jni.NativeNetlink;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Reads the kernel's tables of RDMA resources. What it cannot read, as in a sandbox, is empty. Any thread may call. */
final class Netlink {
    private static final int HEADER_BYTES = 4;
    private static final int TYPE_MASK = 0x3FFF;
    private static final int MAX_DUMP_BYTES = 256 << 20;

    private record Attribute(int type, ByteBuffer value) {}

    private Netlink() {}

    /** The devices' indexes, by name. */
    static Map<String, Integer> devices() {
        Map<String, Integer> indexes = new HashMap<>();
        int index = -1;
        for (Attribute attribute : dump(NativeNetlink.CMD_GET, -1)) {
            if (attribute.type() == NativeNetlink.ATTR_DEV_INDEX) {
                index = attribute.value().getInt(0);
            } else if (attribute.type() == NativeNetlink.ATTR_DEV_NAME) {
                indexes.put(
                        StandardCharsets.UTF_8
                                .decode(attribute.value())
                                .toString()
                                .replace("\0", ""),
                        index);
            }
        }
        return indexes;
    }

    /** One device's resources of one kind, each as its attributes by type. */
    static List<Map<Integer, ByteBuffer>> rows(int command, int deviceIndex, int tableType) {
        List<Map<Integer, ByteBuffer>> rows = new ArrayList<>();
        for (Attribute table : dump(command, deviceIndex)) {
            for (Attribute entry : table.type() == tableType ? parse(table.value()) : List.<Attribute>of()) {
                Map<Integer, ByteBuffer> row = new HashMap<>();
                parse(entry.value()).forEach(field -> row.put(field.type(), field.value()));
                rows.add(row);
            }
        }
        return rows;
    }

    private static List<Attribute> dump(int command, int deviceIndex) {
        for (int bytes = 1 << 16; bytes <= MAX_DUMP_BYTES; bytes *= 4) {
            byte[] out = new byte[bytes];
            int length = NativeNetlink.dump(command, deviceIndex, out);
            if (length != -NativeNetlink.ENOBUFS) {
                return parse(ByteBuffer.wrap(out, 0, Math.max(0, length)).order(ByteOrder.nativeOrder()));
            }
        }
        return List.of();
    }

    private static List<Attribute> parse(ByteBuffer in) {
        List<Attribute> attributes = new ArrayList<>();
        for (int at = 0; at + HEADER_BYTES <= in.limit(); ) {
            int length = Short.toUnsignedInt(in.getShort(at));
            if (length < HEADER_BYTES || at + length > in.limit()) {
                break;
            }
            ByteBuffer value =
                    in.slice(at + HEADER_BYTES, length - HEADER_BYTES).order(ByteOrder.nativeOrder());
            attributes.add(new Attribute(in.getShort(at + 2) & TYPE_MASK, value));
            at += (length + 3) & ~3;
        }
        return attributes;
    }
}
