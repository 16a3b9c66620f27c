package io.verbflux.perf.internal.operator.devices;

import io.verbflux.core.Device;
import io.verbflux.core.Feature;
import io.verbflux.perf.internal.text.Report;
import io.verbflux.perf.internal.text.Table;
import io.verbflux.perf.internal.text.Text;
import java.io.PrintWriter;
import java.net.InetAddress;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Prints devices, as a table or as a JSON array. */
public final class DeviceList {
    private DeviceList() {}

    public static void print(List<Device> devices, PrintWriter out, boolean json) {
        if (json) {
            Report.printJson(out, devices.stream().map(DeviceList::toJson).toList());
            return;
        }
        Table table = new Table("NAME", "PROVIDER", "DEPTH", "FEATURES", "ADDRESSES");
        for (Device device : devices) {
            table.row(
                    device.name(),
                    Text.name(device.provider()),
                    device.limits().maxInitiatorDepth(),
                    join(features(device)),
                    join(addresses(device)));
        }
        table.print(out);
    }

    private static Map<String, @Nullable Object> toJson(Device device) {
        Report limits = new Report()
                .value("max_initiator_depth", device.limits().maxInitiatorDepth())
                .value("max_responder_resources", device.limits().maxResponderResources())
                .value("max_queue_pairs", device.limits().maxQueuePairs())
                .value("max_transfer_bytes", device.limits().maxTransferBytes());
        return new Report()
                .value("name", device.name())
                .value("provider", Text.name(device.provider()))
                .value("addresses", addresses(device))
                .value("features", features(device))
                .value("limits", limits.values())
                .values();
    }

    private static List<String> addresses(Device device) {
        return device.addresses().stream().map(InetAddress::getHostAddress).toList();
    }

    private static List<String> features(Device device) {
        return Stream.of(Feature.values())
                .filter(device::supports)
                .map(Text::name)
                .toList();
    }

    private static String join(List<String> words) {
        return words.isEmpty() ? "-" : String.join(",", words);
    }
}
