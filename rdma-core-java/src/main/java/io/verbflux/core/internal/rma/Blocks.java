package io.verbflux.core.internal.rma;

/** Equal blocks from anywhere in one remote range, for consecutive places in one region. */
final class Blocks implements Segments {
    private final RemoteRange remote;
    private final long[] offsets;
    private final long blockBytes;
    private final RegionReference local;

    Blocks(RemoteRange remote, long[] offsets, long blockBytes, RegionReference local) {
        this.remote = remote;
        this.offsets = offsets;
        this.blockBytes = blockBytes;
        this.local = local;
    }

    /** Returns the offset of that block, which lies within the range. */
    static long checkedOffset(long[] offsets, int block, long blockBytes, RemoteRange remote) {
        long offset = offsets[block];
        if (!Ranges.fits(offset, blockBytes, remote.size())) {
            throw Ranges.outOfBounds("block " + block, offset, blockBytes, remote.size());
        }
        return offset;
    }

    @Override
    public int count() {
        return blockBytes == 0 ? 0 : offsets.length;
    }

    @Override
    public long bytes(int block) {
        return blockBytes;
    }

    @Override
    public RemoteRange remote(int block) {
        return remote;
    }

    /** The array is the caller's, who may have changed it since it was checked. */
    @Override
    public long remoteAddress(int block) {
        return remote.address() + checkedOffset(offsets, block, blockBytes, remote);
    }

    @Override
    public int rkey(int block) {
        return remote.rkey();
    }

    @Override
    public long localAddress(int block) {
        return local.address() + block * blockBytes;
    }

    @Override
    public int referenceOf(int block) {
        return 0;
    }

    @Override
    public int references() {
        return 1;
    }

    @Override
    public RegionReference reference(int index) {
        return local;
    }

    @Override
    public void release() {
        local.end();
    }

    @Override
    public String describe() {
        return remote.toString();
    }
}
