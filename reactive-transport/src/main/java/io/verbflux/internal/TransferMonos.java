package io.verbflux.internal;

import io.verbflux.core.internal.rma.Transfer;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.LongConsumer;
import reactor.core.publisher.Mono;
import reactor.core.publisher.MonoSink;

/** Transfers that need no demand, each begun anew by every subscription. */
final class TransferMonos {
    private TransferMonos() {}

    static Mono<Void> copy(Function<Transfer.Listener, Transfer> create) {
        return FatalErrors.guard(Mono.create(sink -> start(create.apply(ending(sink)), sink)));
    }

    /** The listener's success comes after the value, and is then ignored. */
    static Mono<Long> atomic(BiFunction<LongConsumer, Transfer.Listener, Transfer> create) {
        return FatalErrors.guard(Mono.create(sink -> start(create.apply(sink::success, ending(sink)), sink)));
    }

    private static void start(Transfer transfer, MonoSink<?> sink) {
        sink.onCancel(transfer::cancel);
        transfer.start();
    }

    private static Transfer.Listener ending(MonoSink<?> sink) {
        return failure -> {
            if (failure == null) {
                sink.success();
            } else {
                sink.error(failure);
            }
        };
    }
}
