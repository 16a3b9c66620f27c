package io.verbflux.samples;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import reactor.core.publisher.Flux;

@Tag("contract")
@Timeout(180)
class KeyValueStoreTest {
    private static final String HOST = System.getProperty("verbflux.test.host", "localhost");

    @Test
    void aClientFindsKeysThatCollideAndMissesOthers() {
        try (KeyValueStore store = new KeyValueStore(HOST, 3);
                KeyValueStore.Client client = new KeyValueStore.Client(HOST, store.port())) {
            store.put("Aa", "first");
            store.put("BB", "same hash");
            assertThat(client.get("C#").block()).isNull();
            store.put("C#", "that too");
            store.put("Aa", "changed");

            assertThat(Flux.just("Aa", "BB", "C#", "absent")
                            .concatMap(client::get)
                            .collectList()
                            .block())
                    .containsExactly("changed", "same hash", "that too");
            assertThatIllegalStateException().isThrownBy(() -> store.put("fourth", "no room"));
        }
    }

    @Test
    void aTornEntryIsReadAgainUntilItsUpdateIsComplete() throws Exception {
        try (KeyValueStore store = new KeyValueStore(HOST, 1);
                KeyValueStore.Client client = new KeyValueStore.Client(HOST, store.port())) {
            ByteBuffer entry = store.table.byteBuffer();
            byte[] updated = new byte[KeyValueStore.ENTRY_BYTES];
            store.put("key", "b".repeat(200));
            entry.get(0, updated);
            store.put("key", "a".repeat(200));
            entry.put(0, updated, 0, 100);

            CompletableFuture<String> value = client.get("key").toFuture();
            while (client.tornReads.get() == 0 && !value.isDone()) {
                Thread.sleep(1);
            }
            assertThat(value).isNotDone();
            entry.put(0, updated);

            assertThat(value.get()).isEqualTo("b".repeat(200));
        }
    }

    @Test
    void lookupsDuringUpdatesSeeOnlyWholeValues() throws Exception {
        List<String> values = List.of("a".repeat(200), "b".repeat(200));
        try (KeyValueStore store = new KeyValueStore(HOST, 16);
                KeyValueStore.Client client = new KeyValueStore.Client(HOST, store.port())) {
            store.put("key", values.get(0));

            CompletableFuture<List<String>> seen = Flux.range(0, 300)
                    .flatMap(i -> client.get("key"), 8)
                    .collectList()
                    .toFuture();
            for (int update = 0; update < 200_000 && !seen.isDone(); update++) {
                store.put("key", values.get(update % 2));
            }

            assertThat(seen.get()).hasSize(300).isSubsetOf(values);
        }
    }
}
