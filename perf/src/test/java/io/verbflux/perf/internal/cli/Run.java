package io.verbflux.perf.internal.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.io.PrintWriter;
import java.io.StringWriter;

/** What a command line printed and returned. */
record Run(int exitCode, String out, String err) {
    static Run of(String line) {
        StringWriter out = new StringWriter();
        StringWriter err = new StringWriter();
        int exitCode = RootCommand.commandLine()
                .setOut(new PrintWriter(out, true))
                .setErr(new PrintWriter(err, true))
                .execute(line.isEmpty() ? new String[0] : line.split(" "));
        return new Run(exitCode, out.toString(), err.toString());
    }

    String output() {
        assertThat(exitCode).as(err).isZero();
        return out;
    }

    JsonObject json() {
        return JsonParser.parseString(output()).getAsJsonObject();
    }

    void assertFailed(int expectedExitCode, String text) {
        assertThat(err).hasLineCount(1).startsWith("verbflux: ").contains(text);
        assertThat(out).isEmpty();
        assertThat(exitCode).isEqualTo(expectedExitCode);
    }
}
