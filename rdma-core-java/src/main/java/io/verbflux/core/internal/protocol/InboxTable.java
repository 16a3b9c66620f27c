package io.verbflux.core.internal.protocol;

import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * A server's inboxes, in the order of their streams. On the wire, for each:
 *
 * <pre>
 *   | XRC queue number (int32) | name length (uint8) | name in UTF-8 |
 * </pre>
 */
public record InboxTable(List<Entry> entries) {
    public static final int MAX_NAME_BYTES = 255;
    static final int MAX_BYTES = FrameDescriptor.MAX_INBOXES * (Integer.BYTES + 1 + MAX_NAME_BYTES);

    public record Entry(String name, int queueNumber) {}

    public byte[] encode() {
        ByteBuffer out = ByteBuffer.allocate(entries.size() * (Integer.BYTES + 1 + MAX_NAME_BYTES));
        out.order(ByteOrder.LITTLE_ENDIAN);
        for (Entry entry : entries) {
            byte[] name = entry.name().getBytes(StandardCharsets.UTF_8);
            out.putInt(entry.queueNumber()).put((byte) name.length).put(name);
        }
        return Arrays.copyOf(out.array(), out.position());
    }

    public static InboxTable decode(byte[] bytes, int inboxes) {
        ByteBuffer in = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
        List<Entry> entries = new ArrayList<>();
        try {
            while (entries.size() < inboxes) {
                int queueNumber = in.getInt();
                byte[] name = new byte[Byte.toUnsignedInt(in.get())];
                in.get(name);
                entries.add(new Entry(new String(name, StandardCharsets.UTF_8), queueNumber));
            }
        } catch (BufferUnderflowException e) {
            throw new ProtocolViolation("a list of " + entries.size() + " inboxes after announcing " + inboxes);
        }
        return new InboxTable(List.copyOf(entries));
    }

    /** The inbox's stream, or 0 if there is none of that name. */
    public int streamOf(String name) {
        for (int i = 0; i < entries.size(); i++) {
            if (entries.get(i).name().equals(name)) {
                return i + 1;
            }
        }
        return 0;
    }
}
