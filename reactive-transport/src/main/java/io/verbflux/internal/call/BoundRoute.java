package io.verbflux.internal.call;

import io.verbflux.CallInfo;
import io.verbflux.CallInfo.Kind;
import io.verbflux.Route;
import io.verbflux.core.internal.multiplex.Multiplexer;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.function.Function;
import org.agrona.DirectBuffer;
import org.reactivestreams.Publisher;
import reactor.core.publisher.Flux;

/** A route of a server that is listening. Any thread may call. */
final class BoundRoute {
    final Route<Object, Object> route;
    final Kind kind;
    final byte[] key;

    private final Function<Object, ? extends Publisher<Object>> function;
    private final Interceptors interceptors;

    /** The first two replies of its last call, as far as they decide which carrier the next call waits for. */
    private final AtomicIntegerArray expectedReplyBytes = new AtomicIntegerArray(2);

    BoundRoute(CallSettings.Handler handler, Interceptors interceptors) {
        this.route = handler.route();
        this.kind = handler.kind();
        this.key = RouteKeys.encode(kind, route.name());
        this.function = handler.function();
        this.interceptors = interceptors;
    }

    boolean hasKey(DirectBuffer in, int offset, int length) {
        if (length != key.length) {
            return false;
        }
        for (int i = 0; i < length; i++) {
            if (in.getByte(offset + i) != key[i]) {
                return false;
            }
        }
        return true;
    }

    /** Throws what the handler throws. */
    Publisher<Object> handle(Object request) {
        if (interceptors.all().isEmpty()) {
            return apply(request);
        }
        Flux<Object> replies =
                interceptors.around(new CallInfo(route.name(), kind, false), Flux.defer(() -> apply(request)));
        return kind == Kind.REQUEST ? replies.singleOrEmpty() : replies;
    }

    private Publisher<Object> apply(Object request) {
        return Objects.requireNonNull(function.apply(request), "the handler returned null");
    }

    int expectedReplyBytes(int index) {
        return expectedReplyBytes.get(index);
    }

    /** All loops read it, so it is written only when it matters. */
    void noteReply(int index, int length) {
        int bytes = Multiplexer.isLarge(length) ? length : 0;
        if (expectedReplyBytes.get(index) != bytes) {
            expectedReplyBytes.set(index, bytes);
        }
    }

    @Override
    public String toString() {
        return RouteKeys.describe(kind, route.name());
    }
}
