package io.verbflux.internal.call;

import io.verbflux.CallInfo.Kind;
import io.verbflux.Route;
import io.verbflux.core.CallFailedException;
import io.verbflux.core.CallFailedException.Reason;
import io.verbflux.core.Codecs;
import io.verbflux.core.internal.eventloop.Tasks;
import io.verbflux.core.internal.multiplex.CallDescriptor;
import io.verbflux.core.internal.multiplex.CallFailure;
import io.verbflux.core.internal.multiplex.MultiplexedStream;
import io.verbflux.core.internal.multiplex.Multiplexer;
import io.verbflux.core.internal.multiplex.StreamListener;
import io.verbflux.core.internal.stream.ArrayCodec;
import io.verbflux.internal.FatalErrors;
import java.lang.ref.SoftReference;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLongFieldUpdater;
import org.agrona.DirectBuffer;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Subscription;
import reactor.core.CoreSubscriber;
import reactor.core.publisher.Operators;

/** One call, at its caller. Any thread may request and cancel, and the loop does the rest. */
class OutgoingCall<Q, R> implements Subscription, StreamListener, Runnable {
    static final String NOT_TAKEN =
            "the connection is ending, and no handler ran. Call again on a new one, as a pool does.";

    private static final byte[] NOTHING = {};

    @SuppressWarnings("rawtypes")
    private static final AtomicLongFieldUpdater<OutgoingCall> PENDING =
            AtomicLongFieldUpdater.newUpdater(OutgoingCall.class, "pending");

    final Requester requester;
    final Route<Q, R> route;
    final CoreSubscriber<? super R> subscriber;
    private final Kind kind;
    private final @Nullable DemandForecast forecast;

    /** Demand that the loop has yet to see. */
    private volatile long pending;

    /** No signal may overlap {@code onSubscribe}, so the call starts after it. */
    private volatile boolean isSubscribed;

    private volatile boolean isCancelled;

    /** Read without synchronization: a thread can only find itself here if it wrote that itself. */
    private @Nullable Thread subscribingThread;

    @Nullable
    MultiplexedStream stream;

    /** Whether the handler has shown that it runs, whatever the server says later. */
    boolean hasRun;

    /** Until it is sent. A channel has none. */
    private @Nullable Q request;

    /** What measuring it has made, while it waits. Softly, as no budget covers the calls that wait. */
    private @Nullable SoftReference<byte[]> serialized;

    /** A request's reply, until the end that comes with it. */
    private @Nullable R reply;

    /** The subscribing thread's, and then the loop's. */
    private long firstDemand;

    private boolean hasStarted;
    private boolean isDone;

    OutgoingCall(
            Requester requester,
            Route<Q, R> route,
            Kind kind,
            @Nullable Q request,
            CoreSubscriber<? super R> subscriber) {
        this.requester = requester;
        this.route = route;
        this.kind = kind;
        this.request = request;
        this.subscriber = subscriber;
        this.forecast = kind == Kind.REQUEST ? null : DemandForecast.of(subscriber);
    }

    final void subscribe() {
        subscribingThread = Thread.currentThread();
        subscriber.onSubscribe(this);
        subscribingThread = null;
        // A request that has its demand needs no more, and so no fence against a thread that brings some.
        if (kind != Kind.REQUEST || firstDemand == 0) {
            isSubscribed = true;
        }
        requester.onLoop(this);
    }

    @Override
    @SuppressWarnings("ReferenceEquality")
    public final void request(long count) {
        if (!Operators.validate(count)) {
            return;
        }
        if (forecast != null) {
            forecast.onRequest(count);
        }
        if (subscribingThread == Thread.currentThread()) {
            firstDemand = Operators.addCap(firstDemand, count);
        } else if (Operators.addCap(PENDING, this, count) == 0 && isSubscribed) {
            requester.onLoop(this);
        }
    }

    @Override
    public final void cancel() {
        if (!isCancelled) {
            isCancelled = true;
            requester.onLoop(this);
        }
    }

    /** Acts on what the subscriber has done. A request starts with its demand, as its reply cannot wait for any. */
    @Override
    public final void run() {
        if (isDone) {
            return;
        } else if (isCancelled) {
            finish(true);
            return;
        }
        long more = pending == 0 ? 0 : PENDING.getAndSet(this, 0);
        if (stream == null) {
            firstDemand = Operators.addCap(firstDemand, more);
        } else if (more != 0 && kind != Kind.REQUEST) {
            stream.forecast(forecastTotal());
            stream.request(more);
        }
        if (!hasStarted && (firstDemand != 0 || kind != Kind.REQUEST)) {
            hasStarted = true;
            requester.start(this);
        }
    }

    private long forecastTotal() {
        return forecast == null ? 0 : forecast.total();
    }

    /** Returns false if the request is large, and has to wait for room. */
    final boolean tryOpen(Multiplexer multiplexer, boolean askedForLarge) {
        try {
            Map<String, String> metadata = MetadataKey.OUTGOING.in(subscriber.currentContext());
            byte[] key = requester.keyOf(route, kind);
            byte[] encoded = metadata.isEmpty() ? NOTHING : CallDescriptor.encodeMetadata(metadata);
            byte[] bytes = serialized == null ? null : serialized.get();
            Opening<?> opening = bytes == null
                    ? new Opening<>(key, encoded, request, route.requestCodec())
                    : new Opening<>(key, encoded, bytes, Codecs.bytes());
            stream = multiplexer.tryOpen(
                    opening,
                    Opening.ENCODER,
                    kind != Kind.CHANNEL,
                    kind == Kind.REQUEST ? 1 : firstDemand,
                    forecastTotal(),
                    askedForLarge,
                    this);
        } catch (Throwable t) {
            Tasks.awaitRoomAfter(t);
            failLater(Reason.FAILED, "its request could not be sent, and no handler ran: " + t, t);
            return true;
        }
        if (stream != null) {
            request = null;
            serialized = null;
        } else if (request != null && route.requestCodec() instanceof ArrayCodec<Q> codec) {
            serialized = new SoftReference<>(codec.takeBytes(request));
        }
        return stream != null;
    }

    @Override
    public final void onMessage(DirectBuffer in, int offset, int length) {
        hasRun = true;
        if (isCancelled || isDone) {
            return;
        }
        R value;
        try {
            value = Objects.requireNonNull(route.replyCodec().decode(in, offset, length), "the decoder returned null");
        } catch (Throwable t) {
            Tasks.awaitRoomAfter(t);
            fail(
                    error(Reason.FAILED, "a reply did not decode: " + t + ". Use the codec that the server uses.", t),
                    true);
            return;
        }
        if (kind == Kind.REQUEST) {
            reply = value;
        } else {
            emit(value);
        }
    }

    /** Returns false if the subscriber has thrown, which drops it. */
    private boolean emit(R value) {
        try {
            subscriber.onNext(value);
            return true;
        } catch (Throwable t) {
            Tasks.awaitRoomAfter(t);
            finish(true);
            FatalErrors.report(t, subscriber);
            return false;
        }
    }

    @Override
    public final void onEnd(byte @Nullable [] failure) {
        boolean resets = kind == Kind.CHANNEL;
        if (failure != null) {
            fail(errorOf(CallFailure.decode(failure)), resets);
            return;
        }
        R value = reply;
        reply = null;
        if (finish(resets) && (value == null || emit(value))) {
            try {
                subscriber.onComplete();
            } catch (Throwable t) {
                FatalErrors.report(t, subscriber);
            }
        }
    }

    @Override
    public final void onReset(byte[] reason) {
        fail(reason.length == 0 ? error(Reason.NOT_SENT, NOT_TAKEN, null) : errorOf(CallFailure.decode(reason)), false);
    }

    @Override
    public final void onLost(Throwable cause) {
        fail(error(Reason.OUTCOME_UNKNOWN, "its handler may have run, but " + cause.getMessage(), cause), false);
    }

    @Override
    public void onWritable() {}

    @Override
    public void onCancel() {}

    /** It is over, for whatever reason. */
    void onFinished() {}

    Throwable errorOf(CallFailure failure) {
        return switch (failure.reason()) {
            case REJECTED -> CallFailedException.rejected(failure.code(), failure.text());
            case NO_SUCH_ROUTE ->
                error(
                        Reason.NO_SUCH_ROUTE,
                        "the server has no such route. Check the name, and that the server gives it a handler with "
                                + RouteKeys.setterOf(kind) + ".",
                        null);
            case OVERLOADED ->
                error(
                        Reason.OVERLOADED,
                        "the server is overloaded: " + failure.text() + ". Try later, or raise that.",
                        null);
            default -> error(Reason.FAILED, failure.text(), null);
        };
    }

    final CallFailedException error(Reason reason, String why, @Nullable Throwable cause) {
        return new CallFailedException(
                hasRun && CallErrors.saysNotRun(reason) ? Reason.OUTCOME_UNKNOWN : reason,
                "the " + RouteKeys.describe(kind, route.name()) + " to " + requester.peerName() + " failed: " + why,
                cause);
    }

    /** In a task of its own, or a subscriber that tries again at once would keep the loop. */
    final void failLater(Reason reason, String why, @Nullable Throwable cause) {
        requester.execute(() -> fail(error(reason, why, cause), true));
    }

    final void fail(Throwable failure, boolean resets) {
        if (finish(resets)) {
            try {
                subscriber.onError(failure);
            } catch (Throwable t) {
                FatalErrors.report(t, subscriber);
            }
        }
    }

    /** Returns whether the subscriber is to be told of this end. */
    private boolean finish(boolean resets) {
        if (isDone) {
            return false;
        }
        isDone = true;
        if (stream == null) {
            requester.forget(this);
        } else if (resets) {
            stream.reset(NOTHING);
        }
        onFinished();
        return !isCancelled;
    }
}
