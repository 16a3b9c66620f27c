package io.verbflux.spring;

import java.lang.reflect.RecordComponent;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.springframework.boot.context.properties.bind.BindHandler;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.bind.handler.NoUnboundElementsBindHandler;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.env.SystemEnvironmentPropertySource;

/**
 * Fails the start for a mistyped system property or environment variable, both of which Boot lets pass. The library has
 * some of its own, but none in these groups.
 */
final class UnknownSettings {
    private static final Map<String, Class<?>> GROUPS = Map.of(
            "runtime", VerbfluxProperties.RuntimeSettings.class,
            "server", VerbfluxProperties.ServerSettings.class,
            "rsocket", VerbfluxProperties.RSocketSettings.class,
            "webflux", VerbfluxProperties.WebFluxSettings.class,
            "pools", VerbfluxProperties.PoolSettings.class);

    /** What Kubernetes sets for a service with a name like verbflux-server. */
    private static final Pattern SERVICE_LINK = Pattern.compile(".*_(SERVICE_(HOST|PORT.*)|PORT_\\d+_[A-Z_]+)");

    private UnknownSettings() {}

    static void check(ConfigurableEnvironment environment) {
        List<String> variables = environment.getPropertySources().stream()
                .filter(SystemEnvironmentPropertySource.class::isInstance)
                .flatMap(source -> Stream.of(((SystemEnvironmentPropertySource) source).getPropertyNames()))
                .filter(name -> !SERVICE_LINK.matcher(name).matches())
                .toList();
        GROUPS.forEach((group, type) -> {
            boolean isMap = type == VerbfluxProperties.PoolSettings.class;
            Bindable<?> target = isMap ? Bindable.mapOf(String.class, type) : Bindable.of(type);
            Binder.get(environment)
                    .bind(
                            "verbflux." + group,
                            target,
                            new NoUnboundElementsBindHandler(
                                    BindHandler.DEFAULT,
                                    source -> !(source.getUnderlyingSource()
                                            instanceof SystemEnvironmentPropertySource)));
            checkVariables(variables, "VERBFLUX_" + group.toUpperCase(Locale.ROOT) + "_", isMap, type);
        });
    }

    /** A variable may have or leave out an underscore for each dash, so they are compared without any. */
    private static void checkVariables(List<String> variables, String prefix, boolean isMap, Class<?> type) {
        List<String> settings = settingsOf(type).toList();
        String known = (isMap ? ".+" : "") + "(" + String.join("|", settings).replace("_", "") + ")\\d*";
        for (String variable : variables) {
            if (variable.startsWith(prefix)
                    && !variable.substring(prefix.length()).replace("_", "").matches(known)) {
                throw new IllegalStateException(
                        "the environment variable " + variable + " is no setting of verbflux. After " + prefix
                                + (isMap ? " and the pool's name" : "") + " comes one of " + settings + ".");
            }
        }
    }

    private static Stream<String> settingsOf(Class<?> type) {
        return Stream.of(type.getRecordComponents()).flatMap(UnknownSettings::settingsOf);
    }

    private static Stream<String> settingsOf(RecordComponent component) {
        String name = component.getName().toUpperCase(Locale.ROOT);
        return component.getType().isRecord()
                ? settingsOf(component.getType()).map(inner -> name + "_" + inner)
                : Stream.of(name);
    }
}
