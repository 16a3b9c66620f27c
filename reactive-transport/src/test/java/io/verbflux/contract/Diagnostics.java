package io.verbflux.contract;

import java.lang.management.ManagementFactory;
import javax.management.JMException;
import javax.management.ObjectName;

/** The commands of {@code jcmd}, on this JVM. */
public final class Diagnostics {
    private Diagnostics() {}

    /** Collects the garbage, and lists the count, bytes and name of each class's objects, and then the totals. */
    public static String histogram() {
        return run("gcClassHistogram", new Object[] {new String[0]}, String[].class.getName());
    }

    public static String vmInfo() {
        return run("vmInfo", new Object[0]);
    }

    private static String run(String operation, Object[] arguments, String... types) {
        try {
            ObjectName commands = new ObjectName("com.sun.management:type=DiagnosticCommand");
            return (String) ManagementFactory.getPlatformMBeanServer().invoke(commands, operation, arguments, types);
        } catch (JMException e) {
            throw new AssertionError(e);
        }
    }
}
