package io.verbflux.perf.internal.text;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.CompletionException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import reactor.core.Exceptions;

class ParsingTest {
    @ParameterizedTest
    @CsvSource({"4096,4096", "4k,4096", "4K,4096", "4KiB,4096", "4kb,4096", "64B,64", "1M,1048576", "3g,3221225472"})
    void sizesParseAsPeopleTypeThem(String text, long bytes) {
        assertThat(Sizes.parse(text)).isEqualTo(bytes);
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "k", "-1", "4x", "4ib", "1.5k", "9223372036854775808", "9007199254740992k"})
    void otherSizesGetAValidForm(String text) {
        assertThatThrownBy(() -> Sizes.parse(text)).hasMessageContainingAll("'" + text + "'", "4KiB");
    }

    @ParameterizedTest
    @CsvSource({"0,0 B", "1023,1023 B", "4096,4 KiB", "1536,1.5 KiB", "16777216,16 MiB", "3221225472,3 GiB"})
    void sizesPrintInTheLargestUnit(long bytes, String text) {
        assertThat(Sizes.format(bytes)).isEqualTo(text);
    }

    @ParameterizedTest
    @CsvSource({"10,10000", "10s,10000", "500ms,500", "500MS,500", "0.5,500", ".25s,250", "2m,120000", "0,0"})
    void durationsParseAsPeopleTypeThem(String text, long ms) {
        assertThat(Durations.parse(text)).isEqualTo(Duration.ofMillis(ms));
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "s", "-1", "ten", "1e3", "10h", "1.", "86401", "99999999999999999999999"})
    void otherDurationsGetAValidForm(String text) {
        assertThatThrownBy(() -> Durations.parse(text)).hasMessageContainingAll("'" + text + "'", "500ms");
    }

    @ParameterizedTest
    @CsvSource({
        "localhost:7471,localhost,7471",
        "127.0.0.1:0,127.0.0.1,0",
        "[::1]:65535,::1,65535",
        "[fe80::1%lo]:1,fe80::1%lo,1"
    })
    void addressesParseAndPrintAlike(String text, String host, int port) {
        assertThat(Address.parse(text)).isEqualTo(new Address(host, port)).hasToString(text);
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "localhost", "7471", ":7471", "::1:7471", "[::1]", "[]:1", "a:65536", "a:-1", "a b:1"})
    void otherAddressesGetAValidForm(String text) {
        assertThatThrownBy(() -> Address.parse(text)).hasMessageContainingAll("'" + text + "'", "[::1]:7471");
    }

    @Test
    void errorsBecomeOneLineWithoutControlCharacters() {
        Throwable wrapped = new CompletionException(Exceptions.propagate(new IOException("no.\n  Fix \u001b[2J it")));
        assertThat(Text.describe(wrapped)).isEqualTo("no. Fix \\u001b[2J it");
    }
}
