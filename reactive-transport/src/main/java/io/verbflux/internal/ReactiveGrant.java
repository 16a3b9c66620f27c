package io.verbflux.internal;

import io.verbflux.Grant;
import io.verbflux.core.Access;
import io.verbflux.core.MemoryRegion;
import io.verbflux.core.RemoteRegion;
import io.verbflux.core.internal.rma.Grants;
import io.verbflux.core.internal.rma.MemoryGrant;
import java.util.List;
import java.util.Objects;
import java.util.function.Supplier;
import reactor.core.Disposable;
import reactor.core.publisher.Mono;

/** A core grant. It is {@link Disposable} so that one whose subscriber has cancelled is revoked. */
final class ReactiveGrant implements Grant, Disposable {
    private final MemoryGrant grant;
    private final DisposalSignals disposal;

    private ReactiveGrant(MemoryGrant grant, DisposalSignals disposal) {
        this.disposal = disposal;
        this.grant = grant;
    }

    static Mono<Grant> ask(Supplier<Grants> grants, DisposalSignals disposal, MemoryRegion region, Access... access) {
        Objects.requireNonNull(region, "region");
        List<Access> rights = List.of(access);
        return Mono.<ReactiveGrant>create(sink -> {
                    DisposingSink<ReactiveGrant> result = new DisposingSink<>(sink);
                    result.onCancel(() -> {});
                    grants.get()
                            .grant(
                                    region,
                                    rights,
                                    grant -> result.succeed(new ReactiveGrant(grant, disposal)),
                                    result::fail);
                })
                .cast(Grant.class);
    }

    @Override
    public RemoteRegion remote() {
        return grant.remote();
    }

    @Override
    public Mono<Void> revoke() {
        return Mono.defer(() -> {
            grant.revoke();
            return disposal.watch(grant.ended());
        });
    }

    @Override
    public Mono<Void> revokeGracefully() {
        return Mono.defer(() -> {
            grant.revokeGracefully();
            return disposal.watch(grant.ended());
        });
    }

    @Override
    public boolean isConnectionScoped() {
        return grant.isConnectionScoped();
    }

    @Override
    public void dispose() {
        grant.revoke();
    }

    @Override
    public String toString() {
        return "grant of " + remote();
    }
}
