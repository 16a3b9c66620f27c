package io.verbflux.contract;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.TestTemplate;
import org.junit.jupiter.api.extension.ExtendWith;

/**
 * A test that takes a {@link Testbed} but is not part of every provider's contract. Without a tag it runs on the
 * embedded device only.
 */
@Target(ElementType.METHOD)
@Retention(RetentionPolicy.RUNTIME)
@TestTemplate
@ExtendWith(TestbedExtension.class)
public @interface TestbedTest {
    Coverage value() default Coverage.TRANSPORTS;
}
