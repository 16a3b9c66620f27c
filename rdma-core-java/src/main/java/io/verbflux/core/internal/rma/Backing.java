package io.verbflux.core.internal.rma;

import java.nio.ByteBuffer;

/** The bytes behind a region. They stay mapped until {@link #release}, for as long as this is reachable. */
interface Backing {
    long address();

    long size();

    boolean isReadOnly();

    /** Whether the pages may vanish under a copy, as a truncated file's do. It may be slow. */
    boolean isFileBacked();

    /** A new buffer, which keeps the bytes mapped while it or a buffer made from it is reachable. */
    ByteBuffer view(long offset, int length);

    /** No device can touch the bytes any more, and no more views will be asked for. */
    void release();
}
