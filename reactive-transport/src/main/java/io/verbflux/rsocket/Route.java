package io.verbflux.rsocket;

import java.util.Arrays;

/** Which of a connection's streams carries a frame. Each has its own order and window. */
enum Route {
    /** The frames of RSocket's stream 0, which no data holds up. */
    CONTROL(0),

    /** What the sender says as a requester. The receiver leaves these unread while its replies lack room. */
    REQUESTS(1),

    /** What the sender says as a responder. These are always read, or two requesters could wait for each other. */
    REPLIES(2);

    /** How many streams both ends ask for, besides stream 0. */
    static final int TRANSPORT_STREAMS = 2;

    /** The stream's place among them. */
    final int index;

    Route(int index) {
        this.index = index;
    }

    static Route of(int index) {
        return Arrays.stream(values())
                .filter(route -> route.index == index)
                .findFirst()
                .orElseThrow();
    }
}
