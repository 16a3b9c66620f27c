package io.verbflux.perf.internal.bench.compare;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class ImplementationTest {
    /** The tests' class path has SLF4J for ArchUnit, so no run would show that it is missing. */
    @ParameterizedTest
    @EnumSource(names = {"NETTY", "RSOCKET_TCP", "VERBFLUX_RSOCKET"})
    void slf4jComesFromThePeersFolder(Implementation implementation) throws IOException {
        assertThat(implementation.launch().jars())
                .extracting(jar -> jar.getFileName().toString())
                .contains("slf4j-api.jar", "slf4j-jdk14.jar");
    }
}
