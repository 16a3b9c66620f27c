package io.verbflux.internal.call;

import io.verbflux.CallInfo.Kind;
import io.verbflux.Route;
import io.verbflux.core.CallFailedException;
import io.verbflux.core.CallFailedException.Reason;
import io.verbflux.core.internal.multiplex.CallFailure;
import io.verbflux.core.internal.multiplex.MultiplexedStream;
import io.verbflux.internal.Relay;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import reactor.core.CoreSubscriber;
import reactor.util.context.Context;

/**
 * A channel, at its caller. Its publisher is subscribed only when the handler asks for a value. So a call that no handler
 * has seen can be made again.
 */
final class OutgoingChannel<Q, R> extends OutgoingCall<Q, R> {
    private final Publisher<? extends Q> values;
    private @Nullable Writer writer;
    private boolean isUnwanted;
    private volatile @Nullable Throwable publishersFailure;

    OutgoingChannel(
            Requester requester,
            Route<Q, R> route,
            Publisher<? extends Q> values,
            CoreSubscriber<? super R> subscriber) {
        super(requester, route, Kind.CHANNEL, null, subscriber);
        this.values = values;
    }

    @Override
    public void onWritable() {
        MultiplexedStream open = Objects.requireNonNull(stream);
        if (writer != null) {
            writer.resume();
        } else if (!isUnwanted && open.hasCredit()) {
            hasRun = true;
            writer = new Writer(open);
            writer.write(values, route.requestCodec(), false);
        }
    }

    @Override
    public void onCancel() {
        onFinished();
    }

    @Override
    void onFinished() {
        isUnwanted = true;
        if (writer != null) {
            writer.cancelPublisher();
        }
    }

    /** The handler has most likely failed with the publisher's error, of which it was told nothing. */
    @Override
    Throwable errorOf(CallFailure failure) {
        Throwable own = publishersFailure;
        return own == null || (failure.reason() == Reason.REJECTED && !CallErrors.isRejection(own))
                ? super.errorOf(failure)
                : asOwn(own);
    }

    /** A publisher that is itself a call may say that no handler ran, which is not true of this one. */
    private Throwable asOwn(Throwable failure) {
        return failure instanceof CallFailedException call && CallErrors.saysNotRun(call.reason())
                ? error(Reason.FAILED, "its publisher failed: " + call.getMessage(), call)
                : failure;
    }

    private final class Writer extends ValueWriter<Q> {
        private final Context context;

        Writer(MultiplexedStream stream) {
            super(stream);
            context = subscriber.currentContext().put(Relay.class, this);
        }

        @Override
        public Context currentContext() {
            return context;
        }

        @Override
        void onCompleting() {}

        @Override
        void onWritten(int index, int length) {}

        @Override
        void onPublisherFailed(Throwable failure) {
            publishersFailure = failure;
            stream.end(CallErrors.forPeer(failure, ""));
        }

        @Override
        void onValueFailed(Throwable failure) {
            failLater(Reason.FAILED, "a value could not be sent: " + failure, failure);
        }

        @Override
        void onThrown(Throwable failure) {
            requester.execute(() -> fail(asOwn(failure), true));
        }
    }
}
