package io.verbflux.core.internal.stream;

import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * A session's sending streams together, as its ending sees them. Only the loop calls, unless a method says otherwise.
 */
final class SendStreams {
    /** All but the carriers. Each call is told its own fate, so what is lost on those is no loss of messages. */
    private final List<SendStream> ofMessages;

    private volatile List<SendStream> streams;

    private final Carriers carriers;

    SendStreams(List<SendStream> streams, Carriers carriers) {
        this.carriers = carriers;
        this.ofMessages = streams;
        this.streams = streams;
    }

    /** It joins whatever end has begun. Another thread's may miss it, but the loop repeats each of those. */
    void add(SendStream late) {
        streams = Stream.concat(streams.stream(), Stream.of(late)).toList();
        late.sends().followEndOf(own().sends());
    }

    /** The stream to the peer's {@code receive}. */
    SendStream own() {
        return streams.get(0);
    }

    /** Any thread may call. */
    void beginClosing(Supplier<RuntimeException> reason) {
        streams.forEach(stream -> stream.sends().beginClosing(reason));
    }

    /** Any thread may call. */
    void seal(Supplier<RuntimeException> reason) {
        streams.forEach(stream -> stream.sends().seal(reason));
    }

    /** Seals them unless a send is running, and returns whether it did. They must be closing. */
    boolean trySeal() {
        boolean idle = !hasSends();
        if (idle) {
            streams.forEach(stream -> stream.sends().seal());
        }
        return idle;
    }

    /** Returns whether any publisher or call was still going. They must be sealed. */
    boolean cutPublishers() {
        boolean cut = false;
        for (SendStream stream : streams) {
            cut |= stream.sends().cutPublishers();
        }
        return carriers.cut(own().sends().whySealed()) || cut;
    }

    /** See {@link SendStream#abandon}. */
    boolean abandon(Supplier<RuntimeException> reason, boolean postedToo) {
        boolean told = false;
        for (SendStream stream : streams) {
            told |= stream.abandon(reason, postedToo);
        }
        return carriers.cut(reason) || told;
    }

    /** A running call counts as one. */
    boolean hasSends() {
        return carriers.isRunning()
                || streams.stream().anyMatch(stream -> stream.sends().anyRuns());
    }

    boolean hasBacklog() {
        return streams.stream().anyMatch(SendStream::hasBacklog);
    }

    boolean isDelivered() {
        return streams.stream().allMatch(SendStream::isDelivered);
    }

    boolean hasUnsentMessages() {
        return ofMessages.stream().anyMatch(SendStream::hasBacklog);
    }

    boolean areMessagesDelivered() {
        return ofMessages.stream().allMatch(SendStream::isDelivered);
    }

    boolean isUnfinished() {
        return streams.stream().anyMatch(stream -> stream.sends().isUnfinished());
    }

    /** Any thread may call. */
    void markFinished() {
        streams.forEach(stream -> stream.sends().markFinished());
    }

    long progress() {
        return streams.stream().mapToLong(SendStream::progress).sum();
    }
}
