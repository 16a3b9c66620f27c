package io.verbflux.perf.internal.bench.compare;

import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** The build puts other transports in a folder beside the jar, and beside the folder of classes. */
final class PeerFiles {
    private PeerFiles() {}

    /** Returns at least one file. */
    static List<Path> find(String glob) throws IOException {
        Path folder = folder();
        List<Path> files = new ArrayList<>();
        if (Files.isDirectory(folder)) {
            try (DirectoryStream<Path> found = Files.newDirectoryStream(folder, glob)) {
                found.forEach(files::add);
            }
        }
        if (files.isEmpty()) {
            throw new IOException(folder + " has no " + glob
                    + ": copy the build's perf/target/peers there, or name it with -Dverbflux.peers=FOLDER");
        }
        return files.stream().sorted().toList();
    }

    private static Path folder() throws IOException {
        String named = System.getProperty("verbflux.peers");
        if (named != null) {
            return Path.of(named);
        }
        try {
            return Path.of(PeerFiles.class
                            .getProtectionDomain()
                            .getCodeSource()
                            .getLocation()
                            .toURI())
                    .resolveSibling("peers");
        } catch (URISyntaxException e) {
            throw new IOException("cannot tell where verbflux.jar is", e);
        }
    }
}
