package io.verbflux.perf.internal.operator.doctor;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.perf.internal.operator.doctor.Findings.Level;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Hosts that no guest imitates, as trees of files. */
class ChecksTest {
    @TempDir
    Path root;

    private final Findings findings = new Findings();

    @Test
    void aHostWithoutACardHasOnlyNotes() throws IOException {
        write("proc/self/limits", "Max locked memory         65536    65536    bytes");

        cards().checkNodes();
        process().checkMemlock();
        process().checkLibraries();

        assertThat(findings.all()).hasSize(3).allMatch(finding -> finding.level() == Level.NOTE);
        assertThat(findings.hasFailure()).isFalse();
    }

    @ParameterizedTest
    @CsvSource({
        "65536, 0, 0 0 4294967295, FAILURE",
        "2097152, 0, 0 0 4294967295, WARNING",
        "8388608, 0, 0 0 4294967295, OK",
        "unlimited, 0, 0 0 4294967295, OK",
        "65536, 4000, 0 0 4294967295, OK",
        "65536, 4000, 0 1000 1, FAILURE"
    })
    void judgesTheMemlockLimitWithTheCapabilities(String limit, String capabilities, String uidMap, Level level)
            throws IOException {
        card("Ethernet", "4: ACTIVE", "0x1003", 9000);
        write("proc/self/limits", "Max locked memory         " + limit + "    unlimited    bytes");
        write("proc/self/status", "Name:\tjava\nCapEff:\t" + capabilities);
        write("proc/self/uid_map", uidMap);

        process().checkMemlock();

        assertThat(findings.all()).extracting(Findings.Finding::level).containsExactly(level);
    }

    @Test
    void warnsOfFewDescriptors() throws IOException {
        write("proc/self/limits", "Max open files            1024    1024    files");

        process().checkDescriptors();

        assertLast(Level.WARNING, "is 1024", "ulimit -n");
    }

    @Test
    void aCardNeedsTheLibrariesAndItsNodes() throws IOException {
        card("Ethernet", "4: ACTIVE", "0x1003", 9000);
        write("proc/self/maps", "7f00-7f01 r--p 0 0:0 1 /usr/lib/libibverbs.so.1.14");

        assertThat(process().checkLibraries()).isFalse();
        assertLast(Level.FAILURE, "librdmacm did not load", "install");
        assertThat(cards().checkNodes()).isFalse();
        assertLast(Level.FAILURE, "/dev/infiniband/uverbs0 (mlx5_0) is missing", "--device /dev/infiniband");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            Ethernet   | 1: DOWN   | 0x1002 | 1500 | FAILURE | switched off       | ip link set ens1 up
            Ethernet   | 1: DOWN   | 0x1003 | 1500 | FAILURE | no carrier         | ethtool ens1
            InfiniBand | 1: DOWN   | 0x1002 | 2044 | FAILURE | no carrier         | ibstat mlx5_0
            InfiniBand | 2: INIT   | 0x1003 | 2044 | FAILURE | no subnet manager  | opensm
            Ethernet   | 4: ACTIVE | 0x1003 | 1500 | NOTE    | carries 1024 bytes | ip link set ens1 mtu 4200
            """)
    void tellsTheFaultsOfAPortApart(
            String layer, String state, String flags, int mtu, Level level, String cause, String fix)
            throws IOException {
        card(layer, state, flags, mtu);

        cards().checkPorts("mlx5_0");

        assertLast(level, cause, fix);
    }

    private void card(String layer, String state, String flags, int mtu) throws IOException {
        write("sys/class/infiniband/mlx5_0/ports/1/link_layer", layer);
        write("sys/class/infiniband/mlx5_0/ports/1/state", state);
        write("sys/class/infiniband/mlx5_0/device/net/ens1", "");
        write("sys/class/infiniband_verbs/uverbs0/ibdev", "mlx5_0");
        write("sys/class/net/ens1/flags", flags);
        write("sys/class/net/ens1/mtu", Integer.toString(mtu));
    }

    private void write(String path, String text) throws IOException {
        Files.createDirectories(root.resolve(path).getParent());
        Files.writeString(root.resolve(path), text + "\n");
    }

    private CardChecks cards() {
        return new CardChecks(new Machine(root), findings);
    }

    private ProcessChecks process() {
        return new ProcessChecks(new Machine(root), findings);
    }

    private void assertLast(Level level, String cause, String fix) {
        assertThat(findings.all()).last().satisfies(finding -> {
            assertThat(finding.level()).isEqualTo(level);
            assertThat(finding.message()).contains(cause);
            assertThat(finding.fix()).contains(fix);
        });
    }
}
