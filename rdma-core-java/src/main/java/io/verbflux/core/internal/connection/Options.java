package io.verbflux.core.internal.connection;

import io.verbflux.core.internal.runtime.RuntimeSettings;
import java.time.Duration;
import java.util.Objects;

/** The settings that servers and clients both have. Each {@code with} checks its argument. */
public record Options(String host, int port, int initiatorDepth, int maxMessageBytes, Duration peerTimeout) {
    public static final Options DEFAULT = new Options("localhost", 0, 16, 16 << 20, Duration.ofSeconds(10));

    private static final int MAX_MESSAGE_BYTES = Integer.MAX_VALUE - 8;
    private static final Duration LONGEST_TIMEOUT = Duration.ofDays(36_500);

    public Options withHost(String value) {
        if (Objects.requireNonNull(value, "host").isBlank()) {
            throw new IllegalArgumentException("host is empty. Give a name or an address, such as localhost or ::1.");
        }
        return new Options(value.strip(), port, initiatorDepth, maxMessageBytes, peerTimeout);
    }

    public Options withPort(int value, int min) {
        RuntimeSettings.checkRange("port", value, min, 65_535);
        return new Options(host, value, initiatorDepth, maxMessageBytes, peerTimeout);
    }

    public Options withInitiatorDepth(int value) {
        RuntimeSettings.checkRange("initiatorDepth", value, 0, Integer.MAX_VALUE);
        return new Options(host, port, value, maxMessageBytes, peerTimeout);
    }

    public Options withMaxMessageBytes(int value) {
        RuntimeSettings.checkRange("maxMessageBytes", value, 1, Integer.MAX_VALUE);
        return new Options(host, port, initiatorDepth, Math.min(value, MAX_MESSAGE_BYTES), peerTimeout);
    }

    public Options withPeerTimeout(Duration value) {
        return new Options(host, port, initiatorDepth, maxMessageBytes, checkTimeout("peerTimeout", value));
    }

    /** Anything longer than a century is as good as one, and that still fits in nanoseconds. */
    public static Duration checkTimeout(String name, Duration value) {
        if (Objects.requireNonNull(value, name).isNegative() || value.isZero()) {
            throw new IllegalArgumentException(name + " is " + value + ", but must be above zero");
        }
        return value.compareTo(LONGEST_TIMEOUT) > 0 ? LONGEST_TIMEOUT : value;
    }

    static String text(Duration duration) {
        long ms = duration.toMillis();
        return ms % 1000 == 0 && ms > 0 ? ms / 1000 + " s" : ms + " ms";
    }
}
