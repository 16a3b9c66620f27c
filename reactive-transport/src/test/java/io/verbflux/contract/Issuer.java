package io.verbflux.contract;

import io.verbflux.core.Tls;
import java.io.IOException;
import java.math.BigInteger;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.util.Date;
import java.util.List;
import javax.net.ssl.KeyManager;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManager;
import javax.net.ssl.TrustManagerFactory;
import org.bouncycastle.asn1.x500.X500Name;
import org.bouncycastle.asn1.x509.BasicConstraints;
import org.bouncycastle.asn1.x509.Extension;
import org.bouncycastle.asn1.x509.GeneralName;
import org.bouncycastle.asn1.x509.GeneralNames;
import org.bouncycastle.cert.jcajce.JcaX509CertificateConverter;
import org.bouncycastle.cert.jcajce.JcaX509v3CertificateBuilder;
import org.bouncycastle.operator.OperatorCreationException;
import org.bouncycastle.operator.jcajce.JcaContentSignerBuilder;
import org.bouncycastle.util.IPAddress;

/** A certificate authority that lives as long as the tests. */
public final class Issuer {
    private static final Duration DAY = Duration.ofDays(1);

    public static final Issuer USUAL = new Issuer("usual issuer");

    /** A key, and its certificate. */
    public record Identity(KeyPair keys, X509Certificate certificate) {
        public KeyManager[] keyManagers() {
            return attempt(() -> {
                KeyStore store = emptyStore();
                store.setKeyEntry("own", keys.getPrivate(), new char[0], new Certificate[] {certificate});
                KeyManagerFactory factory = KeyManagerFactory.getInstance("SunX509");
                factory.init(store, new char[0]);
                return factory.getKeyManagers();
            });
        }
    }

    private interface Work<T> {
        T run() throws GeneralSecurityException, IOException, OperatorCreationException;
    }

    private final X500Name name;
    private final KeyPair keys = newKeys();
    private final X509Certificate certificate;

    public Issuer(String commonName) {
        name = new X500Name("CN=" + commonName);
        certificate = sign(name, keys, Instant.now(), List.of());
    }

    /** For both ends of any connection of a {@link Testbed}, which trust one another. */
    public static Tls tls() {
        return Usual.TLS;
    }

    private static final class Usual {
        static final Tls TLS = Tls.of(USUAL.context(USUAL.issue(Testbed.host(), Testbed.host6(), "localhost")));
    }

    public X509Certificate certificate() {
        return certificate;
    }

    /** For those names and addresses. The first is also its common name. */
    public Identity issue(String... names) {
        return issueAround(Instant.now(), names);
    }

    /** The same, valid from a day before that time to a day after. */
    public Identity issueAround(Instant time, String... names) {
        KeyPair own = newKeys();
        return new Identity(own, sign(new X500Name("CN=" + names[0]), own, time, List.of(names)));
    }

    /** It trusts this issuer. Without an identity, it has no key. */
    public SSLContext context(Identity own) {
        return context(own, trustIn(certificate));
    }

    public static SSLContext context(Identity own, TrustManager... trust) {
        return attempt(() -> {
            SSLContext context = SSLContext.getInstance("TLS");
            context.init(own == null ? null : own.keyManagers(), trust, null);
            return context;
        });
    }

    public static TrustManager[] trustIn(Certificate trusted) {
        return attempt(() -> {
            KeyStore store = emptyStore();
            store.setCertificateEntry("trusted", trusted);
            TrustManagerFactory factory = TrustManagerFactory.getInstance("PKIX");
            factory.init(store);
            return factory.getTrustManagers();
        });
    }

    private X509Certificate sign(X500Name subject, KeyPair own, Instant time, List<String> names) {
        return attempt(() -> {
            JcaX509v3CertificateBuilder builder = new JcaX509v3CertificateBuilder(
                    name,
                    BigInteger.valueOf(System.nanoTime()).abs(),
                    Date.from(time.minus(DAY)),
                    Date.from(time.plus(DAY)),
                    subject,
                    own.getPublic());
            builder.addExtension(Extension.basicConstraints, true, new BasicConstraints(names.isEmpty()));
            if (!names.isEmpty()) {
                GeneralName[] all = names.stream()
                        .map(one -> new GeneralName(
                                IPAddress.isValid(one) ? GeneralName.iPAddress : GeneralName.dNSName, one))
                        .toArray(GeneralName[]::new);
                builder.addExtension(Extension.subjectAlternativeName, false, new GeneralNames(all));
            }
            return new JcaX509CertificateConverter()
                    .getCertificate(
                            builder.build(new JcaContentSignerBuilder("SHA256withECDSA").build(keys.getPrivate())));
        });
    }

    private static KeyPair newKeys() {
        return attempt(() -> {
            KeyPairGenerator generator = KeyPairGenerator.getInstance("EC");
            generator.initialize(256);
            return generator.generateKeyPair();
        });
    }

    /** JKS, as PKCS12 takes long over each key. */
    private static KeyStore emptyStore() throws GeneralSecurityException, IOException {
        KeyStore store = KeyStore.getInstance("JKS");
        store.load(null, null);
        return store;
    }

    private static <T> T attempt(Work<T> work) {
        try {
            return work.run();
        } catch (GeneralSecurityException | IOException | OperatorCreationException e) {
            throw new AssertionError(e);
        }
    }
}
