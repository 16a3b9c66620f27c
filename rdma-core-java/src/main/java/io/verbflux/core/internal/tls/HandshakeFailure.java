package io.verbflux.core.internal.tls;

import io.verbflux.core.ConnectFailedException.Reason;
import io.verbflux.core.internal.protocol.PeerText;
import java.security.cert.CertPathBuilderException;
import java.security.cert.CertPathValidatorException;
import java.security.cert.CertificateException;
import java.security.cert.CertificateExpiredException;
import java.security.cert.CertificateNotYetValidException;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.stream.Stream;

/** What a failed handshake comes down to, in words that both ends may be told. */
public enum HandshakeFailure {
    EXPIRED("the %s's certificate has expired. Renew it, or correct the other end's clock"),
    NOT_YET_VALID("the %s's certificate is not valid yet. Compare the clocks of both ends"),
    UNKNOWN_ISSUER(
            "the %s's certificate is unknown: it is from no trusted issuer. Add its issuer to the other end's trust store"),
    WRONG_NAME("the %s's certificate is for another name. Use that as the host, or give it to Tls.serverName"),
    REJECTED("the %s's certificate is rejected by the other end's trust manager"),
    NO_CLIENT_CERTIFICATE("the server requires a client certificate, and got none from an issuer that it knows."
            + " Give the client's SSLContext such a key"),
    NO_SERVER_KEY("the server has no key and certificate that it can use. Give its SSLContext a key store"),
    OTHER("the TLS handshake failed");

    private static final int MAX_CAUSES = 16;

    private final String text;

    HandshakeFailure(String text) {
        this.text = text;
    }

    /** Engines have types for some causes. For the others they have only their texts. */
    public static HandshakeFailure of(Throwable failure) {
        List<Throwable> causes = causesOf(failure);
        String texts = describe(failure).toLowerCase(Locale.ROOT);
        if (hasAny(causes, CertificateExpiredException.class)) {
            return EXPIRED;
        } else if (hasAny(causes, CertificateNotYetValidException.class)) {
            return NOT_YET_VALID;
        } else if (hasAny(causes, CertPathBuilderException.class) || hasAny(causes, CertPathValidatorException.class)) {
            return UNKNOWN_ISSUER;
        } else if (hasAny(causes, CertificateException.class)) {
            return texts.contains("subject alternative") || texts.contains("no name matching") ? WRONG_NAME : REJECTED;
        } else if (Stream.of("empty client certificate", "peer_did_not_return_a_certificate", "peer not authenticated")
                .anyMatch(texts::contains)) {
            return NO_CLIENT_CERTIFICATE;
        }
        return texts.contains("no available authentication scheme") ? NO_SERVER_KEY : OTHER;
    }

    private static List<Throwable> causesOf(Throwable failure) {
        return Stream.iterate(failure, Objects::nonNull, Throwable::getCause)
                .limit(MAX_CAUSES)
                .toList();
    }

    private static boolean hasAny(List<Throwable> causes, Class<?> type) {
        return causes.stream().anyMatch(type::isInstance);
    }

    /** The engine's own words, escaped, since they may quote the peer's certificate. They are not for the peer. */
    public static String describe(Throwable failure) {
        List<Throwable> causes = causesOf(failure);
        Throwable root = causes.get(causes.size() - 1);
        String outer = String.valueOf(failure.getMessage());
        String inner =
                Objects.requireNonNullElse(root.getMessage(), root.getClass().getName());
        return PeerText.escape(outer.contains(inner) ? outer : outer + ": " + inner);
    }

    /** A sentence without its full stop. */
    public String text(boolean failedAtClient) {
        return text.replace("%s", failedAtClient ? "server" : "client");
    }

    /** For a client at which it has failed. */
    public Reason reason() {
        return this == OTHER ? Reason.INCOMPATIBLE : Reason.UNTRUSTED;
    }
}
