package io.verbflux.perf.internal.bench.compare;

/** A responder's thread, which takes one step after another until it is closed. */
final class SpinningThread {
    private final Thread thread;
    private volatile boolean running = true;

    SpinningThread(String name, Runnable step) {
        thread = new Thread(
                () -> {
                    while (running) {
                        step.run();
                    }
                },
                name);
        thread.start();
    }

    /** Once this returns, what the steps used may be freed. */
    void stop() throws InterruptedException {
        running = false;
        thread.join();
    }
}
