package io.verbflux.core.internal.counters;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The folder with one user's counters files. Nobody else can enter it, or swap it for another. */
public final class CountersFolder {
    public static final String PARENT_PROPERTY = "verbflux.counters.dir";

    /** A file has this after its name until its header is written. */
    static final String UNFINISHED = ".new";

    private static final Pattern NAME =
            Pattern.compile("(\\d{1,18})-(\\d{1,18})-(\\d{1,18})-(\\d{1,9})\\.counters(\\.new)?");

    private static final int TYPE_BITS = 0170000;
    private static final int TYPE_FOLDER = 0040000;
    private static final int STICKY = 01000;
    private static final int OTHERS_MAY_WRITE = 022;
    private static final int OTHERS_HAVE_ANY_RIGHT = 077;

    private final Path path;
    private final ProcessIdentity self;

    /** The file of a process's runtime number {@code runtime}. */
    public record Entry(Path file, ProcessIdentity process, int runtime) {}

    private CountersFolder(Path path, ProcessIdentity self) {
        this.path = path;
        this.self = self;
    }

    /** Not {@code java.io.tmpdir}, which a reader cannot know. */
    public static Path defaultParent() {
        Path memory = Path.of("/dev/shm");
        String chosen = System.getProperty(PARENT_PROPERTY, "");
        return !chosen.isEmpty() ? Path.of(chosen) : Files.isDirectory(memory) ? memory : Path.of("/tmp");
    }

    /** Opens this user's folder in {@code parent}, and makes it if it is missing. */
    public static CountersFolder open(Path parent) throws IOException {
        ProcessIdentity self = ProcessIdentity.self();
        long uid = self.uid();
        Path realParent = parent.toRealPath();
        Inode above = Inode.of(realParent);
        if ((above.uid() != 0 && above.uid() != uid)
                || ((above.mode() & OTHERS_MAY_WRITE) != 0 && (above.mode() & STICKY) == 0)) {
            throw new IOException("other users can replace what is in " + realParent);
        }
        Path path = realParent.resolve("verbflux-" + uid);
        try {
            Files.createDirectory(
                    path, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
        } catch (FileAlreadyExistsException e) {
            Inode found = Inode.of(path);
            if ((found.mode() & TYPE_BITS) != TYPE_FOLDER
                    || found.uid() != uid
                    || (found.mode() & OTHERS_HAVE_ANY_RIGHT) != 0) {
                throw new IOException(path + " is not a folder of user " + uid + " with mode 0700. Remove it", e);
            }
        }
        return new CountersFolder(path, self);
    }

    public Path path() {
        return path;
    }

    /** Another copy of the library, in another class loader, may have a runtime with the same number. */
    Path unusedFile(int runtime) {
        String process = self.pid() + "-" + self.startTicks() + "-" + self.namespace() + "-";
        for (int number = runtime; ; number++) {
            Path file = path.resolve(process + number + ".counters");
            if (!Files.exists(file, NOFOLLOW_LINKS)) {
                return file;
            }
        }
    }

    /**
     * Lists the files of running processes, and deletes those of dead ones. The processes of another PID namespace
     * cannot be judged, so their files are left out, and left alone.
     */
    public List<Entry> sweep() throws IOException {
        List<Path> files;
        try (Stream<Path> listing = Files.list(path)) {
            files = listing.toList();
        }
        List<Entry> live = new ArrayList<>();
        for (Path file : files) {
            Matcher name = NAME.matcher(file.getFileName().toString());
            if (!name.matches()
                    || Long.parseLong(name.group(3)) != self.namespace()
                    || !Files.isRegularFile(file, NOFOLLOW_LINKS)) {
                continue;
            }
            ProcessIdentity owner =
                    new ProcessIdentity(Long.parseLong(name.group(1)), Long.parseLong(name.group(2)), self.namespace());
            if (!ProcessIdentity.of(owner.pid()).equals(Optional.of(owner))) {
                Files.deleteIfExists(file);
            } else if (name.group(5) == null) {
                live.add(new Entry(file, owner, Integer.parseInt(name.group(4))));
            }
        }
        live.sort(
                Comparator.comparingLong((Entry entry) -> entry.process().pid()).thenComparingInt(Entry::runtime));
        return live;
    }

    private record Inode(long uid, int mode) {
        static Inode of(Path path) throws IOException {
            Map<String, Object> found = Files.readAttributes(path, "unix:uid,mode", NOFOLLOW_LINKS);
            return new Inode(Integer.toUnsignedLong((Integer) found.getOrDefault("uid", -1)), (Integer)
                    found.getOrDefault("mode", 0));
        }
    }
}
