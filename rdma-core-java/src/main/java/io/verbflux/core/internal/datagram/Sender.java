package io.verbflux.core.internal.datagram;

import static io.verbflux.core.internal.jni.SenderDescriptor.BYTES;
import static io.verbflux.core.internal.jni.SenderDescriptor.FLAGS_OFFSET;
import static io.verbflux.core.internal.jni.SenderDescriptor.FLAG_HAS_HEADER;
import static io.verbflux.core.internal.jni.SenderDescriptor.GIDS_OFFSET;
import static io.verbflux.core.internal.jni.SenderDescriptor.HEADER_BYTES;
import static io.verbflux.core.internal.jni.SenderDescriptor.IPV4_ADDRESSES_OFFSET;
import static io.verbflux.core.internal.jni.SenderDescriptor.IPV4_OFFSET;
import static io.verbflux.core.internal.jni.SenderDescriptor.LID_OFFSET;
import static io.verbflux.core.internal.jni.SenderDescriptor.QP_NUMBER_OFFSET;

import io.verbflux.core.internal.verbs.VerbsDevice;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** Where a datagram came from: all that a reply needs. It is immutable. */
public final class Sender {
    private static final VarHandle INT = MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.nativeOrder());

    /** Version 4, with no options. */
    private static final byte IPV4_FIRST_BYTE = 0x45;

    /** The bytes after the service level and the path bits. */
    private static final int PADDING_BYTES = 2;

    private final VerbsDevice device;
    private final byte[] descriptor;

    Sender(VerbsDevice device, byte[] descriptor) {
        this.device = device;
        this.descriptor = descriptor;
    }

    public int qpNumber() {
        return (int) INT.get(descriptor, QP_NUMBER_OFFSET);
    }

    VerbsDevice device() {
        return device;
    }

    byte[] descriptor() {
        return descriptor;
    }

    /** Equal for senders that one address handle reaches: the addresses, without what changes from packet to packet. */
    Object pathKey() {
        boolean hasHeader = ((int) INT.get(descriptor, FLAGS_OFFSET) & FLAG_HAS_HEADER) != 0;
        boolean ipv4 = descriptor[0] >> 4 != 6 && descriptor[IPV4_OFFSET] == IPV4_FIRST_BYTE;
        int from = !hasHeader ? HEADER_BYTES : ipv4 ? IPV4_ADDRESSES_OFFSET : GIDS_OFFSET;
        return ByteBuffer.allocate(BYTES)
                .put(descriptor, from, HEADER_BYTES - from)
                .put(descriptor, LID_OFFSET, BYTES - PADDING_BYTES - LID_OFFSET)
                .flip();
    }
}
