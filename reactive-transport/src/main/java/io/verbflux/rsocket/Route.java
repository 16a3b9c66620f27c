package io.verbflux.rsocket;

/** Which of a connection's streams carries a frame. Each has its own order and window, and the ordinal is its number. */
enum Route {
    /** The frames of RSocket's stream 0, which no data holds up. */
    CONTROL,

    /** What the sender says as a requester. The receiver leaves these unread while its replies lack room. */
    REQUESTS,

    /** What the sender says as a responder. These are always read, or two requesters could wait for each other. */
    REPLIES;

    /** How many streams both ends ask for, besides stream 0. */
    static final int TRANSPORT_STREAMS = 2;
}
