package io.verbflux.perf.internal.process;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(120)
class ChildJvmTest {
    private static final Duration TIMEOUT = Duration.ofSeconds(60);

    @Test
    void aChildEndsWhenItsParentIsKilled() throws Exception {
        try (ChildJvm parent = start("parent")) {
            ProcessHandle child =
                    ProcessHandle.of(Long.parseLong(parent.readLine(TIMEOUT))).orElseThrow();
            assertThat(child.info().command()).isPresent();

            ProcessHandle.of(parent.pid()).orElseThrow().destroyForcibly();

            // Where nobody reaps orphans, an ended one still counts as alive, but has no command any more.
            while (child.info().command().isPresent()) {
                Thread.sleep(20);
            }
            assertThatThrownBy(() -> parent.readLine(TIMEOUT)).hasMessage("parent ended with exit code 137");
        }
    }

    private static ChildJvm start(String role) throws IOException {
        return ChildJvm.start(role, new ChildJvm.Launch(List.of(), List.of(), Program.class.getName(), List.of(role)));
    }

    /** Prints the id of the youngest process, and waits. */
    static final class Program {
        private Program() {}

        public static void main(String[] args) throws Exception {
            ParentLink.follow(line -> {});
            System.out.println(
                    args[0].equals("parent")
                            ? start("child").readLine(TIMEOUT)
                            : ProcessHandle.current().pid());
            Thread.sleep(Duration.ofMinutes(5).toMillis());
        }
    }
}
