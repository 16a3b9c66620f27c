package io.verbflux.core.internal.counters;

/**
 * The counters file, version 2: a header, and then a table of records. Little-endian. A later release may use what is
 * reserved, and add types of record, within the version.
 *
 * <pre>
 * header
 *     0 | magic: the ASCII bytes "verbflux"                           |
 *     8 | version (int32)             | records in use (int32)        |
 *    16 | sequence: odd while anything in the file is being changed   |
 *    24 | pinned bytes                                                |
 *    32 | buffered bytes                                              |
 *    40 | connections and resources that found no room in the table   |
 *    48 | loops that are blocked now                                  |
 *    56 | for how long the first of them has been, in ns              |
 *    64 | the time that loops have been blocked in all, in ns         |
 *    72 | reserved, up to 512
 *
 * record                connection                resource
 *     0 | type: 0 for a free record, 1            | 2                 |
 *     8 | id                                      | id                |
 *    16 | when it was sampled, in monotonic ns    | parent's id, or 0 |
 *    24 | reserved                                | reserved          |
 *    32 | 28 slots: see Counter and Stall         | texts: kind,      |
 *   256 | texts: attributes                       | label, attributes |
 *   512
 * </pre>
 *
 * Fields are int64 unless marked. A text is its length (uint8) and then UTF-8. Attributes are a key and a value each,
 * up to an empty key or the record's end. "Records in use" counts free ones too, up to the last that ever was used.
 */
final class CountersDescriptor {
    static final long MAGIC = 0x78756c6662726576L;
    static final int VERSION = 2;

    static final int MAGIC_OFFSET = 0;
    static final int VERSION_OFFSET = 8;
    static final int RECORDS_OFFSET = 12;
    static final int SEQUENCE_OFFSET = 16;
    static final int PINNED_OFFSET = 24;
    static final int BUFFERED_OFFSET = 32;
    static final int UNLISTED_OFFSET = 40;
    static final int BLOCKED_LOOPS_OFFSET = 48;
    static final int BLOCKED_LONGEST_OFFSET = 56;
    static final int BLOCKED_TOTAL_OFFSET = 64;
    static final int HEADER_BYTES = 512;

    static final int TYPE_OFFSET = 0;
    static final int ID_OFFSET = 8;
    static final int SAMPLED_OFFSET = 16;
    static final int PARENT_OFFSET = 16;
    static final int SLOTS_OFFSET = 32;
    static final int RESOURCE_TEXTS_OFFSET = 32;
    static final int CONNECTION_TEXTS_OFFSET = 256;
    static final int RECORD_BYTES = 512;

    static final long TYPE_FREE = 0;
    static final long TYPE_CONNECTION = 1;
    static final long TYPE_RESOURCE = 2;

    static final int MAX_TEXT_BYTES = 128;

    /** The file is sparse, and 64 MiB long with this many. */
    static final int MAX_RECORDS = 128 * 1024 - 1;

    private CountersDescriptor() {}

    static int recordOffset(int index) {
        return HEADER_BYTES + index * RECORD_BYTES;
    }
}
