package io.verbflux.perf.internal.operator.doctor;

import io.verbflux.perf.internal.operator.doctor.Findings.Level;
import io.verbflux.perf.internal.operator.doctor.Machine.Port;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;

/** Checks what the kernel shows of the RDMA cards: device nodes, links and MTUs. */
record CardChecks(Machine machine, Findings findings) {
    private static final long IFF_UP = 1;
    private static final long MAX_PATH_MTU_BYTES = 4096;

    /** What the kernel takes off an interface's MTU for the headers of RoCE. */
    private static final long ROCE_HEADER_BYTES = 96;

    /** Returns whether this process can open every node. One that it cannot may hide all cards from librdmacm. */
    boolean checkNodes() {
        if (machine.cards().isEmpty()) {
            findings.add(
                    Level.NOTE,
                    "devices",
                    "this host has no RDMA device, so verbflux uses its embedded one",
                    "for Soft-RoCE: sudo rdma link add rxe0 type rxe netdev INTERFACE");
            return true;
        }
        boolean usable = checkNode("/dev/infiniband/rdma_cm", "the connection manager", "rdma_ucm");
        for (String card : machine.cards()) {
            Optional<String> node = machine.nodeOf(card);
            if (node.isEmpty()) {
                findings.add(Level.FAILURE, "nodes", card + " has no device node", "sudo modprobe ib_uverbs");
            }
            usable &= node.isPresent() && checkNode(node.get(), card, "ib_uverbs");
        }
        return usable;
    }

    private boolean checkNode(String node, String owner, String module) {
        Path path = machine.resolve(node);
        String name = node + " (" + owner + ")";
        if (Files.notExists(path)) {
            String fix = "sudo modprobe " + module + ", or in a container: --device /dev/infiniband";
            findings.add(Level.FAILURE, "nodes", name + " is missing", fix);
            return false;
        }
        if (!Files.isReadable(path) || !Files.isWritable(path)) {
            String fix = Files.exists(path) ? "sudo chmod 666 " + node : "sudo chmod 755 /dev/infiniband";
            findings.add(Level.FAILURE, "nodes", name + ": no permission to read and write it", fix);
            return false;
        }
        findings.ok("nodes", name + " can be read and written");
        return true;
    }

    void checkPorts(String card) {
        for (Port port : machine.ports(card)) {
            if (port.isActive()) {
                findings.ok("link", port + " is active");
                checkMtu(port);
            } else {
                reportInactive(port);
            }
        }
    }

    private void reportInactive(Port port) {
        long flags = machine.netdevNumber(port.netdev(), "flags").orElse(IFF_UP);
        if (port.ethernet() && (flags & IFF_UP) == 0) {
            String fix = "sudo ip link set " + port.netdev() + " up";
            findings.add(Level.FAILURE, "link", port + " is down, as its interface is switched off", fix);
        } else if (!port.ethernet() && !port.state().equals("DOWN")) {
            String message = port + " is in the state " + port.state() + ": no subnet manager has activated it";
            findings.add(Level.FAILURE, "link", message, "on one host of the fabric: sudo systemctl start opensm");
        } else {
            String look = port.ethernet() ? "ethtool " + port.netdevOrPlaceholder() : "ibstat " + port.card();
            String fix = "check the cable and the switch's port with: " + look;
            findings.add(Level.FAILURE, "link", port + " is down: it has no carrier", fix);
        }
    }

    /** On InfiniBand, the subnet manager sets the MTU, whatever the interface says. */
    private void checkMtu(Port port) {
        Optional<Long> mtu = machine.netdevNumber(port.netdev(), "mtu");
        if (!port.ethernet() || mtu.isEmpty()) {
            return;
        }
        long pathMtu = Math.min(MAX_PATH_MTU_BYTES, Long.highestOneBit(Math.max(0, mtu.get() - ROCE_HEADER_BYTES)));
        String message = port + " has an MTU of " + mtu.get() + ", so a packet carries " + pathMtu + " bytes";
        if (pathMtu == MAX_PATH_MTU_BYTES) {
            findings.ok("mtu", message);
        } else {
            String fix = "with the same on the peers and switches: sudo ip link set " + port.netdev() + " mtu 4200";
            findings.add(Level.NOTE, "mtu", message + " and not " + MAX_PATH_MTU_BYTES, fix);
        }
    }
}
