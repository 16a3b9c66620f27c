package io.verbflux.core.internal.connection;

import io.verbflux.core.Transport;
import java.net.InetSocketAddress;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** All the settings of a client. */
public record ClientOptions(
        Options common, Transport transport, @Nullable InetSocketAddress localAddress, Duration connectTimeout) {
    public static final ClientOptions DEFAULT =
            new ClientOptions(Options.DEFAULT, Transport.RC, null, Duration.ofSeconds(10));

    public ClientOptions {
        if (common.raw() != null) {
            common.raw().checkForClient();
            if (transport != Transport.RC) {
                throw new IllegalArgumentException(
                        "a raw client cannot use Transport." + transport + ". Use Transport.RC, or leave out raw.");
            }
        }
    }

    public ClientOptions withCommon(Options value) {
        return new ClientOptions(value, transport, localAddress, connectTimeout);
    }

    public ClientOptions withTransport(Transport value) {
        return new ClientOptions(common, value, localAddress, connectTimeout);
    }

    public ClientOptions withLocalAddress(InetSocketAddress value) {
        if (value.isUnresolved()) {
            throw new IllegalArgumentException(
                    "localAddress " + value + " is unresolved. Give an address of this host.");
        }
        return new ClientOptions(common, transport, value, connectTimeout);
    }

    public ClientOptions withConnectTimeout(Duration value) {
        return new ClientOptions(common, transport, localAddress, Options.checkTimeout("connectTimeout", value));
    }
}
