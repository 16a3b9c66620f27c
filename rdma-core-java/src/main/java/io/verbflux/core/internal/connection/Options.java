package io.verbflux.core.internal.connection;

import io.verbflux.core.ProtectionDomain;
import io.verbflux.core.Provider;
import io.verbflux.core.RawOptions;
import io.verbflux.core.Tls;
import io.verbflux.core.internal.connection.raw.RawSettings;
import io.verbflux.core.internal.runtime.RuntimeSettings;
import io.verbflux.core.internal.verbs.Devices;
import io.verbflux.core.internal.verbs.cm.UserPd;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The settings that servers and clients both have. Each {@code with} checks its argument.
 *
 * @param peerName the name of which a client's {@code host} is one address, or that host
 */
public record Options(
        String host,
        String peerName,
        int port,
        int initiatorDepth,
        int maxMessageBytes,
        Duration peerTimeout,
        int trafficClass,
        @Nullable UserPd pd,
        @Nullable RawSettings raw,
        @Nullable Tls tls,
        int transportStreams) {
    public static final Options DEFAULT = new Copy().toOptions();

    public static final Duration DEFAULT_GRACE = Duration.ofSeconds(5);

    private static final int MAX_MESSAGE_BYTES = Integer.MAX_VALUE - 8;
    private static final Duration LONGEST_TIMEOUT = Duration.ofDays(36_500);

    /** What a {@code with} changes. It starts with the defaults. */
    private static final class Copy {
        String host = RuntimeSettings.DEFAULT_HOST;
        String peerName = host;
        int port;
        int initiatorDepth = 16;
        int maxMessageBytes = 16 << 20;
        Duration peerTimeout = Duration.ofSeconds(10);
        int trafficClass = -1;

        @Nullable
        UserPd pd;

        @Nullable
        RawSettings raw;

        @Nullable
        Tls tls;

        int transportStreams;

        Options toOptions() {
            return new Options(
                    host,
                    peerName,
                    port,
                    initiatorDepth,
                    maxMessageBytes,
                    peerTimeout,
                    trafficClass,
                    pd,
                    raw,
                    tls,
                    transportStreams);
        }
    }

    public Options {
        if (raw != null && tls != null) {
            throw new IllegalArgumentException(
                    "a raw connection cannot use TLS, as it has no frames to seal. Leave out raw, or secure.");
        }
    }

    private Options with(Consumer<Copy> change) {
        Copy copy = new Copy();
        copy.host = host;
        copy.peerName = peerName;
        copy.port = port;
        copy.initiatorDepth = initiatorDepth;
        copy.maxMessageBytes = maxMessageBytes;
        copy.peerTimeout = peerTimeout;
        copy.trafficClass = trafficClass;
        copy.pd = pd;
        copy.raw = raw;
        copy.tls = tls;
        copy.transportStreams = transportStreams;
        change.accept(copy);
        return copy.toOptions();
    }

    public Options withHost(String value) {
        String checked = RuntimeSettings.checkHost(value);
        return with(copy -> copy.host = copy.peerName = checked);
    }

    /** For one of a pool's servers. */
    public Options withServer(InetSocketAddress server) {
        Options named = withHost(server.getHostString()).withPort(server.getPort(), 1);
        return server.isUnresolved()
                ? named
                : named.with(copy -> copy.host = server.getAddress().getHostAddress());
    }

    public Options withPort(int value, int min) {
        RuntimeSettings.checkPort(value, min);
        return with(copy -> copy.port = value);
    }

    public Options withInitiatorDepth(int value) {
        RuntimeSettings.checkRange("initiatorDepth", value, 0, Integer.MAX_VALUE);
        return with(copy -> copy.initiatorDepth = value);
    }

    public Options withMaxMessageBytes(int value) {
        RuntimeSettings.checkRange("maxMessageBytes", value, 1, Integer.MAX_VALUE);
        return with(copy -> copy.maxMessageBytes = Math.min(value, MAX_MESSAGE_BYTES));
    }

    public Options withPeerTimeout(Duration value) {
        return with(copy -> copy.peerTimeout = checkTimeout("peerTimeout", value));
    }

    public Options withTrafficClass(int value) {
        RuntimeSettings.checkRange("trafficClass", value, 0, 255);
        return with(copy -> copy.trafficClass = value);
    }

    public Options withProtectionDomain(ProtectionDomain value) {
        return with(copy -> copy.pd = UserPd.of(Objects.requireNonNull(value, "protectionDomain")));
    }

    public Options withRaw(RawOptions value) {
        return with(copy -> copy.raw = RawSettings.of(value));
    }

    public Options withTls(Tls value) {
        return with(copy -> copy.tls = Objects.requireNonNull(value, "tls"));
    }

    /** How many streams to ask for in each direction, besides stream 0. No public builder sets it. */
    public Options withTransportStreams(int value) {
        return with(copy -> copy.transportStreams = value);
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
