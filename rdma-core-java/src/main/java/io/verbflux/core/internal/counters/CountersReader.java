package io.verbflux.core.internal.counters;

import static io.verbflux.core.internal.counters.CountersDescriptor.BLOCKED_LONGEST_OFFSET;
import static io.verbflux.core.internal.counters.CountersDescriptor.BLOCKED_LOOPS_OFFSET;
import static io.verbflux.core.internal.counters.CountersDescriptor.BLOCKED_TOTAL_OFFSET;
import static io.verbflux.core.internal.counters.CountersDescriptor.BUFFERED_OFFSET;
import static io.verbflux.core.internal.counters.CountersDescriptor.CONNECTION_TEXTS_OFFSET;
import static io.verbflux.core.internal.counters.CountersDescriptor.HEADER_BYTES;
import static io.verbflux.core.internal.counters.CountersDescriptor.ID_OFFSET;
import static io.verbflux.core.internal.counters.CountersDescriptor.MAGIC;
import static io.verbflux.core.internal.counters.CountersDescriptor.MAGIC_OFFSET;
import static io.verbflux.core.internal.counters.CountersDescriptor.MAX_RECORDS;
import static io.verbflux.core.internal.counters.CountersDescriptor.PARENT_OFFSET;
import static io.verbflux.core.internal.counters.CountersDescriptor.PINNED_OFFSET;
import static io.verbflux.core.internal.counters.CountersDescriptor.RECORDS_OFFSET;
import static io.verbflux.core.internal.counters.CountersDescriptor.RECORD_BYTES;
import static io.verbflux.core.internal.counters.CountersDescriptor.RESOURCE_TEXTS_OFFSET;
import static io.verbflux.core.internal.counters.CountersDescriptor.SAMPLED_OFFSET;
import static io.verbflux.core.internal.counters.CountersDescriptor.SEQUENCE_OFFSET;
import static io.verbflux.core.internal.counters.CountersDescriptor.SLOTS_OFFSET;
import static io.verbflux.core.internal.counters.CountersDescriptor.TYPE_CONNECTION;
import static io.verbflux.core.internal.counters.CountersDescriptor.TYPE_OFFSET;
import static io.verbflux.core.internal.counters.CountersDescriptor.TYPE_RESOURCE;
import static io.verbflux.core.internal.counters.CountersDescriptor.UNLISTED_OFFSET;
import static io.verbflux.core.internal.counters.CountersDescriptor.VERSION;
import static io.verbflux.core.internal.counters.CountersDescriptor.VERSION_OFFSET;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.READ;

import io.verbflux.core.internal.eventloop.Blockage;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;

/** Reads a counters file, and trusts nothing in it. It maps nothing, so a file that shrinks meanwhile is just an error. */
public final class CountersReader {
    private static final int MAX_TRIES = 400;
    private static final long PAUSE_NS = TimeUnit.MILLISECONDS.toNanos(5);

    private final Path path;
    private final FileChannel channel;

    private CountersReader(Path path, FileChannel channel) {
        this.path = path;
        this.channel = channel;
    }

    /** Throws {@link java.nio.file.NoSuchFileException} if the runtime has closed. */
    public static Snapshot read(Path path) throws IOException {
        if (!Files.readAttributes(path, BasicFileAttributes.class, NOFOLLOW_LINKS)
                .isRegularFile()) {
            throw new IOException(path + " is not a regular file");
        }
        try (FileChannel channel = FileChannel.open(path, READ, NOFOLLOW_LINKS)) {
            return new CountersReader(path, channel).readConsistently();
        }
    }

    private Snapshot readConsistently() throws IOException {
        for (int tries = 0; tries < MAX_TRIES; tries++) {
            long sequence = readHeader().getLong(SEQUENCE_OFFSET);
            if (sequence % 2 == 0) {
                ByteBuffer header = readHeader();
                ByteBuffer table = readBytes(HEADER_BYTES, header.getInt(RECORDS_OFFSET) * RECORD_BYTES);
                if (readHeader().getLong(SEQUENCE_OFFSET) == sequence) {
                    return parse(header, table);
                }
            }
            LockSupport.parkNanos(PAUSE_NS);
        }
        throw new IOException(path + " stays half written: its process is stopped, or the file is damaged");
    }

    private ByteBuffer readHeader() throws IOException {
        ByteBuffer header = readBytes(0, HEADER_BYTES);
        if (header.getLong(MAGIC_OFFSET) != MAGIC) {
            throw new IOException(path + " is not a counters file of verbflux");
        }
        int version = header.getInt(VERSION_OFFSET);
        if (version != VERSION) {
            throw new IOException(path + " has format version " + version + ", but this program reads version "
                    + VERSION + ". Use the verbflux command of the process's release");
        }
        int records = header.getInt(RECORDS_OFFSET);
        if (records < 0 || records > MAX_RECORDS) {
            throw damaged("it claims " + records + " records, and the limit is " + MAX_RECORDS);
        }
        return header;
    }

    private ByteBuffer readBytes(int offset, int length) throws IOException {
        ByteBuffer bytes = ByteBuffer.allocate(length).order(ByteOrder.LITTLE_ENDIAN);
        while (bytes.hasRemaining()) {
            if (channel.read(bytes, (long) offset + bytes.position()) < 0) {
                throw new IOException(path + " is truncated: it has " + channel.size() + " bytes, but needs "
                        + (offset + length) + ". Its process makes a new one when it restarts");
            }
        }
        return bytes;
    }

    private Snapshot parse(ByteBuffer header, ByteBuffer table) throws IOException {
        Map<Long, Snapshot.Connection> connections = new TreeMap<>();
        Map<Long, Snapshot.Node> resources = new TreeMap<>();
        for (int at = 0; at < table.capacity(); at += RECORD_BYTES) {
            ByteBuffer record = table.slice(at, RECORD_BYTES).order(ByteOrder.LITTLE_ENDIAN);
            long type = record.getLong(TYPE_OFFSET);
            long id = record.getLong(ID_OFFSET);
            if (type == TYPE_CONNECTION) {
                List<Long> slots = IntStream.range(0, Counter.SLOTS)
                        .mapToObj(slot -> record.getLong(SLOTS_OFFSET + slot * Long.BYTES))
                        .toList();
                Map<String, String> attributes = attributes(record.position(CONNECTION_TEXTS_OFFSET));
                connections.put(id, new Snapshot.Connection(id, record.getLong(SAMPLED_OFFSET), slots, attributes));
            } else if (type == TYPE_RESOURCE) {
                String kind = text(record.position(RESOURCE_TEXTS_OFFSET));
                String label = text(record);
                resources.put(
                        id, new Snapshot.Node(id, record.getLong(PARENT_OFFSET), kind, label, attributes(record)));
            }
        }
        return new Snapshot(
                header.getLong(PINNED_OFFSET),
                header.getLong(BUFFERED_OFFSET),
                header.getLong(UNLISTED_OFFSET),
                new Blockage(
                        header.getLong(BLOCKED_LOOPS_OFFSET),
                        header.getLong(BLOCKED_LONGEST_OFFSET),
                        header.getLong(BLOCKED_TOTAL_OFFSET)),
                List.copyOf(connections.values()),
                List.copyOf(resources.values()));
    }

    private Map<String, String> attributes(ByteBuffer record) throws IOException {
        Map<String, String> attributes = new TreeMap<>();
        while (record.hasRemaining() && record.get(record.position()) != 0) {
            attributes.put(text(record), text(record));
        }
        return attributes;
    }

    private String text(ByteBuffer record) throws IOException {
        int length = record.hasRemaining() ? Byte.toUnsignedInt(record.get()) : 1;
        if (length > record.remaining()) {
            throw damaged("a text runs past the end of its record");
        }
        byte[] bytes = new byte[length];
        record.get(bytes);
        return new String(bytes, UTF_8);
    }

    private IOException damaged(String how) {
        return new IOException(path + " is damaged: " + how);
    }
}
