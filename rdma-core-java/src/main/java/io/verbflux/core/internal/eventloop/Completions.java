package io.verbflux.core.internal.eventloop;

/** The owner of some work requests. The loop calls. */
public interface Completions {
    /**
     * One request has completed.
     *
     * @param cookie what the owner gave with the request
     * @param status an {@code ibv_wc_status}
     * @param length what a successful receive holds
     */
    void onCompletion(int cookie, int status, int length, int qpNumber);

    /** A request was not posted. This may be called while the owner queues another, so it must only take note. */
    void onPostFailed(int errno);
}
