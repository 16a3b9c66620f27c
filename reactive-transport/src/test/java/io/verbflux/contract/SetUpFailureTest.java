package io.verbflux.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.verbflux.RdmaClient;
import io.verbflux.core.RdmaException;
import io.verbflux.core.internal.device.EmbeddedSettings;
import io.verbflux.core.internal.runtime.Engine;
import java.io.FileInputStream;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.logging.Logger;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;

/** Whichever step fails, the caller hears of it, nothing hangs, and the steps before it are undone. */
class SetUpFailureTest {
    /** With "any", which stands for all that create or connect, every call that comes before a thing's end. */
    private static final List<String> CALLS = List.of(
            "any",
            "get_devices",
            "query_device",
            "query_port",
            "get_srq_num",
            "modify_qp",
            "query_qp",
            "set_option",
            "get_cm_event",
            "reject",
            "disconnect",
            "post_send",
            "post_recv",
            "post_srq_recv");

    private static final int MAX_STEPS = 200;

    @ContractTest(Coverage.ONCE)
    void descriptorsRunOutAtEachStepInTurn(Testbed bed) {
        List<String> limited = List.of("sh", "-c", "ulimit -n 256 && exec \"$@\"", "sh");
        ChildJvm child = bed.own(ChildJvm.start(
                limited,
                List.of(ChildJvm.ADD_OPENS),
                Starved.class,
                bed.variant().name()));

        Stream.of(Errand.values()).forEach(errand -> child.awaitLine("survived " + errand));
        child.awaitSuccess();
    }

    @Tag("slow")
    @TestbedTest(Coverage.DEVICES)
    void eachVerbsCallFailsInTurn(Testbed bed) {
        // A receive queue that could not be filled.
        bed.allowReceiverNotReady();
        Footprint before = warmUp(bed);
        int failures = 0;
        try (LogCapture log = LogCapture.silencing()) {
            for (Errand errand : Errand.possibleOn(bed)) {
                for (String call : CALLS) {
                    boolean reached = true;
                    for (int nth = 1; reached; nth++) {
                        String step = errand + " with call " + nth + " of " + call + " failing";
                        assertThat(nth).as(step).isLessThan(MAX_STEPS);
                        EmbeddedSettings.set("fail." + call, nth);
                        Throwable failure = catchThrowable(() -> errand.run(bed));
                        assertUndone(bed, before, step, failure);
                        reached = EmbeddedSettings.get("fail." + call) == 0;
                        EmbeddedSettings.set("fail." + call, 0);
                        assertThat(reached ? null : failure).as("after " + step).isNull();
                        failures += failure == null ? 0 : 1;
                    }
                }
            }
            assertThat(log.failedTasks()).isEmpty();
        }
        assertThat(failures).isGreaterThan(100);
    }

    /** What the process opens once and keeps is no leak. */
    private static Footprint warmUp(Testbed bed) {
        Errand.runAll(bed);
        bed.awaitNoResources();
        return Footprint.now();
    }

    private static void assertUndone(Testbed bed, Footprint before, String step, Throwable failure) {
        if (failure != null && !(failure instanceof RdmaException)) {
            throw new AssertionError(step + " did not give an RdmaException", failure);
        }
        try {
            bed.awaitNoResources();
            Await.untilAsserted(() -> assertThat(List.of(bed.serverRuntime(), bed.clientRuntime()))
                    .allMatch(runtime -> Engine.of(runtime).bufferedBytes() == 0, "buffer nothing"));
            before.awaitNoGrowth();
        } catch (AssertionError e) {
            throw new AssertionError(step + " left something behind: " + e.getMessage(), failure);
        }
    }

    /** Runs each errand with no descriptor to spare, then with one, and so on until it works. */
    static final class Starved {
        public static void main(String[] arguments) throws IOException, URISyntaxException, ClassNotFoundException {
            loadAhead(Engine.class);
            loadAhead(RdmaClient.class);
            Logger.getLogger("").info("the log has loaded what it needs");
            try (Testbed bed = new Testbed(Variant.valueOf(arguments[0]));
                    LogCapture log = LogCapture.silencing()) {
                Footprint before = warmUp(bed);
                // A listening socket cannot even refuse without a descriptor.
                bed.setConnectTimeout(Testbed.onKernel() ? Await.LIMIT : Duration.ofMillis(300));
                int failures = 0;
                for (Errand errand : Errand.values()) {
                    Throwable failure;
                    int spare = 0;
                    do {
                        String step = errand + " with " + spare + " descriptors to spare";
                        assertThat(spare).as(step).isLessThan(MAX_STEPS);
                        failure = runWith(spare++, () -> errand.run(bed));
                        assertUndone(bed, before, step, failure);
                        failures += failure == null ? 0 : 1;
                    } while (failure != null);
                    System.out.println("survived " + errand);
                }
                assertThat(failures).isGreaterThan(Errand.values().length);
                assertThat(log.failedTasks()).isEmpty();
            }
        }

        private static Throwable runWith(int spareDescriptors, Runnable work) throws IOException {
            Deque<FileInputStream> hoard = new ArrayDeque<>();
            try {
                while (hoard.size() < 256) {
                    hoard.push(new FileInputStream("/dev/null"));
                }
                throw new AssertionError("the limit on descriptors does not hold");
            } catch (FileNotFoundException exhausted) {
                for (int i = 0; i < spareDescriptors; i++) {
                    hoard.pop().close();
                }
                return catchThrowable(work::run);
            } finally {
                for (FileInputStream each : hoard) {
                    each.close();
                }
            }
        }

        /** A class in a folder takes a descriptor to load, which one in a user's jar does not. */
        private static void loadAhead(Class<?> member) throws IOException, URISyntaxException, ClassNotFoundException {
            Path root = Path.of(
                    member.getProtectionDomain().getCodeSource().getLocation().toURI());
            try (Stream<Path> files = Files.walk(root)) {
                for (Path file : files.toList()) {
                    String name = root.relativize(file).toString().replace('/', '.');
                    if (name.matches("io\\.verbflux\\.(?!metrics|rsocket)[\\w.$]+\\.class")) {
                        Class.forName(name.replaceFirst("\\.class$", ""), false, member.getClassLoader());
                    }
                }
            }
        }
    }
}
