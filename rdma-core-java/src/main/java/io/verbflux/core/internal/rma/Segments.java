package io.verbflux.core.internal.rma;

/** The pairs of ranges that a {@link DirectTransfer} moves bytes between. None is empty. Only the loop calls. */
interface Segments {
    int count();

    long bytes(int segment);

    /** The range that it lies in. */
    RemoteRange remote(int segment);

    long remoteAddress(int segment);

    int rkey(int segment);

    long localAddress(int segment);

    /** Which of the {@link #reference references} keeps its local range. */
    int referenceOf(int segment);

    int references();

    RegionReference reference(int index);

    /** Ends the references. Nothing is called after it. */
    void release();

    /** Names the remote ranges in a failure. */
    String describe();
}
