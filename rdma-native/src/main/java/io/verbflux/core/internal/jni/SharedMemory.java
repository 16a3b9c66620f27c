package io.verbflux.core.internal.jni;

import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Memory that one peer reads. Register it like any other, but not as on-demand memory: it cannot be truncated. Once a
 * read-only memory window covers <em>all</em> of it, the embedded device lets that queue pair's peer map it, and a READ
 * is then one copy by the reader. A peer can keep a mapping for good, so never put another peer's data there.
 *
 * <p>Any thread may call.
 */
public final class SharedMemory {
    /** With the JDK's own thread: one that is made here would keep this class's loader from being collected. */
    private static final Cleaner CLEANER = Cleaner.create();

    /** The size of each allocation that is still mapped, by its address. */
    private static final Map<Long, Integer> SIZES = new ConcurrentHashMap<>();

    /** The same addresses in order, to be searched without boxing. */
    private static volatile long[] addresses = {};

    private SharedMemory() {}

    /**
     * Returns zeroed, page-aligned memory, which is unmapped once the buffer and all its slices are unreachable. Keep
     * the buffer reachable while it is registered.
     *
     * @throws OutOfMemoryError if the kernel refuses, as {@link ByteBuffer#allocateDirect} does
     */
    public static ByteBuffer allocate(int bytes) {
        if (bytes < 1) {
            throw new IllegalArgumentException("cannot allocate " + bytes + " bytes: the least is 1.");
        }
        long address = NativeMapping.mapShareable(bytes);
        if (address < 0) {
            throw new OutOfMemoryError("cannot map " + bytes + " bytes: " + NativeOs.describe((int) -address)
                    + ". Check `free`, `ulimit -v` and vm.max_map_count.");
        }
        try {
            ByteBuffer buffer = NativeMapping.view(address, bytes);
            SIZES.put(address, bytes);
            listAddresses();
            CLEANER.register(buffer, () -> unmap(address, bytes));
            return buffer;
        } catch (OutOfMemoryError e) {
            unmap(address, bytes);
            throw e;
        }
    }

    /**
     * Gives back the file descriptor and the pages, without waiting for the garbage collector. Views stay safe to use,
     * and read zeros. Pages that a peer has mapped last until it unmaps them, so free the memory window first.
     *
     * @throws IllegalArgumentException unless the buffer is all of what {@link #allocate} returned
     */
    public static void discard(ByteBuffer buffer) {
        long address = NativeMapping.addressOf(buffer);
        Integer bytes = SIZES.get(address);
        if (bytes == null || bytes != buffer.capacity()) {
            throw new IllegalArgumentException("cannot discard " + buffer + ": it is not a whole allocation.");
        }
        try {
            NativeMapping.discardShareable(address, bytes);
        } finally {
            Reference.reachabilityFence(buffer);
        }
    }

    /** Whether an allocation starts at that address. */
    public static boolean startsAt(long address) {
        return Arrays.binarySearch(addresses, address) >= 0;
    }

    private static synchronized void listAddresses() {
        addresses = SIZES.keySet().stream().mapToLong(Long::longValue).sorted().toArray();
    }

    private static void unmap(long address, int bytes) {
        SIZES.remove(address);
        listAddresses();
        NativeMapping.unmapShareable(address, bytes);
    }
}
