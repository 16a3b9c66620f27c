package io.verbflux.core.internal.jni;

import java.nio.ByteBuffer;

/** Mapped memory, which may be larger than a {@code ByteBuffer}. */
public final class NativeMapping {
    static {
        NativeLibrary.load();
    }

    private NativeMapping() {}

    /** Returns the address of zeroed pages, or {@code -errno}. */
    public static native long map(long bytes);

    /** Returns the address of the file's first bytes, or {@code -errno}. */
    public static native long mapFile(byte[] path, long bytes, boolean writable, boolean shared);

    /** Only a hint. Huge pages are quicker to pin, and need fewer translations on a card. */
    public static native void askForHugePages(long address, long bytes);

    /** Lets the kernel take the pages when it needs them. The addresses stay valid, and then read as zeros. */
    public static native void abandonPages(long address, long bytes);

    /** Frees the whole pages in a range of private memory. They read as zeros, and each comes back when it is written. */
    public static native void releaseZeroedPages(long address, long bytes);

    public static native void unmap(long address, long bytes);

    /** A buffer that does not own its memory. */
    public static native ByteBuffer view(long address, int bytes);

    /** Returns 0 for a buffer on the heap. */
    static native long addressOf(ByteBuffer buffer);

    /** Returns the address, or {@code -errno}. This and the next two are for {@link SharedMemory}. */
    static native long mapShareable(int bytes);

    static native void discardShareable(long address, int bytes);

    static native void unmapShareable(long address, int bytes);
}
