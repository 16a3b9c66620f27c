package io.verbflux.contract.runtime;

import static io.verbflux.core.Codecs.int64;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.verbflux.contract.Await;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.Testbed;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Scanner;
import java.util.concurrent.CompletableFuture;

class TimeSliceTest {
    private record Slices(String ofLoop, CompletableFuture<String> ofItsChild) {}

    @ContractTest(Coverage.ONCE)
    void aLoopHasAShortSliceAndTheThreadsThatItStartsDoNot(Testbed bed) {
        Scanner kernel = new Scanner(System.getProperty("os.version")).useDelimiter("[^0-9]");
        assumeTrue(kernel.nextInt() * 1000 + kernel.nextInt() >= 6012, "Linux before 6.12 has one slice for all");
        assumeTrue(own("status", "Seccomp:").equals("0"), "this JVM has a seccomp filter");
        assumeTrue(Integer.parseInt(own("sched", "prio")) >= 120, "this JVM has a raised priority");
        Testbed.Pair pair = bed.pair();
        CompletableFuture<Slices> seen = pair.server()
                .receive(int64())
                .next()
                .map(message -> new Slices(
                        ownSlice(),
                        CompletableFuture.supplyAsync(TimeSliceTest::ownSlice, task -> new Thread(task).start())))
                .toFuture();

        assertThat(pair.client().trySend(1L, int64())).isTrue();

        Slices slices = Await.result(seen);
        assertThat(slices.ofLoop()).isEqualTo("100000");
        assertThat(Await.result(slices.ofItsChild())).isEqualTo(ownSlice()).isNotEqualTo(slices.ofLoop());
    }

    private static String ownSlice() {
        return own("sched", "se.slice");
    }

    private static String own(String file, String field) {
        try {
            return Files.readAllLines(Path.of("/proc/thread-self", file)).stream()
                    .filter(line -> line.startsWith(field))
                    .map(line -> line.substring(line.indexOf(':') + 1).strip())
                    .findFirst()
                    .orElseThrow();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
