package io.verbflux.core.internal.jni;

import static io.verbflux.core.internal.jni.FailedQueuePair.created;
import static io.verbflux.core.internal.jni.TurnDescriptor.RECEIVES_OFFSET;
import static io.verbflux.core.internal.jni.TurnDescriptor.SENDS_OFFSET;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Named.named;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import java.nio.ByteBuffer;
import java.util.function.LongUnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class HandlesTest {
    private static final int EBADF = 9;

    private final FailedQueuePair live = new FailedQueuePair();

    @AfterEach
    void close() {
        live.close();
    }

    private static Arguments call(String name, LongUnaryOperator call) {
        return arguments(named(name, call));
    }

    /** None of them takes a protection domain. */
    static Stream<Arguments> calls() {
        return Stream.of(
                call("createPd", NativeVerbs::createPd),
                call("createCq", handle -> NativeVerbs.createCq(handle, 16, 0)),
                call("createXrcd", NativeVerbs::createXrcd),
                call("lkey", NativeVerbs::lkey),
                call("rkey", NativeVerbs::rkey),
                call("windowKey", NativeVerbs::windowKey),
                call("srqNumber", NativeVerbs::srqNumber),
                call("queryQp", handle -> NativeVerbs.queryQp(handle, new long[QueuePairDescriptor.FIELDS])),
                call("failQp", NativeVerbs::failQp),
                call("destroyMr", NativeVerbs::destroyMr),
                call("destroyMw", NativeVerbs::destroyMw),
                call("destroyCq", NativeVerbs::destroyCq),
                call("destroySrq", NativeVerbs::destroySrq),
                call("destroyXrcd", NativeVerbs::destroyXrcd),
                call("destroyQp", handle -> NativeVerbs.destroyQp(handle, handle)),
                call("detachQp", handle -> NativeVerbs.detachQp(handle, handle)),
                call("destroyDetachedQp", NativeVerbs::destroyDetachedQp),
                call("channelFd", NativeCm::channelFd),
                call("createId", handle -> NativeCm.createId(handle, NativeCm.PORT_SPACE_TCP)),
                call("disconnect", NativeCm::disconnect),
                call("destroyId", NativeCm::destroyId),
                call("destroyChannel", NativeCm::destroyChannel),
                call("turn", handle -> NativeLoop.turn(handle, 0, 0, 0, 0)),
                call("wake", NativeLoop::wake),
                call("destroyLoop", NativeLoop::destroy));
    }

    @ParameterizedTest
    @MethodSource("calls")
    void aStaleMistypedOrInventedHandleIsAnError(LongUnaryOperator call) {
        FailedQueuePair gone = new FailedQueuePair();
        gone.close();
        long[] handles = {gone.channel, gone.id, gone.cq, gone.qp, gone.loop, live.pd, 0, 1, -1, Long.MAX_VALUE};
        for (long handle : handles) {
            assertThat(call.applyAsLong(handle)).isEqualTo(-EBADF);
        }
    }

    @Test
    void aStaleHandleDoesNotReachTheObjectThatTookItsSlot() {
        long stale = created(NativeVerbs.createPd(live.device));
        assertThat(NativeVerbs.destroyPd(stale)).isZero();
        long successor = created(NativeVerbs.createPd(live.device));
        assertThat(NativeVerbs.destroyPd(stale)).isEqualTo(-EBADF);
        assertThat(NativeVerbs.destroyPd(successor)).isZero();
    }

    @Test
    void anObjectThatIsStillInUseKeepsItsHandle() {
        assertThat(NativeVerbs.destroyPd(live.pd)).isNegative().isNotEqualTo(-EBADF);
        assertThat(NativeVerbs.destroySrq(created(NativeVerbs.createSrq(live.pd, 16, 0, 0))))
                .isZero();
    }

    @Test
    void aCommandForAMistypedQueueFailsAlone() {
        int[] commands = {
            live.describe(RECEIVES_OFFSET, 0, live.cq, 1),
            live.describe(RECEIVES_OFFSET, 1, live.qp, 2),
            live.describe(SENDS_OFFSET, 0, live.pd, 3)
        };
        assertThat(NativeLoop.post(live.loop, 2, 1)).isEqualTo(TurnDescriptor.RESULT_POST_FAILED);
        int[] errors = {EBADF, 0, EBADF};
        for (int i = 0; i < commands.length; i++) {
            assertThat((int) live.area.getShort(commands[i] + CommandDescriptor.ERRNO_OFFSET))
                    .isEqualTo(errors[i]);
        }
    }

    @Test
    void aLoopRefusesAnAreaOrACountThatItWouldOverrun() {
        assertThat(NativeLoop.create(ByteBuffer.allocateDirect(64))).isEqualTo(-NativeOs.EINVAL);
        assertThat(NativeLoop.post(live.loop, TurnDescriptor.MAX_COMMANDS + 1, 0))
                .isEqualTo(-NativeOs.EINVAL);
        assertThat(NativeLoop.post(live.loop, 0, -1)).isEqualTo(-NativeOs.EINVAL);
    }
}
