package io.verbflux.core.internal.verbs.queue;

import static org.assertj.core.api.Assertions.assertThat;

import java.lang.reflect.Proxy;
import org.junit.jupiter.api.Test;

class PeersTest {
    private final Peers peers = new Peers();
    private final Peer first = newPeer();
    private final Peer second = newPeer();

    @Test
    void eachNumberFindsItsOwnPeer() {
        peers.add(first, 7, 100);
        peers.add(second, 8, 200);

        assertThat(peers.withQpNumber(7)).isSameAs(first);
        assertThat(peers.withQpNumber(8)).isSameAs(second);
        assertThat(peers.withQpNumber(9)).isNull();
        assertThat(peers.withQpNumber(8)).isSameAs(second);
    }

    @Test
    void aNumberThatIsUsedAgainFindsTheNewPeer() {
        peers.add(first, 7, 100);
        assertThat(peers.withQpNumber(7)).isSameAs(first);

        peers.remove(7, 100);
        assertThat(peers.withQpNumber(7)).isNull();

        peers.add(second, 7, 200);
        assertThat(peers.withQpNumber(7)).isSameAs(second);
    }

    private static Peer newPeer() {
        return (Peer) Proxy.newProxyInstance(
                Peer.class.getClassLoader(), new Class<?>[] {Peer.class}, (proxy, method, arguments) -> null);
    }
}
