package io.verbflux.perf.internal.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import picocli.CommandLine;

class UsageTest {
    @Test
    void versionIsTheBuilds() {
        assertThat(Run.of("--version").output()).matches("verbflux \\d+\\.\\d+\\.\\d+\\S*\\R");
    }

    @Test
    void everyCommandsHelpHasAnExampleThatParses() {
        assertHelp(RootCommand.commandLine());
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            ''                              | commands: demo, serve, bench
            bench                           | commands: latency, rate
            bench latnecy                   | commands: latency, rate
            bench rate --size 4x            | 4KiB
            bench rate --size 0             | from 1 to 16777216, not 0
            bench latency --size 17M        | from 1 to 16777216, not 17825792
            bench rate --seconds soon       | 500ms
            bench rate --seconds 0          | at least 1ms
            bench rate ::1:7471             | [::1]:7471
            bench rate localhost:0          | from 1 to 65535
            bench rate --provider tcp       | EMBEDDED
            bench rate --loops 0            | --loops must be from 1
            bench fan-in --peers many       | a whole number
            bench fan-in --peers 0          | --peers must be from 1
            bench read --depth 0            | --depth must be from 1
            bench read --size 2G --blocks 2 | for 2 blocks
            bench read --also a:1 --blocks 2 | with --also
            bench compare --rounds 0        | --rounds must be from 1
            bench compare --only speed      | takes latency, rate, thread-rate
            bench compare --peers zeromq    | aeron, jucx, jucx-get, jucx-mapped, netty
            bench compare --only read --peers c | leave out --peers
            bench compare --size 2M         | from 1 to 1048576
            bench compare --report /        | cannot write '/'
            bench compare --report no/such  | cannot write 'no/such'
            bench latency --rate 0          | --rate must be from 1
            bench parts --only jni          | takes turn, ring
            serve --port 65536              | from 0 to 65535
            doctor nowhere                  | localhost:7471
            doctor localhost:0              | from 1 to 65535
            qualify                         | give --listen on one host
            qualify a/b                     | 192.0.2.1:7475
            qualify localhost:0             | from 1 to 65535
            qualify localhost --only speed  | takes messages, long-messages
            qualify localhost --sizes 64,0  | from 1 to 16777216, not 0
            qualify localhost --seconds 0   | from 1ms to 60m
            qualify localhost --report /    | cannot write '/'
            qualify --listen --sizes 64     | to the host that connects
            stat me                         | such as 4242
            stat 0                          | such as 4242
            stat --id x                     | such as 7
            stat --interval 1ms             | at least 250ms
            demo --seconds 0                | from 1ms
            """)
    void aMistakeGetsOneLineThatShowsAValidForm(String line, String hint) {
        Run.of(line).assertFailed(2, hint);
    }

    private static void assertHelp(CommandLine command) {
        String name = command.getCommandSpec().qualifiedName();
        List<String> help = Run.of((name + " --help").substring("verbflux ".length()))
                .output()
                .lines()
                .toList();
        assertThat(help).as(name).contains("Example:");
        String example = help.get(help.indexOf("Example:") + 1).strip();
        assertThat(example).startsWith(name);
        RootCommand.commandLine()
                .parseArgs(example.substring("verbflux ".length()).split(" "));
        command.getSubcommands().values().forEach(UsageTest::assertHelp);
    }
}
