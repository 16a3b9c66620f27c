package io.verbflux.perf.internal.bench.compare;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.perf.internal.process.ThreadTimes;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(120)
class BusyProcessesTest {
    private static final long STEP_MS = 30;
    private static final int STEPS_IN_A_ROW = 3;
    private static final int MAX_STEPS = 1000;

    @Test
    void aProcessIsPinnedWorksOnlyWhenToldAndEndsOnClose() throws Exception {
        ProcessHandle child;
        try (BusyProcesses processes = new BusyProcesses(new Conditions(0, 1, Cores.ONE, true, 1))) {
            child = ProcessHandle.current().children().findFirst().orElseThrow();
            processes.setBusy(true);
            assertThat(Files.readAllLines(Path.of("/proc/" + child.pid() + "/status")))
                    .anyMatch(line -> line.matches("Cpus_allowed_list:\\s+\\d+"));
            // The launcher's name stays on the thread that runs main.
            ThreadTimes main = ThreadTimes.of("java", child.pid());
            assertThat(isSeen(main, true)).as("working").isTrue();

            processes.setBusy(false);
            assertThat(isSeen(main, false)).as("asleep").isTrue();
        }
        assertThat(child.onExit().join().isAlive()).isFalse();
    }

    /** A thread may be waiting for a core, or on its way to sleep, so this looks until it sees what is expected. */
    private static boolean isSeen(ThreadTimes thread, boolean working) throws InterruptedException {
        int inARow = 0;
        for (int i = 0; i < MAX_STEPS && inARow < STEPS_IN_A_ROW; i++) {
            long beforeNs = thread.cpuNs();
            Thread.sleep(STEP_MS);
            inARow = (thread.cpuNs() > beforeNs) == working ? inARow + 1 : 0;
        }
        return inARow == STEPS_IN_A_ROW;
    }
}
