package io.verbflux.contract.environment;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.BoundServer;
import io.verbflux.RdmaClient;
import io.verbflux.RdmaConnection;
import io.verbflux.RdmaServer;
import io.verbflux.contract.ChildJvm;
import io.verbflux.core.Codecs;
import java.io.File;
import java.net.URISyntaxException;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The library with only the dependencies that it cannot do without. */
class WithoutRSocketTest {
    private static final String JAVA =
            Path.of(System.getProperty("java.home"), "bin", "java").toString();
    private static final String PROGRAM = locations(Program.class.getName());
    static final String LIBRARY = locations(
            "io.verbflux.RdmaClient",
            "io.verbflux.core.RdmaRuntime",
            "io.verbflux.core.internal.jni.NativeLibrary",
            "org.agrona.DirectBuffer",
            "org.reactivestreams.Publisher",
            "reactor.core.publisher.Flux");

    @Test
    void itRunsOnTheClassPath() {
        assertThat(ChildJvm.run(
                        JAVA,
                        ChildJvm.ADD_OPENS,
                        "-cp",
                        PROGRAM + File.pathSeparator + LIBRARY,
                        Program.class.getName()))
                .contains("hello from module null, without RSocket");
    }

    @Test
    void itRunsOnTheModulePath() {
        assertThat(ChildJvm.run(
                        JAVA,
                        "--add-opens=java.base/jdk.internal.misc=org.agrona",
                        "--module-path=" + LIBRARY,
                        "--add-modules=io.verbflux",
                        "-cp",
                        PROGRAM,
                        Program.class.getName()))
                .contains("hello from module io.verbflux, without RSocket");
    }

    static String locations(String... classNames) {
        return Stream.of(classNames).map(WithoutRSocketTest::location).collect(joining(File.pathSeparator));
    }

    private static String location(String className) {
        try {
            Class<?> type = Class.forName(className, false, WithoutRSocketTest.class.getClassLoader());
            return Path.of(type.getProtectionDomain()
                            .getCodeSource()
                            .getLocation()
                            .toURI())
                    .toString();
        } catch (ClassNotFoundException | URISyntaxException e) {
            throw new AssertionError(e);
        }
    }

    static final class Program {
        public static void main(String[] arguments) {
            BoundServer server = RdmaServer.create()
                    .handle(peer -> peer.send(peer.receive(Codecs.utf8()), Codecs.utf8()))
                    .bindNow();
            RdmaConnection connection = RdmaClient.create().port(server.port()).connectNow();
            connection.trySend("hello", Codecs.utf8());
            boolean absent = ClassLoader.getSystemResource("io/rsocket/RSocket.class") == null;
            System.out.println(connection.receive(Codecs.utf8()).blockFirst() + " from module "
                    + RdmaClient.class.getModule().getName() + (absent ? ", without RSocket" : ""));
            server.disposeGracefully().block();
        }
    }
}
