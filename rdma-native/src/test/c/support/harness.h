/*
 * A small test harness. Each test runs in a process of its own, under a time limit, so a crash, a
 * hang or a changed setting affects that test alone. A program's main calls test_run.
 */
#ifndef VF_TEST_HARNESS_H
#define VF_TEST_HARNESS_H

#include <stdbool.h>

struct test_case {
    const char *file;
    const char *name;
    void (*body)(void);
    struct test_case *next;
};

#define TEST(name)                                                                                 \
    static void name(void);                                                                        \
    __attribute__((constructor)) static void register_##name(void)                                 \
    {                                                                                              \
        static struct test_case test = {__FILE__, #name, name, 0};                                 \
        test_register(&test);                                                                      \
    }                                                                                              \
    static void name(void)

/* A failed check ends the test. */
#define FAIL(...) test_fail(__FILE__, __LINE__, __VA_ARGS__)
#define CHECK(condition) ((condition) ? (void)0 : FAIL("%s is false", #condition))
#define CHECK_EQ(actual, expected) CHECK_COMPARE(actual, ==, expected)
#define CHECK_GE(actual, least) CHECK_COMPARE(actual, >=, least)
#define CHECK_LT(actual, bound) CHECK_COMPARE(actual, <, bound)
#define CHECK_OK(call) CHECK_COMPARE(call, ==, 0)

#define CHECK_COMPARE(actual, relation, expected)                                                  \
    do {                                                                                           \
        long long actual_ = (long long)(actual), expected_ = (long long)(expected);                \
        if (!(actual_ relation expected_))                                                         \
            FAIL("%s is %lld, expected %s %s (%lld)", #actual, actual_, #relation, #expected,      \
                 expected_);                                                                       \
    } while (0)

void test_register(struct test_case *test);

__attribute__((noreturn, format(printf, 3, 4))) void test_fail(const char *file, int line,
                                                               const char *format, ...);

/* Ends the test because the device lacks the capability that it needs. */
__attribute__((noreturn)) void test_skip(const char *reason);

/* Has `release` called on `object` when the test's body returns, the latest object first. */
void test_defer(void (*release)(void *object), void *object);

/* Makes the latest deferred call on `object` now, and not again. */
void test_release(void *object);
void test_release_all(void);

/* Zeroed memory whose release is deferred like any other. */
void *test_alloc(unsigned long bytes);

/* Leaves out the tests whose "file/name" contains the text. They count as nothing. */
void test_exclude(const char *text);

/*
 * Runs the tests whose "file/name" contains `filter`, or all for NULL, and prints the totals.
 * Returns the program's exit status, which is not 0 if a test failed or none matched.
 */
int test_run(const char *filter);

#endif
