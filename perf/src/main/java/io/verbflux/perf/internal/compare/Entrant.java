package io.verbflux.perf.internal.compare;

import io.verbflux.perf.internal.process.ChildJvm;
import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** The transports that can be measured, and how their processes start. */
enum Entrant {
    VERBFLUX,
    AERON,
    MEMCPY;

    /** Call only in this entrant's own process: no other has its classes. */
    Contender create() {
        return switch (this) {
            case VERBFLUX -> new VerbfluxContender();
            case AERON -> new AeronContender();
            case MEMCPY -> new CopyContender();
        };
    }

    ChildJvm.Launch launch() throws IOException {
        boolean aeron = this == AERON;
        return new ChildJvm.Launch(
                aeron ? List.of("-Dagrona.disable.bounds.checks=true") : List.of(),
                aeron ? List.of(peerJar("aeron-all.jar")) : List.of(),
                Worker.class.getName(),
                List.of(name()));
    }

    /** The build puts other transports in a folder beside the jar, and beside the folder of classes. */
    private static Path peerJar(String name) throws IOException {
        try {
            Path self = Path.of(Entrant.class
                    .getProtectionDomain()
                    .getCodeSource()
                    .getLocation()
                    .toURI());
            Path jar = self.resolveSibling("peers").resolve(name);
            if (!Files.isReadable(jar)) {
                throw new IOException(jar + " is missing: copy the folder perf/target/peers beside verbflux.jar");
            }
            return jar;
        } catch (URISyntaxException e) {
            throw new IOException("cannot tell where verbflux.jar is", e);
        }
    }
}
