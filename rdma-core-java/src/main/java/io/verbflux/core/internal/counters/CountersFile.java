package io.verbflux.core.internal.counters;

import static io.verbflux.core.internal.counters.CountersDescriptor.BLOCKED_LONGEST_OFFSET;
import static io.verbflux.core.internal.counters.CountersDescriptor.BLOCKED_LOOPS_OFFSET;
import static io.verbflux.core.internal.counters.CountersDescriptor.BLOCKED_TOTAL_OFFSET;
import static io.verbflux.core.internal.counters.CountersDescriptor.BUFFERED_OFFSET;
import static io.verbflux.core.internal.counters.CountersDescriptor.HEADER_BYTES;
import static io.verbflux.core.internal.counters.CountersDescriptor.MAGIC;
import static io.verbflux.core.internal.counters.CountersDescriptor.MAGIC_OFFSET;
import static io.verbflux.core.internal.counters.CountersDescriptor.PINNED_OFFSET;
import static io.verbflux.core.internal.counters.CountersDescriptor.RECORDS_OFFSET;
import static io.verbflux.core.internal.counters.CountersDescriptor.RECORD_BYTES;
import static io.verbflux.core.internal.counters.CountersDescriptor.SEQUENCE_OFFSET;
import static io.verbflux.core.internal.counters.CountersDescriptor.TYPE_FREE;
import static io.verbflux.core.internal.counters.CountersDescriptor.TYPE_OFFSET;
import static io.verbflux.core.internal.counters.CountersDescriptor.UNLISTED_OFFSET;
import static io.verbflux.core.internal.counters.CountersDescriptor.VERSION;
import static io.verbflux.core.internal.counters.CountersDescriptor.VERSION_OFFSET;
import static io.verbflux.core.internal.counters.CountersDescriptor.recordOffset;
import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import io.verbflux.core.internal.eventloop.Blockage;
import io.verbflux.core.internal.eventloop.Tasks;
import java.io.IOException;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.MappedByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Set;
import org.agrona.CloseHelper;
import org.agrona.IoUtil;
import org.agrona.collections.IntArrayList;
import org.agrona.collections.Long2LongHashMap;
import org.agrona.collections.LongHashSet;
import org.agrona.concurrent.UnsafeBuffer;

/**
 * The mapped file, and which record holds which id. One thread calls.
 *
 * <p>A write that the file system cannot back, because it is full or the file was cut short, is an {@link
 * InternalError} on that thread, perhaps a little later. So that thread must do nothing else that matters.
 */
final class CountersFile implements AutoCloseable {
    private static final long ABSENT = -1;

    private final Path path;
    private final int maxRecords;
    private final FileChannel channel;
    private final MappedByteBuffer mapping;
    private final UnsafeBuffer file;
    private final Thread removeAtExit = new Thread(this::delete, "verbflux-exit");

    private final Long2LongHashMap indexById = new Long2LongHashMap(ABSENT);
    private final IntArrayList freeIndexes = new IntArrayList();
    private final LongHashSet unlisted = new LongHashSet();
    private int records;
    private long sequence;

    private CountersFile(Path path, int maxRecords, FileChannel channel) throws IOException {
        this.path = path;
        this.maxRecords = maxRecords;
        this.channel = channel;
        UnsafeBuffer header = new UnsafeBuffer(new byte[HEADER_BYTES]);
        header.putLong(MAGIC_OFFSET, MAGIC);
        header.putInt(VERSION_OFFSET, VERSION);
        channel.write(ByteBuffer.wrap(header.byteArray()));
        mapping = channel.map(FileChannel.MapMode.READ_WRITE, 0, recordOffset(maxRecords));
        file = new UnsafeBuffer(mapping);
    }

    static CountersFile create(Path path, int maxRecords) throws IOException {
        Path unfinished = path.resolveSibling(path.getFileName() + CountersFolder.UNFINISHED);
        FileChannel channel = FileChannel.open(
                unfinished,
                Set.of(CREATE_NEW, READ, WRITE),
                PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
        try {
            CountersFile created = new CountersFile(path, maxRecords, channel);
            Runtime.getRuntime().addShutdownHook(created.removeAtExit);
            Files.move(unfinished, path, StandardCopyOption.ATOMIC_MOVE);
            return created;
        } catch (IOException | RuntimeException e) {
            CloseHelper.quietClose(channel);
            Files.deleteIfExists(unfinished);
            throw e;
        }
    }

    /** Changes come between this and {@link #end}. After a change that threw, it may be called again. */
    void begin() throws IOException {
        if (channel.size() < file.capacity()) {
            throw new IOException(path + " was truncated");
        }
        sequence |= 1;
        file.putLong(SEQUENCE_OFFSET, sequence);
        VarHandle.storeStoreFence();
    }

    void put(long id, RecordImage record) {
        int index = (int) indexById.get(id);
        if (index == ABSENT) {
            if (freeIndexes.isEmpty() && records == maxRecords) {
                unlisted.add(id);
                return;
            }
            index = freeIndexes.isEmpty() ? records++ : freeIndexes.removeAt(freeIndexes.size() - 1);
            indexById.put(id, index);
            unlisted.remove(id);
        }
        // Not putBytes: the JVM survives a fault in a single store on every platform, but not in every copy routine.
        for (int at = 0; at < RECORD_BYTES; at += Long.BYTES) {
            file.putLong(recordOffset(index) + at, record.wordAt(at));
        }
    }

    void remove(long id) {
        unlisted.remove(id);
        int index = (int) indexById.remove(id);
        if (index != ABSENT) {
            file.putLong(recordOffset(index) + TYPE_OFFSET, TYPE_FREE);
            freeIndexes.addInt(index);
        }
    }

    void end(long pinnedBytes, long bufferedBytes, Blockage blockage) {
        file.putInt(RECORDS_OFFSET, records);
        file.putLong(PINNED_OFFSET, pinnedBytes);
        file.putLong(BUFFERED_OFFSET, bufferedBytes);
        file.putLong(UNLISTED_OFFSET, unlisted.size());
        file.putLong(BLOCKED_LOOPS_OFFSET, blockage.loops());
        file.putLong(BLOCKED_LONGEST_OFFSET, blockage.longestNs());
        file.putLong(BLOCKED_TOTAL_OFFSET, blockage.totalNs());
        file.putLongOrdered(SEQUENCE_OFFSET, ++sequence);
    }

    @Override
    public void close() {
        delete();
        file.wrap(new byte[0]);
        IoUtil.unmap(mapping);
        CloseHelper.quietClose(channel);
        try {
            Runtime.getRuntime().removeShutdownHook(removeAtExit);
        } catch (IllegalStateException exiting) {
            // The hook runs too, and finds nothing to delete.
        }
    }

    private void delete() {
        try {
            Files.deleteIfExists(path);
        } catch (IOException e) {
            Tasks.LOG.log(System.Logger.Level.WARNING, "cannot delete " + path + ": " + e);
        }
    }
}
