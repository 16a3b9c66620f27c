package io.verbflux.core.internal.connection;

import io.verbflux.core.ProtectionDomain;
import io.verbflux.core.Provider;
import io.verbflux.core.RawOptions;
import io.verbflux.core.internal.connection.raw.RawSettings;
import io.verbflux.core.internal.runtime.RuntimeSettings;
import io.verbflux.core.internal.verbs.Devices;
import io.verbflux.core.internal.verbs.cm.UserPd;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The settings that servers and clients both have. Each {@code with} checks its argument. */
public record Options(
        String host,
        int port,
        int initiatorDepth,
        int maxMessageBytes,
        Duration peerTimeout,
        int trafficClass,
        @Nullable UserPd pd,
        @Nullable RawSettings raw,
        int transportStreams) {
    public static final Options DEFAULT =
            new Options(RuntimeSettings.DEFAULT_HOST, 0, 16, 16 << 20, Duration.ofSeconds(10), -1, null, null, 0);

    public static final Duration DEFAULT_GRACE = Duration.ofSeconds(5);

    private static final int MAX_MESSAGE_BYTES = Integer.MAX_VALUE - 8;
    private static final Duration LONGEST_TIMEOUT = Duration.ofDays(36_500);

    public Options withHost(String value) {
        return new Options(
                RuntimeSettings.checkHost(value),
                port,
                initiatorDepth,
                maxMessageBytes,
                peerTimeout,
                trafficClass,
                pd,
                raw,
                transportStreams);
    }

    public Options withPort(int value, int min) {
        RuntimeSettings.checkPort(value, min);
        return new Options(
                host, value, initiatorDepth, maxMessageBytes, peerTimeout, trafficClass, pd, raw, transportStreams);
    }

    public Options withInitiatorDepth(int value) {
        RuntimeSettings.checkRange("initiatorDepth", value, 0, Integer.MAX_VALUE);
        return new Options(host, port, value, maxMessageBytes, peerTimeout, trafficClass, pd, raw, transportStreams);
    }

    public Options withMaxMessageBytes(int value) {
        RuntimeSettings.checkRange("maxMessageBytes", value, 1, Integer.MAX_VALUE);
        return new Options(
                host,
                port,
                initiatorDepth,
                Math.min(value, MAX_MESSAGE_BYTES),
                peerTimeout,
                trafficClass,
                pd,
                raw,
                transportStreams);
    }

    public Options withPeerTimeout(Duration value) {
        return new Options(
                host,
                port,
                initiatorDepth,
                maxMessageBytes,
                checkTimeout("peerTimeout", value),
                trafficClass,
                pd,
                raw,
                transportStreams);
    }

    public Options withTrafficClass(int value) {
        RuntimeSettings.checkRange("trafficClass", value, 0, 255);
        return new Options(host, port, initiatorDepth, maxMessageBytes, peerTimeout, value, pd, raw, transportStreams);
    }

    public Options withProtectionDomain(ProtectionDomain value) {
        UserPd own = UserPd.of(Objects.requireNonNull(value, "protectionDomain"));
        return new Options(
                host, port, initiatorDepth, maxMessageBytes, peerTimeout, trafficClass, own, raw, transportStreams);
    }

    public Options withRaw(RawOptions value) {
        return new Options(
                host,
                port,
                initiatorDepth,
                maxMessageBytes,
                peerTimeout,
                trafficClass,
                pd,
                RawSettings.of(value),
                transportStreams);
    }

    /** How many streams to ask for in each direction, besides stream 0. No public builder sets it. */
    public Options withTransportStreams(int value) {
        return new Options(host, port, initiatorDepth, maxMessageBytes, peerTimeout, trafficClass, pd, raw, value);
    }

    /** The providers to use. A protection domain of the user's own leaves only that of its device. */
    List<Provider> providers(Devices devices) {
        return pd == null ? devices.providers() : List.of(pd.device().provider());
    }

    /** Whether a failure of verbs leaves the embedded device to try. */
    boolean mayFallBack(Devices devices) {
        return pd == null && devices.chosen() == Provider.AUTO;
    }

    /** Anything longer than a century is as good as one, and that still fits in nanoseconds. */
    public static Duration checkTimeout(String name, Duration value) {
        if (Objects.requireNonNull(value, name).isNegative() || value.isZero()) {
            throw new IllegalArgumentException(name + " is " + value + ", but must be above zero");
        }
        return value.compareTo(LONGEST_TIMEOUT) > 0 ? LONGEST_TIMEOUT : value;
    }

    public static Duration checkGrace(Duration value) {
        if (Objects.requireNonNull(value, "grace").isNegative()) {
            throw new IllegalArgumentException("grace is " + value + ", but must be zero or more");
        }
        return value.isZero() ? value : checkTimeout("grace", value);
    }

    static String text(Duration duration) {
        long ms = duration.toMillis();
        return ms % 1000 == 0 && ms > 0 ? ms / 1000 + " s" : ms + " ms";
    }
}
