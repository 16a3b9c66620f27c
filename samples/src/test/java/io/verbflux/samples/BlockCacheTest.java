package io.verbflux.samples;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import reactor.core.publisher.Flux;

@Tag("contract")
@Timeout(180)
class BlockCacheTest {
    private static final String HOST = System.getProperty("verbflux.test.host", "localhost");

    private static byte[] block(long id) {
        byte[] bytes = new byte[BlockCache.BLOCK_BYTES - (int) id * 100];
        new SplittableRandom(id).nextBytes(bytes);
        return bytes;
    }

    @Test
    void theBlockThatWasLookedUpLongestAgoIsEvicted() {
        try (BlockCache cache = new BlockCache(HOST, 2);
                BlockCacheClient client = new BlockCacheClient(HOST, cache.port())) {
            assertThat(client.get(List.of(1L)).block()).isEmpty();
            cache.put(1, block(9));
            cache.put(2, block(2));
            assertThat(client.get(List.of(2L, 1L)).block().get(1L)).isEqualTo(block(9));

            cache.put(1, block(1));
            cache.put(3, block(3));

            Map<Long, byte[]> found = client.get(List.of(1L, 2L, 3L)).block();
            assertThat(found).containsOnlyKeys(1L, 3L);
            found.forEach((id, bytes) -> assertThat(bytes).isEqualTo(block(id)));
        }
    }

    @Test
    void readersGetWholeBlocksAndStayConnectedWhileBlocksAreEvicted() throws Exception {
        List<Long> ids = LongStream.range(0, 12).boxed().toList();
        try (BlockCache cache = new BlockCache(HOST, 8);
                BlockCacheClient first = new BlockCacheClient(HOST, cache.port());
                BlockCacheClient second = new BlockCacheClient(HOST, cache.port())) {
            ids.forEach(id -> cache.put(id, block(id)));
            CompletableFuture<List<Boolean>> matches = Flux.just(first, second)
                    .flatMap(client -> client.get(ids).repeat(30))
                    .flatMapIterable(Map::entrySet)
                    .map(found -> Arrays.equals(found.getValue(), block(found.getKey())))
                    .collectList()
                    .toFuture();

            for (int put = 0; put < 200 && !matches.isDone(); put++) {
                cache.put(put % ids.size(), block(put % ids.size()));
            }

            assertThat(matches.get()).hasSizeGreaterThan(62 * 6).containsOnly(true);
        }
    }
}
