package io.verbflux.core.internal.protocol;

import static io.verbflux.core.internal.protocol.ConnectionState.ADMITTING;
import static io.verbflux.core.internal.protocol.ConnectionState.CLOSING;
import static io.verbflux.core.internal.protocol.ConnectionState.CONNECTING;
import static io.verbflux.core.internal.protocol.ConnectionState.DISCONNECTING;
import static io.verbflux.core.internal.protocol.ConnectionState.DISPOSED;
import static io.verbflux.core.internal.protocol.ConnectionState.OPEN;
import static io.verbflux.core.internal.protocol.ConnectionState.RELEASED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;

class LifecycleTest {
    @Test
    void anOrderlyConnectionPassesThroughEveryState() {
        Lifecycle lifecycle = new Lifecycle(CONNECTING);
        for (ConnectionState state : ConnectionState.values()) {
            lifecycle.reach(state);
            assertThat(lifecycle.state()).isEqualTo(state);
        }
    }

    @Test
    void aLateEventIsRecordedAndDoesNotMoveTheStateBack() {
        Lifecycle lifecycle = new Lifecycle(ADMITTING);
        lifecycle.reach(DISCONNECTING);
        assertThat(lifecycle.hasReached(OPEN)).isFalse();

        lifecycle.reach(OPEN);

        assertThat(lifecycle.state()).isEqualTo(DISCONNECTING);
        assertThat(lifecycle.hasReached(OPEN)).isTrue();
        assertThat(lifecycle.hasReached(CLOSING)).isFalse();
    }

    @Test
    void onlyAFailedRuntimeSkipsTheTeardown() {
        Lifecycle lifecycle = new Lifecycle(OPEN);
        assertThatThrownBy(() -> lifecycle.reach(DISPOSED)).hasMessage("from OPEN to DISPOSED");

        lifecycle.skipTo(RELEASED);

        assertThat(lifecycle.state()).isEqualTo(RELEASED);
    }
}
