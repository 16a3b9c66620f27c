package io.verbflux.contract.runtime;

import static io.verbflux.contract.Testbed.scaled;
import static io.verbflux.core.Codecs.int64;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.BoundServer;
import io.verbflux.RdmaConnection;
import io.verbflux.contract.Await;
import io.verbflux.contract.ChildJvm;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.Datagrams;
import io.verbflux.contract.Diagnostics;
import io.verbflux.contract.Errand;
import io.verbflux.contract.Flood;
import io.verbflux.contract.Footprint;
import io.verbflux.contract.LogCapture;
import io.verbflux.contract.Messages;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.Variant;
import io.verbflux.core.Feature;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** The native code leaves signals to the JVM, carries on after them, and hands no descriptor to another program. */
class SignalsTest {
    private static final int O_CLOEXEC = 0x80000;

    @ContractTest(Coverage.ONCE)
    void noHandlerOrMaskChangesAndNoWriteRaisesSigpipe(Testbed bed) {
        ChildJvm child = bed.own(ChildJvm.start(Unprotected.class));

        Unprotected.variants().forEach(variant -> child.awaitLine("survived " + variant));
        child.awaitSuccess();
    }

    @ContractTest(Coverage.ONCE)
    void interruptedSystemCallsLoseNothing(Testbed bed) {
        ChildJvm child = bed.own(ChildJvm.start(Interrupted.class));

        Unprotected.variants().forEach(variant -> child.awaitLine("survived " + variant));
        child.awaitSuccess();
    }

    /** {@code ProcessBuilder} closes what its child inherits, but native code that starts a program need not. */
    @ContractTest(Coverage.DEVICES)
    void everyDescriptorClosesOnExec(Testbed bed) {
        List<String> others = Footprint.now().descriptors();
        Testbed.Pair pair = bed.pair();
        Messages.assertCarriesMessages(pair.client(), pair.server());
        if (Datagrams.supported(bed, Feature.DATAGRAMS)) {
            Datagrams.send(Datagrams.client(bed), Datagrams.server(bed).address(), 1L);
        }

        List<String> ours = new ArrayList<>(Footprint.now().descriptors());
        // A device's are opened once, perhaps for an earlier test. Java itself opens the counters file.
        ours.removeIf(each -> (others.contains(each) && !each.contains("infiniband")) || each.contains("/dev/shm/"));

        assertThat(ours).hasSizeGreaterThan(5).allMatch(SignalsTest::closesOnExec, "have O_CLOEXEC");
    }

    private static boolean closesOnExec(String descriptor) {
        Path info = Path.of("/proc/self/fdinfo", descriptor.substring(0, descriptor.indexOf(' ')));
        try {
            return Footprint.lines(info)
                    .filter(line -> line.startsWith("flags:"))
                    .anyMatch(line -> (Integer.parseInt(line.replaceAll("\\D", ""), 8) & O_CLOEXEC) != 0);
        } catch (UncheckedIOException closedMeanwhile) {
            return true;
        }
    }

    /** Dies of SIGPIPE, as a program that embeds a JVM may, and writes to peers that have just gone. */
    static final class Unprotected {
        static List<Variant> variants() {
            return Testbed.onKernel() ? List.of(Variant.RC) : List.of(Variant.RC, Variant.TCP_WIRE);
        }

        public static void main(String[] arguments) throws ReflectiveOperationException {
            Class<?> signal = Class.forName("sun.misc.Signal");
            Class<?> handler = Class.forName("sun.misc.SignalHandler");
            signal.getMethod("handle", signal, handler)
                    .invoke(
                            null,
                            signal.getConstructor(String.class).newInstance("PIPE"),
                            handler.getField("SIG_DFL").get(null));
            List<String> before = handlersAndMasks();
            assertThat(before).anyMatch(line -> line.matches("SIGPIPE: SIG_DFL.*"));
            assertThat(before).anyMatch(line -> line.startsWith("SIGSEGV"));

            for (Variant variant : variants()) {
                try (Testbed bed = new Testbed(variant)) {
                    bed.allowReceiverNotReady();
                    Errand.runAll(bed);
                    for (int round = 0; round < scaled(20, 1); round++) {
                        writeToAPeerThatHasGone(bed);
                    }
                    assertThat(handlersAndMasks()).isEqualTo(before);
                }
                System.out.println("survived " + variant);
            }
        }

        private static void writeToAPeerThatHasGone(Testbed bed) {
            Testbed.Pair pair = bed.pair();
            Flood flood = Flood.of(pair.client(), Messages.padded(Messages.FRAME_BYTES));
            pair.server()
                    .receive(Messages.padded(Messages.FRAME_BYTES))
                    .take(20)
                    .blockLast(Await.LIMIT);
            pair.server().dispose();
            flood.assertCutShort();
        }

        /** The JDK and the C library add handlers of their own for real-time signals, at any time. */
        private static List<String> handlersAndMasks() {
            List<String> lines = new ArrayList<>(Diagnostics.vmInfo()
                    .lines()
                    .map(String::strip)
                    .filter(line -> line.matches("SIG[A-Z0-9]+: .*"))
                    .toList());
            Footprint.lines(Path.of("/proc/thread-self/status"))
                    .filter(line -> line.matches("Sig(Blk|Ign|Cgt):.*"))
                    .forEach(line -> lines.add(line.substring(0, 7) + line.substring(line.length() - 8)));
            return lines;
        }
    }

    /** Works while each of its threads is sent SIGXFSZ again and again, which the JVM catches and ignores. */
    static final class Interrupted {
        /** A signal to a thread's id goes to that thread if it can. It ends with its parent. */
        private static final String STORM =
                "while cd /proc/$PPID/task; do kill -XFSZ *; echo; sleep " + scaled(1, 250) / 1000.0 + "; done";

        public static void main(String[] arguments) throws Exception {
            Process storm = new ProcessBuilder("sh", "-c", STORM)
                    .redirectError(ProcessBuilder.Redirect.DISCARD)
                    .start();
            try {
                for (Variant variant : Unprotected.variants()) {
                    try (Testbed bed = new Testbed(variant);
                            LogCapture log = new LogCapture()) {
                        bed.allowReceiverNotReady();
                        int volleys = storm.getInputStream().available() + scaled(100, 10);
                        do {
                            Errand.runAll(bed);
                            stream(bed);
                            assertThat(storm.isAlive()).isTrue();
                        } while (storm.getInputStream().available() < volleys);
                        assertThat(log.failedTasks()).isEmpty();
                    }
                    System.out.println("survived " + variant);
                }
            } finally {
                storm.destroyForcibly().waitFor(1, TimeUnit.MINUTES);
            }
        }

        private static void stream(Testbed bed) {
            BoundServer server = bed.bind(bed.echoServer());
            RdmaConnection connection = bed.connect(server);
            int count = scaled(20_000, 500);
            CompletableFuture<Void> sent =
                    connection.send(Messages.numbers(count), int64()).toFuture();
            Messages.assertNumbers(connection.receive(int64()).take(count), count);
            Await.result(sent);
            server.dispose();
        }
    }
}
