package io.verbflux.internal;

import io.verbflux.Grant;
import io.verbflux.core.Access;
import io.verbflux.core.MemoryRegion;
import io.verbflux.core.RemoteRegion;
import io.verbflux.core.internal.rma.Grants;
import io.verbflux.core.internal.rma.Permit;
import java.util.List;
import java.util.Objects;
import reactor.core.Disposable;
import reactor.core.publisher.Mono;

/** A core grant. It is {@link Disposable} so that one whose subscriber has cancelled is revoked. */
final class ReactiveGrant implements Grant, Disposable {
    private final Permit permit;
    private final Endings endings;

    private ReactiveGrant(Permit permit, Endings endings) {
        this.endings = endings;
        this.permit = permit;
    }

    static Mono<Grant> ask(Grants grants, Endings endings, MemoryRegion region, Access... access) {
        Objects.requireNonNull(region, "region");
        List<Access> rights = List.of(access);
        return Mono.<ReactiveGrant>create(sink -> {
                    Handover<ReactiveGrant> handover = new Handover<>(sink);
                    handover.onCancel(() -> {});
                    grants.grant(
                            region,
                            rights,
                            permit -> handover.succeed(new ReactiveGrant(permit, endings)),
                            handover::fail);
                })
                .cast(Grant.class);
    }

    @Override
    public RemoteRegion remote() {
        return permit.remote();
    }

    @Override
    public Mono<Void> revoke() {
        return Mono.defer(() -> {
            permit.revoke();
            return endings.watch(permit.ended());
        });
    }

    @Override
    public boolean isConnectionScoped() {
        return permit.isConnectionScoped();
    }

    @Override
    public void dispose() {
        permit.revoke();
    }

    @Override
    public String toString() {
        return "grant of " + remote();
    }
}
