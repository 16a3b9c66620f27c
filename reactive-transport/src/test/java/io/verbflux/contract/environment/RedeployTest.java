package io.verbflux.contract.environment;

import static io.verbflux.core.Codecs.int64;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.BoundServer;
import io.verbflux.RdmaClient;
import io.verbflux.RdmaConnection;
import io.verbflux.RdmaServer;
import io.verbflux.contract.Await;
import io.verbflux.contract.ChildJvm;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.Footprint;
import io.verbflux.contract.Needs;
import io.verbflux.contract.Testbed;
import io.verbflux.core.Device;
import io.verbflux.core.Feature;
import io.verbflux.core.MemoryRegion;
import io.verbflux.core.RdmaRuntime;
import java.io.File;
import java.io.IOException;
import java.lang.ref.WeakReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import reactor.core.publisher.Mono;

/** An application that closes its runtimes leaves nothing in the container that ran it. */
@Needs(Feature.DATAGRAMS)
class RedeployTest {
    @ContractTest(Coverage.ONCE)
    void anUndeployedApplicationLeavesNoThreadDescriptorClassOrLibrary(Testbed bed) {
        // The JDK's caches refer softly to classes that they have seen.
        List<String> flags = List.of(ChildJvm.ADD_OPENS, "-XX:SoftRefLRUPolicyMSPerMB=0");
        ChildJvm child = bed.own(ChildJvm.start(List.of(), flags, Container.class));

        assertThat(child.awaitSuccess()).contains("nothing is left");
    }

    static final class Container {
        public static void main(String[] arguments) throws IOException, ReflectiveOperationException {
            // The JDK keeps a socket of its own, and librdmacm its devices, from their first use on.
            WeakReference<ClassLoader> first = deployAndUndeploy();
            Footprint before = Footprint.now();
            WeakReference<ClassLoader> second = deployAndUndeploy();

            before.awaitNoGrowth();
            Await.untilAsserted(() -> assertThat(Footprint.now().threads()).isEmpty());
            linkOwnRecord();
            Await.until("the class loaders are collected", () -> {
                System.gc();
                return first.get() == null && second.get() == null;
            });
            // Footprint has loaded the container's own.
            Await.until("their libraries are unloaded", () -> copiesOfTheLibrary() == 1);
            System.out.println("nothing is left");
        }

        private static WeakReference<ClassLoader> deployAndUndeploy() throws IOException, ReflectiveOperationException {
            List<URL> classPath = new ArrayList<>();
            for (String entry : System.getProperty("java.class.path").split(File.pathSeparator, -1)) {
                classPath.add(Path.of(entry).toUri().toURL());
            }
            Thread thread = Thread.currentThread();
            try (URLClassLoader loader =
                    new URLClassLoader(classPath.toArray(URL[]::new), ClassLoader.getPlatformClassLoader())) {
                thread.setContextClassLoader(loader);
                loader.loadClass(Application.class.getName())
                        .getMethod("run", String.class)
                        .invoke(null, Testbed.host());
                return new WeakReference<>(loader);
            } finally {
                thread.setContextClassLoader(Container.class.getClassLoader());
            }
        }

        private record Own(Container field) {}

        /** Java 17 caches the types of the last record whose methods it linked, whoever loaded that record. */
        private static void linkOwnRecord() {
            Own own = new Own(new Container());
            assertThat(own)
                    .isEqualTo(new Own(own.field()))
                    .hasSameHashCodeAs(own)
                    .asString()
                    .isNotEmpty();
        }

        private static long copiesOfTheLibrary() {
            return Footprint.lines(Path.of("/proc/self/maps"))
                    .filter(line -> line.contains("/libverbflux"))
                    .map(line -> line.substring(line.indexOf('/')))
                    .distinct()
                    .count();
        }
    }

    public static final class Application {
        /** As a program's own fields would, this outlives the runtimes. */
        private static final List<Object> KEPT = new ArrayList<>();

        /** The second runtime finds the device closed, and so does the question to a closed runtime's device. */
        public static void run(String host) {
            echo(host);
            assertThat(echo(host).supports(Feature.DATAGRAMS)).isTrue();
        }

        private static Device echo(String host) {
            try (RdmaRuntime runtime = RdmaRuntime.shared();
                    MemoryRegion region = runtime.allocate(Long.BYTES)) {
                region.buffer().putLong(0, 7);
                BoundServer server = RdmaServer.create()
                        .host(host)
                        .handle(peer -> peer.send(peer.receive(int64()), int64()))
                        .bindNow();
                RdmaConnection connection = RdmaClient.create()
                        .host(host)
                        .port(server.port())
                        .connectTimeout(Await.LIMIT)
                        .connectNow();
                connection.send(Mono.just(7L), int64()).block();
                // This one is encoded on the container's thread.
                assertThat(connection.trySend(8L, int64())).isTrue();
                assertThat(connection.receive(int64()).take(2).collectList().block())
                        .containsExactly(7L, 8L);
                KEPT.addAll(List.of(runtime, server, connection, region));
                return connection.device();
            }
        }
    }
}
