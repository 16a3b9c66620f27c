package io.verbflux.perf.internal.operator.soak;

import java.io.IOException;

/**
 * Keeps a process stopped until it is closed. A stopped child could not notice that its parent has gone, so a shell
 * sends the signals: it continues the child when its own input ends, even if this process was killed.
 */
final class Pause implements AutoCloseable {
    private static final String SCRIPT =
            "trap '' HUP INT TERM PIPE; kill -STOP $0 || exit; echo; read -r _; kill -CONT $0";

    private final Process shell;

    private Pause(Process shell) {
        this.shell = shell;
    }

    static Pause of(long pid) throws IOException {
        Pause pause = new Pause(new ProcessBuilder("sh", "-c", SCRIPT, Long.toString(pid))
                .redirectError(ProcessBuilder.Redirect.DISCARD)
                .start());
        if (pause.shell.getInputStream().read() < 0) {
            pause.close();
            throw new IOException("cannot stop process " + pid);
        }
        return pause;
    }

    @Override
    public void close() throws IOException {
        shell.getOutputStream().close();
        shell.onExit().join();
    }
}
