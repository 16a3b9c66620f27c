package io.verbflux.internal.call;

import io.verbflux.CallInfo.Kind;
import io.verbflux.core.CallFailedException;
import io.verbflux.core.CallFailedException.Reason;
import io.verbflux.core.ResourceLimitException;
import io.verbflux.core.internal.multiplex.CallDescriptor;
import io.verbflux.core.internal.multiplex.CallFailure;
import io.verbflux.core.internal.multiplex.MultiplexedStream;
import io.verbflux.core.internal.multiplex.StreamListener;
import io.verbflux.internal.Relay;
import java.lang.System.Logger.Level;
import java.util.Objects;
import java.util.concurrent.CancellationException;
import java.util.concurrent.atomic.AtomicIntegerFieldUpdater;
import org.agrona.DirectBuffer;
import org.jspecify.annotations.Nullable;
import reactor.util.context.Context;

/** One call, at its server. The loop calls, but for what the handler's publisher signals. */
final class IncomingCall extends ValueWriter<Object> implements StreamListener {
    private static final int NOT_COUNTED = -1;

    private static final AtomicIntegerFieldUpdater<IncomingCall> COUNTED =
            AtomicIntegerFieldUpdater.newUpdater(IncomingCall.class, "countedBytes");

    private final Responder responder;
    private Context context;
    private @Nullable BoundRoute route;

    /** The handler's argument, until it has its turn. */
    private @Nullable Object argument;

    private @Nullable ChannelInput input;

    /** What it holds of the server's limits. */
    private volatile int countedBytes = NOT_COUNTED;

    /** Whether the caller will hear nothing more, so that what the handler now fails with is of no interest. */
    private volatile boolean isCut;

    IncomingCall(Responder responder, MultiplexedStream stream) {
        super(stream);
        this.responder = responder;
        this.context = responder.context;
    }

    @Override
    public Context currentContext() {
        return context;
    }

    @Override
    public void onMessage(DirectBuffer in, int offset, int length) {
        try {
            if (input == null) {
                open(in, offset, length);
            } else if (input.isWanted()) {
                input.emit(decode(in, offset, length));
            }
        } catch (Throwable t) {
            abort(t, "a request did not decode", "Use the codec that the server uses; its log has the cause.");
            return;
        }
        if (argument != null) {
            onWritable();
        }
    }

    private void open(DirectBuffer in, int offset, int length) {
        int keyBytes = CallDescriptor.keyBytes(in, offset, length);
        BoundRoute found = responder.find(in, offset, keyBytes);
        String overload = found == null ? null : responder.tryAdmit(length);
        if (found == null || overload != null) {
            stream.reset(new CallFailure(
                            found == null ? Reason.NO_SUCH_ROUTE : Reason.OVERLOADED,
                            0,
                            overload == null ? "" : overload)
                    .encode());
            return;
        }
        COUNTED.lazySet(this, length);
        route = found;
        int end = offset + length;
        int metadataBytes = CallDescriptor.lengthAt(in, offset + keyBytes, end);
        int metadataAt = offset + keyBytes + CallDescriptor.LENGTH_BYTES;
        if (metadataBytes != 0) {
            context = context.put(MetadataKey.RECEIVED, CallDescriptor.decodeMetadata(in, metadataAt, metadataBytes));
        }
        if (found.kind != Kind.REQUEST) {
            context = context.put(Relay.class, this);
        }
        if (found.kind == Kind.CHANNEL) {
            input = new ChannelInput(stream, this::onThrown);
            argument = input;
        } else {
            argument = decode(in, metadataAt + metadataBytes, end - metadataAt - metadataBytes);
        }
    }

    private Object decode(DirectBuffer in, int offset, int length) {
        return Objects.requireNonNull(
                Objects.requireNonNull(route).route.requestCodec().decode(in, offset, length),
                "the decoder returned null");
    }

    /** A handler starts only when there is room for its reply, so a caller that reads nothing causes no work. */
    @Override
    public void onWritable() {
        Object request = argument;
        if (request == null || route == null) {
            resume();
        } else if (stream.tryAcquire(route.expectedReplyBytes(0))) {
            argument = null;
            try {
                write(route.handle(request), route.route.replyCodec(), route.kind == Kind.REQUEST);
            } catch (Throwable t) {
                onThrown(t);
            }
        }
    }

    @Override
    public void onEnd(byte @Nullable [] failure) {
        if (input != null) {
            input.end(failure == null ? null : CallErrors.ofCallersPublisher(CallFailure.decode(failure)));
        } else if (route == null) {
            stream.reset(new CallFailure(Reason.FAILED, 0, "it names no route.").encode());
        }
    }

    /** A caller cancels with a reset. */
    @Override
    public void onCancel() {
        stream.reset(new byte[0]);
        onReset(new byte[0]);
    }

    @Override
    public void onReset(byte[] reason) {
        cut();
        cancelPublisher();
        if (input != null) {
            input.end(new CancellationException("the caller has ended the call"));
        }
    }

    @Override
    public void onLost(Throwable cause) {
        cut();
        if (input != null) {
            input.end(new CallFailedException(
                    Reason.OUTCOME_UNKNOWN, "the call's input is cut short: " + cause.getMessage(), cause));
        }
        cancelPublisher();
    }

    private void cut() {
        isCut = true;
        argument = null;
        release();
    }

    /** It comes before the last record, so that the caller's next call finds the room. */
    private void release() {
        int bytes = countedBytes == NOT_COUNTED ? NOT_COUNTED : COUNTED.getAndSet(this, NOT_COUNTED);
        if (bytes != NOT_COUNTED) {
            responder.release(bytes);
        }
    }

    @Override
    void onCompleting() {
        release();
        ChannelInput unfinished = input;
        if (unfinished != null) {
            stream.execute(() -> unfinished.end(new CancellationException("the handler's result has ended the call")));
        }
    }

    @Override
    void onWritten(int index, int length) {
        Objects.requireNonNull(route).noteReply(index, length);
    }

    @Override
    int expectedSecondLength() {
        return Objects.requireNonNull(route).expectedReplyBytes(1);
    }

    @Override
    void onPublisherFailed(Throwable failure) {
        onCompleting();
        stream.end(explain(failure));
    }

    @Override
    void onValueFailed(Throwable failure) {
        onCompleting();
        String what =
                failure instanceof ResourceLimitException ? "a reply was over a limit" : "a reply could not be sent";
        responder.log(Level.ERROR, what + ", for the " + route, failure);
        stream.end(new CallFailure(Reason.FAILED, 0, what + "; the server's log has the cause.").encode());
    }

    @Override
    void onThrown(Throwable failure) {
        byte[] reason = explain(failure);
        cut();
        stream.reset(reason);
        cancelPublisher();
        onCompleting();
    }

    /** Logs the handler's failure, and returns what its caller may know of it. */
    private byte[] explain(Throwable failure) {
        boolean isCallers = isCut || (input != null && input.hasFailedWith(failure));
        if (!CallErrors.isRejection(failure)) {
            responder.log(isCallers ? Level.DEBUG : Level.ERROR, "the handler of the " + route + " failed", failure);
        }
        return CallErrors.forPeer(failure, "its handler failed; the server's log has the cause.");
    }

    private void abort(Throwable failure, String what, String fix) {
        responder.log(Level.WARNING, what + (route == null ? "" : ", for the " + route), failure);
        cut();
        stream.reset(new CallFailure(Reason.FAILED, 0, what + ". " + fix).encode());
        if (input != null) {
            input.end(new CallFailedException(Reason.FAILED, what, failure));
        }
        cancelPublisher();
    }
}
