package io.verbflux.core.internal.counters;

import static io.verbflux.core.internal.counters.CountersDescriptor.CONNECTION_TEXTS_OFFSET;
import static io.verbflux.core.internal.counters.CountersDescriptor.ID_OFFSET;
import static io.verbflux.core.internal.counters.CountersDescriptor.MAX_TEXT_BYTES;
import static io.verbflux.core.internal.counters.CountersDescriptor.PARENT_OFFSET;
import static io.verbflux.core.internal.counters.CountersDescriptor.RECORD_BYTES;
import static io.verbflux.core.internal.counters.CountersDescriptor.RESOURCE_TEXTS_OFFSET;
import static io.verbflux.core.internal.counters.CountersDescriptor.SAMPLED_OFFSET;
import static io.verbflux.core.internal.counters.CountersDescriptor.SLOTS_OFFSET;
import static io.verbflux.core.internal.counters.CountersDescriptor.TYPE_CONNECTION;
import static io.verbflux.core.internal.counters.CountersDescriptor.TYPE_OFFSET;
import static io.verbflux.core.internal.counters.CountersDescriptor.TYPE_RESOURCE;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.verbflux.core.Resource;
import java.util.Arrays;
import java.util.Locale;
import java.util.Map;
import org.agrona.concurrent.UnsafeBuffer;

/** One record of the counters file, on the heap. Its owner guards it. */
final class RecordImage {
    private final UnsafeBuffer bytes = new UnsafeBuffer(new byte[RECORD_BYTES]);

    static RecordImage ofConnection(long id, Map<String, String> attributes) {
        RecordImage image = new RecordImage();
        image.bytes.putLong(TYPE_OFFSET, TYPE_CONNECTION);
        image.bytes.putLong(ID_OFFSET, id);
        image.putAttributes(CONNECTION_TEXTS_OFFSET, attributes);
        return image;
    }

    static RecordImage ofResource(Resource resource) {
        RecordImage image = new RecordImage();
        image.bytes.putLong(TYPE_OFFSET, TYPE_RESOURCE);
        image.bytes.putLong(ID_OFFSET, resource.id());
        image.bytes.putLong(PARENT_OFFSET, resource.parentId().orElse(0));
        int at = image.putText(
                RESOURCE_TEXTS_OFFSET, encode(resource.kind().name().toLowerCase(Locale.ROOT)));
        image.putAttributes(image.putText(at, encode(resource.label())), resource.attributes());
        return image;
    }

    long wordAt(int offset) {
        return bytes.getLong(offset);
    }

    long slot(int slot) {
        return bytes.getLong(SLOTS_OFFSET + slot * Long.BYTES);
    }

    void setSlots(long[] slots, long sampledNs) {
        bytes.putLong(SAMPLED_OFFSET, sampledNs);
        for (int slot = 0; slot < Counter.SLOTS; slot++) {
            bytes.putLong(SLOTS_OFFSET + slot * Long.BYTES, slots[slot]);
        }
    }

    void copyFrom(RecordImage other) {
        bytes.putBytes(0, other.bytes, 0, RECORD_BYTES);
    }

    /** Leaves out those that do not fit. */
    private void putAttributes(int start, Map<String, String> attributes) {
        int at = start;
        for (Map.Entry<String, String> attribute : attributes.entrySet()) {
            byte[] key = encode(attribute.getKey());
            byte[] value = encode(attribute.getValue());
            if (at + 2 + key.length + value.length <= RECORD_BYTES) {
                at = putText(putText(at, key), value);
            }
        }
    }

    private int putText(int at, byte[] text) {
        bytes.putByte(at, (byte) text.length);
        bytes.putBytes(at + 1, text);
        return at + 1 + text.length;
    }

    /** Cuts a long text between two characters. */
    private static byte[] encode(String text) {
        byte[] whole = text.getBytes(UTF_8);
        int length = Math.min(whole.length, MAX_TEXT_BYTES);
        while (length < whole.length && (whole[length] & 0xC0) == 0x80) {
            length--;
        }
        return Arrays.copyOf(whole, length);
    }
}
