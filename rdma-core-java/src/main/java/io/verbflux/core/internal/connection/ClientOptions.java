package io.verbflux.core.internal.connection;

import io.verbflux.core.Transport;
import java.net.InetSocketAddress;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** All the settings of a client. */
public record ClientOptions(
        Options common,
        Transport transport,
        @Nullable InetSocketAddress localAddress,
        Duration connectTimeout,
        boolean allowsPlaintextToken) {
    public static final ClientOptions DEFAULT =
            new ClientOptions(Options.DEFAULT, Transport.RC, null, Duration.ofSeconds(10), false);

    public ClientOptions {
        if (common.tls() != null && transport != Transport.RC) {
            throw new IllegalArgumentException("TLS does not work on Transport." + transport
                    + ", whose frames arrive in no one order. Use Transport.RC, or leave out secure.");
        }
        if (common.raw() != null) {
            common.raw().checkForClient();
            if (transport != Transport.RC) {
                throw new IllegalArgumentException(
                        "a raw client cannot use Transport." + transport + ". Use Transport.RC, or leave out raw.");
            }
        }
    }

    public ClientOptions withCommon(Options value) {
        return new ClientOptions(value, transport, localAddress, connectTimeout, allowsPlaintextToken);
    }

    public ClientOptions withTransport(Transport value) {
        return new ClientOptions(common, value, localAddress, connectTimeout, allowsPlaintextToken);
    }

    public ClientOptions withLocalAddress(InetSocketAddress value) {
        if (value.isUnresolved()) {
            throw new IllegalArgumentException(
                    "localAddress " + value + " is unresolved. Give an address of this host.");
        }
        return new ClientOptions(common, transport, value, connectTimeout, allowsPlaintextToken);
    }

    public ClientOptions withConnectTimeout(Duration value) {
        return new ClientOptions(
                common, transport, localAddress, Options.checkTimeout("connectTimeout", value), allowsPlaintextToken);
    }

    public ClientOptions allowPlaintextToken() {
        return new ClientOptions(common, transport, localAddress, connectTimeout, true);
    }
}
