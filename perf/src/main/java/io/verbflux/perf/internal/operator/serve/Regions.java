package io.verbflux.perf.internal.operator.serve;

import io.verbflux.RdmaConnection;
import io.verbflux.core.Access;
import io.verbflux.core.MemoryRegion;
import io.verbflux.core.RdmaException;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.core.RemoteRegion;
import io.verbflux.perf.internal.protocol.Fill;
import io.verbflux.perf.internal.protocol.MessageView;
import io.verbflux.perf.internal.text.Sizes;
import io.verbflux.perf.internal.text.Text;
import java.util.function.Function;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** Gives clients memory to read and write, up to a total for all of them. */
final class Regions {
    private final RdmaRuntime runtime;
    private final long maxBytes;
    private long usedBytes;

    Regions(RdmaRuntime runtime, long maxBytes) {
        this.runtime = runtime;
        this.maxBytes = maxBytes;
    }

    /** Grants a new region, passes it to {@code use}, and frees it once the client has stopped sending. */
    Mono<Void> grant(RdmaConnection connection, long sizeBytes, Function<RemoteRegion, Mono<Void>> use) {
        return Mono.using(
                        () -> allocate(sizeBytes),
                        region -> Mono.fromRunnable(() -> Fill.SERVER.applyTo(region))
                                .then(connection.grant(region, Access.READ, Access.WRITE))
                                .onErrorMap(RdmaException.class, e -> new RefusedRequest(Text.describe(e)))
                                .flatMap(grant -> use.apply(grant.remote()))
                                .then(connection.receive(new MessageView()).then()),
                        region -> {
                            release(sizeBytes);
                            region.close();
                        })
                .subscribeOn(Schedulers.boundedElastic());
    }

    private synchronized MemoryRegion allocate(long sizeBytes) {
        if (sizeBytes < 1 || sizeBytes > maxBytes - usedBytes) {
            throw new RefusedRequest("it cannot lend " + sizeBytes + " bytes, with " + Sizes.format(usedBytes)
                    + " of its " + Sizes.format(maxBytes) + " in use: ask for less, or raise its --max-region");
        }
        try {
            MemoryRegion region = runtime.allocate(sizeBytes);
            usedBytes += sizeBytes;
            return region;
        } catch (RdmaException e) {
            throw new RefusedRequest(Text.describe(e));
        }
    }

    private synchronized void release(long sizeBytes) {
        usedBytes -= sizeBytes;
    }
}
