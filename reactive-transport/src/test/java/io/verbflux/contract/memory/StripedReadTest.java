package io.verbflux.contract.memory;

import static io.verbflux.contract.Failures.assertFails;
import static io.verbflux.contract.Regions.MIB;
import static io.verbflux.contract.Regions.assertSame;
import static io.verbflux.contract.Regions.awaitIdle;
import static io.verbflux.contract.Regions.contents;
import static io.verbflux.contract.Regions.emptyOnClient;
import static io.verbflux.contract.Regions.grant;
import static io.verbflux.contract.Regions.offer;
import static io.verbflux.contract.Regions.onServer;
import static io.verbflux.contract.Regions.random;
import static io.verbflux.contract.Testbed.scaled;
import static io.verbflux.core.Access.READ;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.verbflux.Grant;
import io.verbflux.RdmaConnection;
import io.verbflux.contract.Await;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.Testbed.Pair;
import io.verbflux.contract.TestbedTest;
import io.verbflux.core.MemoryRegion;
import io.verbflux.core.RemoteAccessException;
import io.verbflux.core.RemoteRegion;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

class StripedReadTest {
    private static final byte[] DATA = random(scaled(24, 1) * MIB + 5);

    private final Map<RdmaConnection, RemoteRegion> sources = new HashMap<>();
    private final List<Grant> grants = new ArrayList<>();
    private final List<Pair> pairs = new ArrayList<>();

    private MemoryRegion link(Testbed bed, int links) {
        MemoryRegion region = onServer(bed, DATA);
        for (int i = 0; i < links; i++) {
            pairs.add(bed.pair());
            grants.add(grant(pairs.get(i).server(), region, READ));
            sources.put(pairs.get(i).client(), grants.get(i).remote());
        }
        return emptyOnClient(bed, DATA.length);
    }

    @ContractTest(Coverage.DEVICES)
    void everyLinkCarriesAPart(Testbed bed) {
        MemoryRegion target = emptyOnClient(bed, DATA.length);
        for (byte mark = 1; mark <= 3; mark++) {
            Pair pair = bed.pair();
            byte[] marks = new byte[DATA.length];
            Arrays.fill(marks, mark);
            sources.put(pair.client(), offer(bed, pair, marks, READ));
        }

        Await.completion(RdmaConnection.readStriped(sources, target));

        ByteBuffer read = target.byteBuffer();
        assertThat(IntStream.range(0, DATA.length).map(read::get).distinct()).containsOnly(1, 2, 3);
    }

    @ContractTest
    void theOthersReadWhatFailedLinksHadLeft(Testbed bed) {
        MemoryRegion target = link(bed, 3);
        Await.completion(grants.get(0).revoke());

        CompletableFuture<Void> read =
                RdmaConnection.readStriped(sources, target).toFuture();
        pairs.get(1).server().dispose();

        Await.result(read);
        assertSame(contents(target), DATA);
    }

    @ContractTest(Coverage.DEVICES)
    void itFailsWithTheLastLinkAndNamesTheOthers(Testbed bed) {
        MemoryRegion target = link(bed, 2);
        grants.forEach(grant -> Await.completion(grant.revokeGracefully()));

        Throwable failure =
                Await.failure(RdmaConnection.readStriped(sources, target).toFuture());

        assertThat(failure).isInstanceOf(RemoteAccessException.class);
        assertThat(failure.getSuppressed()).hasAtLeastOneElementOfType(RemoteAccessException.class);
    }

    @ContractTest(Coverage.DEVICES)
    void afterACancelTheTargetFallsIdleAndStaysUntouched(Testbed bed) {
        MemoryRegion target = link(bed, 2);

        RdmaConnection.readStriped(sources, target).subscribe().dispose();
        awaitIdle(target);
        target.buffer().setMemory(0, DATA.length, (byte) 0);

        Await.stays("nothing lands", () -> Arrays.equals(contents(target), new byte[DATA.length]));
    }

    @TestbedTest(Coverage.ONCE)
    void mistakesAreNamed(Testbed bed) {
        MemoryRegion target = link(bed, 2);

        assertThatIllegalArgumentException()
                .isThrownBy(() -> RdmaConnection.readStriped(sources, target.slice(0, 10)))
                .withMessageContaining("too small");
        assertThatIllegalArgumentException().isThrownBy(() -> RdmaConnection.readStriped(Map.of(), target));
        target.close();
        assertFails(RdmaConnection.readStriped(sources, target), IllegalStateException.class, "closed");
        sources.put(pairs.get(0).client(), grants.get(0).remote().slice(0, 77));
        assertThatIllegalArgumentException()
                .isThrownBy(() -> RdmaConnection.readStriped(sources, target))
                .withMessageContainingAll("77", Integer.toString(DATA.length));
    }
}
