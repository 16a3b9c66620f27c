package io.verbflux.core.internal.connection.raw;

import io.verbflux.core.RawOptions;
import io.verbflux.core.internal.runtime.RuntimeSettings;
import java.util.Objects;

/** The one implementation of {@link RawOptions}. */
public final class RawSettings implements RawOptions {
    public static final RawSettings DEFAULT = new RawSettings(16, 4096, new byte[0]);

    private static final int MAX_BUFFERS = 1 << 14;
    private static final int MAX_BUFFER_BYTES = 1 << 28;
    private static final int MAX_TOTAL_BYTES = 1 << 30;

    /** What InfiniBand and RoCE leave to the application in a request, and in a reply. */
    private static final int MAX_REQUEST_DATA_BYTES = 56;

    private static final int MAX_REPLY_DATA_BYTES = 196;

    private final int buffers;
    private final int bufferBytes;
    private final byte[] data;

    private RawSettings(int buffers, int bufferBytes, byte[] data) {
        this.buffers = buffers;
        this.bufferBytes = bufferBytes;
        this.data = data;
    }

    public static RawSettings of(RawOptions options) {
        if (Objects.requireNonNull(options, "options") instanceof RawSettings settings) {
            return settings;
        }
        throw new IllegalArgumentException(
                options.getClass().getName() + " is not verbflux's own. Start from RawOptions.create().");
    }

    @Override
    public RawOptions receiveBuffers(int count, int bytes) {
        RuntimeSettings.checkRange("the count of receiveBuffers", count, 1, MAX_BUFFERS);
        RuntimeSettings.checkRange("the bytes of each of the receiveBuffers", bytes, 1, MAX_BUFFER_BYTES);
        RuntimeSettings.checkRange("the bytes of all receiveBuffers", (long) count * bytes, 1, MAX_TOTAL_BYTES);
        return new RawSettings(count, bytes, data);
    }

    @Override
    public RawOptions privateData(byte[] bytes) {
        checkData("privateData", Objects.requireNonNull(bytes, "bytes"), MAX_REPLY_DATA_BYTES);
        return new RawSettings(buffers, bufferBytes, bytes.clone());
    }

    /** Throws unless the private data fits in a client's request. */
    public void checkForClient() {
        checkData("a client's privateData", data, MAX_REQUEST_DATA_BYTES);
    }

    private static void checkData(String name, byte[] bytes, int limitBytes) {
        if (bytes.length > limitBytes) {
            throw new IllegalArgumentException(name + " has " + bytes.length + " bytes, over the limit of " + limitBytes
                    + ". Send the rest in a message.");
        }
    }

    public int buffers() {
        return buffers;
    }

    public int bufferBytes() {
        return bufferBytes;
    }

    public byte[] data() {
        return data.clone();
    }

    @Override
    public String toString() {
        return "raw, with " + buffers + " receive buffers of " + bufferBytes + " bytes, and " + data.length
                + " bytes of private data";
    }
}
