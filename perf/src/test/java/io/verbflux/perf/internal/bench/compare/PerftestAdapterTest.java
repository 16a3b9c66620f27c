package io.verbflux.perf.internal.bench.compare;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.verbflux.perf.internal.bench.workload.Measurement;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** With a script in place of {@code ib_read_bw}, which needs an RDMA device. */
class PerftestAdapterTest {
    @TempDir
    Path folder;

    @AfterEach
    void theServerHasEnded() {
        assertThat(ProcessHandle.current().children()).isEmpty();
    }

    private Measurement runWithClient(String client) throws IOException, InterruptedException {
        Path script = folder.resolve("ib_read_bw");
        Files.writeString(script, "#!/bin/sh\ncase $* in *localhost) ;; *) exec sleep 30 ;; esac\n" + client);
        Files.setPosixFilePermissions(script, PosixFilePermissions.fromString("rwx------"));
        return PerftestAdapter.run(script.toString(), "localhost", 262_144, Duration.ofSeconds(2));
    }

    @Test
    void waitsForTheServerAndCountsTheReadsBetweenTheMargins() throws IOException, InterruptedException {
        assertThat(runWithClient("""
                mkdir "$0.tried" 2>/dev/null && echo 'Unable to perform rdma_client function' && exit 1
                case $* in *'--duration=4 --margin=1'*) ;; *) exit 1 ;; esac
                echo ' #bytes     #iterations    BW peak[MB/sec]    BW average[MB/sec]   MsgRate[Mpps]'
                echo ' 262144     240              0.00               30.00              0.000120'
                """)).isEqualTo(new Measurement(240, 2_000_000_000L, null));
    }

    @Test
    void aFailureQuotesTheProgram() {
        assertThatIllegalStateException()
                .isThrownBy(() -> runWithClient("echo 'no device'; exit 1"))
                .withMessageContaining("printed 'no device'");
    }

    @Test
    void aMissingProgramNamesItsPackage() {
        assertThatIllegalStateException()
                .isThrownBy(() -> PerftestAdapter.run(folder + "/none", "localhost", 1, Duration.ZERO))
                .withMessageContaining("package perftest");
    }
}
