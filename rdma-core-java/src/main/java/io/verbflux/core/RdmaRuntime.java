package io.verbflux.core;

import io.verbflux.core.internal.runtime.Engine;
import io.verbflux.core.internal.runtime.RuntimeSettings;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel.MapMode;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The threads, queues and memory budgets that connections share. Any thread may call. It lives until it is closed, but
 * its threads are daemons. It closes itself, and fails all that runs on it, if a callback calls {@code System.exit} or
 * the heap is too full for its own work. Only verbflux implements it.
 */
public interface RdmaRuntime extends AutoCloseable {
    /**
     * The runtime of servers and clients that name none. It starts on first use, and again after it was closed.
     * The call that starts it blocks briefly; {@code bind} and {@code connect} make that call on another thread.
     *
     * @throws RdmaException as {@link Builder#build()} does
     */
    static RdmaRuntime shared() {
        return Engine.shared();
    }

    /** A builder with the default settings. */
    static Builder builder() {
        return new Builder(null, 0, Idle.ADAPTIVE, 0, 0);
    }

    /** The devices of this runtime's providers: the cards, then the embedded device. */
    List<Device> devices();

    /**
     * A region of zeros outside the heap, aligned to a page, which the caller closes. It may be larger than 2 GiB.
     *
     * @throws IllegalArgumentException if {@code bytes} is less than 1
     * @throws ResourceLimitException if the system has no such memory
     * @throws IllegalStateException if this runtime is closed
     */
    MemoryRegion allocate(long bytes);

    /** As {@link #map(Path, MapMode)}, for reading only. */
    default MemoryRegion map(Path file) throws IOException {
        return map(file, MapMode.READ_ONLY);
    }

    /**
     * A region over all of a file, of any size, which the caller closes. It keeps the size that the file has now. A
     * {@code READ_ONLY} one can only be granted for {@link Access#READ}, and be the source of a {@code write}. This
     * opens the file, and so may block.
     *
     * @throws IOException if the file is missing, empty or not a regular file, or does not allow that mode
     * @throws IllegalStateException if this runtime is closed
     */
    MemoryRegion map(Path file, MapMode mode) throws IOException;

    /**
     * A region over a direct or file-mapped buffer, from its position to its limit, which the caller closes. Do not
     * free or unmap that memory until the region is closed and idle. A read-only buffer can only be granted
     * for {@link Access#READ}, and be the source of a {@code write}.
     *
     * @throws IllegalArgumentException for a heap buffer, or one with no bytes remaining
     * @throws IllegalStateException if this runtime is closed
     */
    MemoryRegion register(ByteBuffer buffer);

    /** A snapshot of the verbs objects that this runtime holds, by id. */
    List<Resource> resources();

    /** The resource with that id, while it exists. */
    Optional<Resource> resource(long id);

    /**
     * Disposes every server and connection, closes every region, and stops the threads. It waits for that, for ten
     * seconds at most, unless a non-blocking thread calls, such as a loop. A second call does no harm.
     */
    @Override
    void close();

    /**
     * Immutable, so any thread may call: a setter returns a copy, or throws {@link IllegalArgumentException} for a
     * value out of range.
     */
    final class Builder {
        private final @Nullable Provider provider;
        private final int loops;
        private final Idle idle;
        private final long maxPinnedBytes;
        private final long maxBufferedBytes;

        private Builder(@Nullable Provider provider, int loops, Idle idle, long maxPinnedBytes, long maxBufferedBytes) {
            this.provider = provider;
            this.loops = loops;
            this.idle = idle;
            this.maxPinnedBytes = maxPinnedBytes;
            this.maxBufferedBytes = maxBufferedBytes;
        }

        /** By default, what the system property {@code verbflux.provider} names, or else {@link Provider#AUTO}. */
        public Builder provider(Provider provider) {
            Objects.requireNonNull(provider, "provider");
            return new Builder(provider, loops, idle, maxPinnedBytes, maxBufferedBytes);
        }

        /** How many polling threads share the connections: 1 to 256. By default one for four cores, and 4 at most. */
        public Builder loops(int loops) {
            RuntimeSettings.checkRange("loops", loops, 1, RuntimeSettings.MAX_LOOPS);
            return new Builder(provider, loops, idle, maxPinnedBytes, maxBufferedBytes);
        }

        /** By default {@link Idle#ADAPTIVE}. */
        public Builder idle(Idle idle) {
            Objects.requireNonNull(idle, "idle");
            return new Builder(provider, loops, idle, maxPinnedBytes, maxBufferedBytes);
        }

        /**
         * The budget for all pinned memory, queues included. By default the process's memlock limit. The embedded device
         * pins nothing.
         */
        public Builder maxPinnedBytes(long maxPinnedBytes) {
            RuntimeSettings.checkRange("maxPinnedBytes", maxPinnedBytes, 1, Long.MAX_VALUE);
            return new Builder(provider, loops, idle, maxPinnedBytes, maxBufferedBytes);
        }

        /**
         * The budget for messages that wait to be sent or to be taken, on and off the heap: at least 64 KiB, and by
         * default a quarter of the largest heap, up to 1 GiB. No message can be longer than half of it.
         */
        public Builder maxBufferedBytes(long maxBufferedBytes) {
            RuntimeSettings.checkRange(
                    "maxBufferedBytes", maxBufferedBytes, RuntimeSettings.MIN_BUFFERED_BYTES, Long.MAX_VALUE);
            return new Builder(provider, loops, idle, maxPinnedBytes, maxBufferedBytes);
        }

        /**
         * Starts a runtime, which the caller closes.
         *
         * @throws UnsupportedFeatureException for {@link Provider#VERBS} on a host without an RDMA device
         * @throws RdmaException if the JVM lacks a flag or the native library does not load
         * @throws IllegalArgumentException if {@code verbflux.provider} is needed and names no provider
         */
        public RdmaRuntime build() {
            return Engine.start(provider, loops, idle, maxPinnedBytes, maxBufferedBytes);
        }
    }
}
