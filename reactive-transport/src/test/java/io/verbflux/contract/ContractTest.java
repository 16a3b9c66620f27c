package io.verbflux.contract;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.TestTemplate;
import org.junit.jupiter.api.extension.ExtendWith;

/** A test that every provider must pass. It takes a {@link Testbed}, and runs once for each {@link Variant}. */
@Target(ElementType.METHOD)
@Retention(RetentionPolicy.RUNTIME)
@TestTemplate
@Tag("contract")
@ExtendWith(TestbedExtension.class)
public @interface ContractTest {
    Coverage value() default Coverage.TRANSPORTS;
}
