package io.verbflux.contract;

import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.Extension;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;
import org.junit.jupiter.api.extension.TestTemplateInvocationContext;
import org.junit.jupiter.api.extension.TestTemplateInvocationContextProvider;
import org.junit.platform.commons.support.AnnotationSupport;

/** Runs a test once for each variant, with a fresh {@link Testbed} that is checked and closed afterwards. */
final class TestbedExtension implements TestTemplateInvocationContextProvider {
    @Override
    public boolean supportsTestTemplate(ExtensionContext context) {
        return true;
    }

    @Override
    public Stream<TestTemplateInvocationContext> provideTestTemplateInvocationContexts(ExtensionContext context) {
        Coverage coverage = AnnotationSupport.findAnnotation(context.getElement(), ContractTest.class)
                .map(ContractTest::value)
                .or(() -> AnnotationSupport.findAnnotation(context.getElement(), TestbedTest.class)
                        .map(TestbedTest::value))
                .orElseThrow();
        return Variant.covering(coverage).stream().map(Invocation::new);
    }

    private static final class Invocation
            implements TestTemplateInvocationContext, BeforeEachCallback, ParameterResolver, AfterEachCallback {
        private final Variant variant;
        private Testbed testbed;

        Invocation(Variant variant) {
            this.variant = variant;
        }

        @Override
        public String getDisplayName(int invocationIndex) {
            return variant.name();
        }

        @Override
        public List<Extension> getAdditionalExtensions() {
            return List.of(this);
        }

        @Override
        public void beforeEach(ExtensionContext context) {
            testbed = new Testbed(variant);
        }

        @Override
        public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
            return parameter.getParameter().getType() == Testbed.class;
        }

        @Override
        public Object resolveParameter(ParameterContext parameter, ExtensionContext context) {
            return testbed;
        }

        @Override
        public void afterEach(ExtensionContext context) {
            if (testbed != null) {
                testbed.close();
            }
        }
    }
}
