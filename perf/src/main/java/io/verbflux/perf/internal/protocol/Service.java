package io.verbflux.perf.internal.protocol;

/** What a connection can ask of the server. A mark is an empty message. */
public enum Service {
    /** Sends each message back. */
    ECHO,
    /** Counts {@link NumberedMessage}s, and answers each mark with a {@link Counts}. */
    COUNT,
    /** As {@link #COUNT}, for all that any peer sends to {@link #INBOX}. This connection's marks go there too. */
    COUNT_INBOX,
    /** As {@link #COUNT}, and reads every byte. */
    SCAN,
    /** Takes {@code amount} messages, and then stays subscribed without asking for more. */
    STALL,
    /** Takes {@link NumberedMessage}s at a changing pace for {@code amount} ms, and reports its {@link Progress}. */
    PACED,
    /** Grants {@code amount} bytes of {@link Fill#SERVER} to read and write, and sends their descriptor. */
    REGION,
    /** Answers each mark with the nanoseconds of CPU time that the server's process has used. */
    CPU_TIME,
    /** Answers each mark with a {@link Footprint}. */
    FOOTPRINT;

    public static final String INBOX = "fan-in";
}
