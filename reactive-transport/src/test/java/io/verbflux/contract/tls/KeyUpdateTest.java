package io.verbflux.contract.tls;

import static io.verbflux.contract.Await.LIMIT;
import static io.verbflux.contract.Testbed.scaled;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.contract.Await;
import io.verbflux.contract.ChildJvm;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.Issuer;
import io.verbflux.contract.Messages;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.Variant;
import io.verbflux.core.Codec;
import java.io.OutputStream;
import java.io.PrintStream;
import java.security.Security;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import reactor.core.publisher.Mono;

/** The JDK reads its limit on a key's use once, so the test has a JVM of its own. */
class KeyUpdateTest {
    /** About four frames. */
    private static final String KEY_LIMIT = "AES/GCM/NoPadding KeyUpdate 2^14";

    @ContractTest(Coverage.ONCE)
    void keysChangeEveryFewFramesUnderFullLoadAndWithNoCreditToSpare(Testbed bed) {
        ChildJvm child = bed.own(ChildJvm.start(Load.class));

        assertThat(Integer.parseInt(child.awaitLine("key updates "))).isGreaterThan(scaled(1000, 50));
        child.awaitSuccess();
    }

    static final class Load {
        public static void main(String[] arguments) {
            AtomicInteger updates = countKeyUpdates();
            Security.setProperty("jdk.tls.keyLimits", KEY_LIMIT);
            try (Testbed bed = new Testbed(Variant.RC)) {
                for (int lengthBytes : new int[] {64, 4096, 300_000}) {
                    int count = scaled(4_000_000, 300_000) / lengthBytes;
                    Codec<Long> codec = Messages.padded(lengthBytes);
                    floodOneWay(bed, codec, count);
                    floodBothWays(bed, codec, count);
                }
            }
            System.out.println("key updates " + updates);
        }

        /** The receiver has only its ACKs to answer on. */
        private static void floodOneWay(Testbed bed, Codec<Long> codec, int count) {
            Testbed.Pair pair = bed.securePair(Issuer.tls());
            CompletableFuture<Void> sent = pair.client()
                    .send(Messages.numbers(count), codec)
                    .then(pair.client().disposeGracefully(LIMIT))
                    .toFuture();
            Messages.assertNumbers(pair.server().receive(codec), count);
            Await.result(sent);
        }

        private static void floodBothWays(Testbed bed, Codec<Long> codec, int count) {
            Testbed.Pair pair = bed.securePair(Issuer.tls());
            CompletableFuture<Void> sent = Mono.when(
                            pair.server().send(pair.server().receive(codec).take(count), codec),
                            pair.client().send(Messages.numbers(count), codec))
                    .toFuture();
            Messages.assertNumbers(pair.client().receive(codec).take(count), count);
            Await.result(sent);
        }

        /** Only the JDK's own log tells of them. Failures still go to the standard output. */
        private static AtomicInteger countKeyUpdates() {
            AtomicInteger updates = new AtomicInteger();
            System.setProperty("javax.net.debug", "ssl:handshake");
            Thread.currentThread()
                    .setUncaughtExceptionHandler((thread, failure) -> failure.printStackTrace(System.out));
            System.setErr(new PrintStream(OutputStream.nullOutputStream()) {
                @Override
                public void write(byte[] line) {
                    updates.addAndGet(new String(line, UTF_8).contains("Consuming KeyUpdate") ? 1 : 0);
                }
            });
            return updates;
        }
    }
}
