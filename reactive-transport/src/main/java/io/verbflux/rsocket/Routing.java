package io.verbflux.rsocket;

import io.netty.buffer.ByteBuf;
import io.rsocket.frame.FrameHeaderCodec;
import io.rsocket.frame.FrameType;
import io.rsocket.frame.SetupFrameCodec;

/** Chooses each frame's {@link Route}, by what the connection's first frame has settled. Any thread may call. */
final class Routing {
    private final boolean isClient;
    private final boolean hasStreams;
    private volatile boolean isResumable;
    private volatile boolean awaitsFirstFrame;

    /** Without {@code hasStreams}, as on a raw connection, stream 0 carries everything. */
    Routing(boolean isClient, boolean hasStreams) {
        this.isClient = isClient;
        this.hasStreams = hasStreams;
        this.awaitsFirstFrame = !isClient;
    }

    /** Whether it is an error that ends the connection. That goes on every route, so that it overtakes nothing. */
    static boolean isConnectionError(int streamId, FrameType type) {
        return streamId == 0 && type == FrameType.ERROR;
    }

    Route routeOf(int streamId, FrameType type) {
        // Pushed metadata must reach the peer before the requests that follow it.
        if (!hasStreams || (streamId == 0 && type != FrameType.METADATA_PUSH)) {
            return Route.CONTROL;
        }
        return !isResumable && (streamId == 0 || isOwn(streamId)) ? Route.REQUESTS : Route.REPLIES;
    }

    /** Whether this end is that stream's requester. */
    boolean isOwn(int streamId) {
        return ((streamId & 1) == 1) == isClient;
    }

    /** Resumption counts the bytes of frames at both ends, so they must then arrive in one order, and as they are. */
    boolean mayChangeFrames() {
        return !isResumable;
    }

    /** Whether a SETUP, a RESUME or the answer to that has yet to come, which nothing may overtake. */
    boolean awaitsFirstFrame() {
        return awaitsFirstFrame;
    }

    void onSending(ByteBuf frame, FrameType type) {
        if (isClient && startsResumable(frame, type)) {
            isResumable = true;
            awaitsFirstFrame = type == FrameType.RESUME;
        }
    }

    /** The loop calls, while it {@linkplain #awaitsFirstFrame awaits that}. */
    void onFirstFrame(ByteBuf frame) {
        if (startsResumable(frame, FrameHeaderCodec.frameType(frame))) {
            isResumable = true;
        }
        awaitsFirstFrame = false;
    }

    private static boolean startsResumable(ByteBuf frame, FrameType type) {
        return type == FrameType.RESUME || (type == FrameType.SETUP && SetupFrameCodec.resumeEnabled(frame));
    }
}
