package io.verbflux.contract.failure;

import static io.verbflux.contract.Failures.assertFails;
import static io.verbflux.contract.Messages.numbers;
import static io.verbflux.contract.Messages.padded;
import static io.verbflux.contract.Testbed.scaled;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.RdmaConnection;
import io.verbflux.contract.Await;
import io.verbflux.contract.ChildJvm;
import io.verbflux.contract.Clocks;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Flood;
import io.verbflux.contract.Messages;
import io.verbflux.contract.Tally;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.TestbedTest;
import io.verbflux.contract.Variant;
import io.verbflux.core.Codec;
import io.verbflux.core.ConnectionLostException;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;

/** Peers in another process, which is killed or frozen. */
class PeerProcessTest {
    private static final Codec<Long> CODEC = padded(10_000);

    /** One test for both fates, because a JVM takes long to start in the guest. */
    @ContractTest
    void aPeerThatIsFrozenThawedAndKilledHoldsUpNoOtherAndLosesOnlyItsOwnConnection(Testbed bed) {
        Testbed.Acceptor acceptor =
                bed.accept(bed.server().inbox("all").initiatorDepth(1).peerTimeout(Duration.ofHours(1)));
        ChildJvm child = start(bed, acceptor, "stream");
        RdmaConnection victim = acceptor.next();
        AtomicLong arrived = new AtomicLong();
        CompletableFuture<Void> direct = Messages.inOrder(victim.receive(CODEC))
                .doOnNext(arrived::set)
                .then()
                .toFuture();
        Tally tally = new Tally();
        CompletableFuture<Void> inbox =
                acceptor.bound().receive("all", CODEC).doOnNext(tally).then().toFuture();
        Await.until("messages flow", () -> arrived.get() > 20 && !tally.counts().isEmpty());

        child.freeze();
        Flood toVictim = Flood.of(victim, CODEC).stalled();
        assertAnotherPeerIsServed(bed, acceptor, tally);

        long whileFrozen = arrived.get();
        child.thaw();
        Await.until("the thawed peer sends again", () -> arrived.get() > whileFrozen + 100 || direct.isDone());
        assertThat(direct).isNotDone();

        child.dispose();
        assertThat(Await.failure(direct)).isInstanceOf(ConnectionLostException.class);
        toVictim.assertCutShort();
        Await.completion(victim.onDispose());
        assertAnotherPeerIsServed(bed, acceptor, tally);
        assertThat(inbox).isNotDone();
    }

    /** A card answers for a frozen process, so this holds on the embedded device alone. */
    @TestbedTest
    void aFrozenPeerLosesItsIdleConnectionAfterPeerTimeout(Testbed bed) {
        Testbed.Acceptor acceptor = bed.accept(bed.server().peerTimeout(Clocks.TIMEOUT));
        ChildJvm child = start(bed, acceptor, "idle");
        RdmaConnection frozen = acceptor.next();

        child.freeze();
        Clocks.advanceUntil(bed.serverRuntime(), "the connection ends", frozen::isDisposed);

        assertFails(frozen.receive(CODEC), ConnectionLostException.class, "peerTimeout");
    }

    private static void assertAnotherPeerIsServed(Testbed bed, Testbed.Acceptor acceptor, Tally tally) {
        long count = scaled(1000, 100);
        Await.completion(bed.connect(acceptor.bound()).sendTo("all", numbers(count), CODEC));
        RdmaConnection other = acceptor.next();
        Await.until("the inbox has its messages", () -> tally.count(other) == count);
    }

    private static ChildJvm start(Testbed bed, Testbed.Acceptor acceptor, String mode) {
        ChildJvm child = bed.own(ChildJvm.start(
                Peer.class,
                bed.variant().name(),
                Integer.toString(acceptor.bound().port()),
                mode));
        child.awaitLine("connected");
        return child;
    }

    static final class Peer {
        public static void main(String[] arguments) throws IOException {
            Testbed bed = new Testbed(Variant.valueOf(arguments[0]));
            RdmaConnection connection = bed.connect(
                    bed.client(Integer.parseInt(arguments[1])).initiatorDepth(1).peerTimeout(Duration.ofHours(1)));
            System.out.println("connected");
            if (arguments[2].equals("stream")) {
                Flood.of(connection, CODEC);
                Flood.of(connection, "all", CODEC);
            }
            ChildJvm.awaitEndOfParent();
        }
    }
}
