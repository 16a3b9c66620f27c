package io.verbflux.core;

/** The kind of queue pair under a connection. Programs behave the same on both. */
public enum Transport {
    /** A reliable connection. Every device has it. */
    RC,
    /** Two one-way extended reliable connections, with a shared receive queue for each inbox. Needs {@link Feature#XRC}. */
    XRC
}
