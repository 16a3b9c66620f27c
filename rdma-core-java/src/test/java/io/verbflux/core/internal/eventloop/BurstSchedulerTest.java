package io.verbflux.core.internal.eventloop;

import static io.verbflux.core.internal.eventloop.BurstScheduler.BURST_FRAMES;
import static io.verbflux.core.internal.eventloop.BurstScheduler.MAX_GAP_NS;
import static io.verbflux.core.internal.eventloop.BurstScheduler.MAX_IDLE_GAP_NS;
import static io.verbflux.core.internal.eventloop.BurstScheduler.SLOTS;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.core.internal.eventloop.BurstScheduler.Member;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class BurstSchedulerTest {
    private Actor scheduled;
    private long nowNs;
    private long completions;
    private boolean isCrowded = true;
    private final BurstScheduler scheduler =
            new BurstScheduler(actor -> scheduled = actor, () -> nowNs, () -> completions, () -> isCrowded);
    private final List<Integer> woken = new ArrayList<>();
    private final List<Member> members = IntStream.range(0, SLOTS + 3)
            .mapToObj(number -> scheduler.newMember(() -> woken.add(number)))
            .toList();

    @Test
    void onALoopWithFewConnectionsNobodyWaits() {
        isCrowded = false;

        assertThat(members).allMatch(member -> post(member, 3 * BURST_FRAMES) == 3 * BURST_FRAMES);
        assertThat(scheduled).isNull();
    }

    @Test
    void aLoneBacklogAmongManyConnectionsGoesOnWithoutAPause() {
        assertThat(post(members.get(0), 100 * BURST_FRAMES)).isEqualTo(100 * BURST_FRAMES);
        assertThat(scheduled).isNull();
    }

    @Test
    void burstsAreOfEqualLengthAndBeginInTheOrderOfAsking() {
        fillSlots();

        for (int round = 0; round < 3; round++) {
            for (Member member : members) {
                assertThat(post(member, Integer.MAX_VALUE)).isEqualTo(BURST_FRAMES);
                turn(0);
            }
        }

        assertThat(woken).hasSize(3 * members.size()).startsWith(SLOTS, SLOTS + 1, SLOTS + 2, 0, 1);
    }

    @Test
    void theEndOfABacklogFreesItsSlot() {
        fillSlots();

        members.get(5).onPosted(true);
        turn(0);

        assertThat(woken).containsExactly(SLOTS);
        assertThat(members.get(5).mayPost()).isFalse();
    }

    @Test
    void slowPeersLoseTheirSlotsSoonWhileTheLoopIsIdleAndMayStillFinish() {
        fillSlots();

        turn(MAX_IDLE_GAP_NS - 1);
        assertThat(woken).isEmpty();
        turn(1);
        assertThat(woken).containsExactly(SLOTS);

        assertThat(post(members.get(0), Integer.MAX_VALUE)).isEqualTo(BURST_FRAMES);
        turn(0);
        assertThat(woken).containsExactly(SLOTS);
    }

    @Test
    void theyLoseThemLaterWhileTheLoopHasOtherWork() {
        fillSlots();

        completions++;
        turn(MAX_GAP_NS - 1);
        assertThat(woken).isEmpty();
        completions++;
        turn(1);

        assertThat(woken).containsExactly(SLOTS);
    }

    @Test
    void aConnectionThatEndsTakesNoSlot() {
        fillSlots();

        members.get(0).leave();
        members.get(SLOTS).leave();
        turn(0);

        assertThat(woken).containsExactly(SLOTS + 1);
    }

    @Test
    void theLoopMaySleepOnceNobodyWaits() {
        fillSlots();

        for (int i = 0; i < 3; i++) {
            turn(MAX_GAP_NS);
        }

        assertThat(members).noneMatch(Member::isWaiting);
        assertThat(scheduled).isNull();
    }

    private void fillSlots() {
        assertThat(members.subList(0, SLOTS)).allMatch(Member::mayPost);
        assertThat(members.subList(SLOTS, members.size()))
                .noneMatch(Member::mayPost)
                .allMatch(Member::isWaiting);
    }

    private static int post(Member member, int most) {
        int frames = 0;
        for (; frames < most && member.mayPost(); frames++) {
            member.onPosted(false);
        }
        return frames;
    }

    private void turn(long elapsedNs) {
        nowNs += elapsedNs;
        Actor actor = scheduled;
        scheduled = null;
        actor.work.run();
    }
}
