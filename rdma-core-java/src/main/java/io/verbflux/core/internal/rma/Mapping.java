package io.verbflux.core.internal.rma;

import io.verbflux.core.ResourceLimitException;
import io.verbflux.core.internal.jni.NativeMapping;
import io.verbflux.core.internal.jni.NativeOs;
import io.verbflux.core.internal.os.Errors;
import io.verbflux.core.internal.verbs.HugePages;
import java.io.IOException;
import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel.MapMode;
import java.nio.file.FileSystemException;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * Pages that we have mapped, zeroed or of a file. They are unmapped after the last holder: this object, until it is released or unreachable,
 * and each root buffer, which the JDK keeps reachable from all its slices. The region's lock guards it.
 */
final class Mapping implements Backing {
    /** With the JDK's own thread: one that is made here would keep this class's loader from being collected. */
    private static final Cleaner CLEANER = Cleaner.create();

    /** Must not refer to a holder. */
    private record Pages(long address, long bytes, AtomicInteger holders) {
        Cleaner.Cleanable holdFor(Object holder) {
            holders.incrementAndGet();
            return CLEANER.register(holder, () -> {
                if (holders.decrementAndGet() == 0) {
                    NativeMapping.unmap(address, bytes);
                }
            });
        }
    }

    private final Pages pages;
    private final Cleaner.Cleanable ownHold;
    private final @Nullable MapMode fileMode;
    private @Nullable ByteBuffer whole;

    private Mapping(long address, long bytes, @Nullable MapMode fileMode) {
        this.fileMode = fileMode;
        pages = new Pages(address, bytes, new AtomicInteger());
        ownHold = pages.holdFor(this);
    }

    static Mapping ofZeros(long bytes) {
        if (bytes < 1) {
            throw new IllegalArgumentException("cannot allocate " + bytes + " bytes: a region has at least 1.");
        }
        long address = NativeMapping.map(bytes);
        if (address < 0) {
            throw new ResourceLimitException("cannot allocate " + Errors.size(bytes) + ": "
                    + NativeOs.describe((int) -address) + ". Ask for less, or check `free` and `ulimit -v`.");
        }
        if (bytes >= HugePages.PAGE_BYTES) {
            NativeMapping.askForHugePages(address, bytes);
        }
        return new Mapping(address, bytes, null);
    }

    static Mapping of(Path file, MapMode mode) throws IOException {
        if (file.getFileSystem() != FileSystems.getDefault()) {
            throw new IllegalArgumentException("cannot map " + file.toUri() + ": copy it to the default file system.");
        } else if (mode != MapMode.READ_ONLY && mode != MapMode.READ_WRITE && mode != MapMode.PRIVATE) {
            throw new IllegalArgumentException("cannot map a file " + mode + ": use READ_ONLY, READ_WRITE or PRIVATE.");
        }
        BasicFileAttributes attributes = Files.readAttributes(file, BasicFileAttributes.class);
        if (!attributes.isRegularFile() || attributes.size() == 0) {
            throw new FileSystemException(
                    file.toString(),
                    null,
                    (attributes.isRegularFile() ? "it is empty" : "it is not a regular file")
                            + ", and a region needs a file of at least 1 byte");
        }
        byte[] name = file.toString().getBytes(System.getProperty("native.encoding"));
        long address =
                NativeMapping.mapFile(name, attributes.size(), mode != MapMode.READ_ONLY, mode != MapMode.PRIVATE);
        if (address < 0) {
            throw new FileSystemException(
                    file.toString(), null, "cannot map it " + mode + ": " + NativeOs.describe((int) -address));
        }
        return new Mapping(address, attributes.size(), mode);
    }

    @Override
    public long address() {
        return pages.address();
    }

    @Override
    public long size() {
        return pages.bytes();
    }

    @Override
    public boolean isReadOnly() {
        return fileMode == MapMode.READ_ONLY;
    }

    @Override
    public boolean isFileBacked() {
        return fileMode != null;
    }

    @Override
    public ByteBuffer view(long offset, int length) {
        if (size() > Integer.MAX_VALUE) {
            return newRoot(offset, length);
        }
        if (whole == null) {
            whole = newRoot(0, (int) size());
        }
        return whole.slice((int) offset, length);
    }

    private ByteBuffer newRoot(long offset, int length) {
        try {
            ByteBuffer root = NativeMapping.view(address() + offset, length);
            pages.holdFor(root);
            return isReadOnly() ? root.asReadOnlyBuffer() : root;
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /** The collector knows nothing of these pages and may be slow to find the views, so the kernel need not wait. */
    @Override
    public void release() {
        whole = null;
        if (!isFileBacked() && pages.holders().get() > 1) {
            NativeMapping.abandonPages(address(), size());
        }
        ownHold.clean();
    }
}
