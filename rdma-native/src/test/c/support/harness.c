#include "harness.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TIME_LIMIT_S = 60, EXIT_SKIPPED = 77 };
enum outcome { PASSED, FAILED, SKIPPED, OUTCOMES };

struct deferred {
    void (*release)(void *object);
    void *object;
    struct deferred *earlier;
};

static struct test_case *first_test;
static struct test_case **last_test = &first_test;
static struct deferred *latest;
static const char *excluded;

void test_register(struct test_case *test)
{
    *last_test = test;
    last_test = &test->next;
}

void test_exclude(const char *text)
{
    excluded = text;
}

void test_fail(const char *file, int line, const char *format, ...)
{
    va_list arguments;

    printf("     %s:%d: ", file, line);
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    printf("\n");
    /* Not exit: a leak report about the abandoned objects would bury the message. */
    _exit(EXIT_FAILURE);
}

void test_skip(const char *reason)
{
    printf("     %s\n", reason);
    _exit(EXIT_SKIPPED);
}

void test_defer(void (*release)(void *object), void *object)
{
    struct deferred *call = malloc(sizeof *call);

    CHECK(call != NULL);
    *call = (struct deferred){release, object, latest};
    latest = call;
}

void test_release(void *object)
{
    struct deferred **link = &latest;

    while (*link != NULL && (*link)->object != object)
        link = &(*link)->earlier;
    CHECK(*link != NULL);

    struct deferred *call = *link;
    *link = call->earlier;
    call->release(object);
    free(call);
}

void test_release_all(void)
{
    while (latest != NULL)
        test_release(latest->object);
}

void *test_alloc(unsigned long bytes)
{
    void *memory = calloc(1, bytes);

    CHECK(memory != NULL);
    test_defer(free, memory);
    return memory;
}

static enum outcome run_in_child(const struct test_case *test)
{
    int status;
    pid_t child = fork();

    if (child == 0) {
        alarm(TIME_LIMIT_S);
        test->body();
        test_release_all();
        exit(EXIT_SUCCESS);
    }
    if (child < 0 || waitpid(child, &status, 0) != child) {
        perror("     cannot run the test's process");
        return FAILED;
    }
    if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_SKIPPED)
        return SKIPPED;
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM)
        printf("     still running after %d s\n", TIME_LIMIT_S);
    else if (WIFSIGNALED(status))
        printf("     killed: %s\n", strsignal(WTERMSIG(status)));
    return status == 0 ? PASSED : FAILED;
}

int test_run(const char *filter)
{
    static const char *const labels[OUTCOMES] = {"ok", "FAIL", "skip"};
    int counts[OUTCOMES] = {0};

    /* Nothing may be buffered at a fork or an _exit. */
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (const struct test_case *test = first_test; test != NULL; test = test->next) {
        const char *file = basename(test->file);
        char name[256];

        snprintf(name, sizeof name, "%.*s/%s", (int)strcspn(file, "."), file, test->name);
        if ((filter != NULL && strstr(name, filter) == NULL) ||
            (excluded != NULL && strstr(name, excluded) != NULL))
            continue;
        enum outcome outcome = run_in_child(test);
        counts[outcome]++;
        printf("%-4s %s\n", labels[outcome], name);
    }

    bool none = counts[PASSED] + counts[FAILED] + counts[SKIPPED] == 0;
    if (none)
        printf("no test's name contains \"%s\"\n", filter != NULL ? filter : "");
    printf("%d passed, %d failed", counts[PASSED], counts[FAILED]);
    if (counts[SKIPPED] > 0)
        printf(", %d skipped", counts[SKIPPED]);
    printf("\n");
    return none || counts[FAILED] > 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
