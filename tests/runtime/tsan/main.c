/* Runs the runtime's tests under ThreadSanitizer; tests.h says why. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

void tests_add(const char *name, void (*body)(void));
_Noreturn void tests_fail(const char *file, int line);

enum { MOST_TESTS = 64, TIMEOUT_SECONDS = 120 };

static struct {
    const char *name;
    void (*body)(void);
} tests[MOST_TESTS];
static int test_count;

void tests_add(const char *name, void (*body)(void))
{
    if (test_count == MOST_TESTS)
        abort();
    tests[test_count].name = name;
    tests[test_count++].body = body;
}

void tests_fail(const char *file, int line)
{
    fprintf(stderr, "%s:%d: assertion failed\n", file, line);
    _exit(1);
}

/* Helpers live until exit, and the sanitizer would wait a second for them in each test. */
const char *__tsan_default_options(void);
const char *__tsan_default_options(void)
{
    return "halt_on_error=1 atexit_sleep_ms=0 die_after_fork=0 allocator_may_return_null=1";
}

int main(void)
{
    int failures = 0;
    for (int i = 0; i < test_count; i++) {
        pid_t child = fork();
        if (child == 0) {
            alarm(TIMEOUT_SECONDS);
            tests[i].body();
            exit(0);
        }
        int status = -1;
        if (waitpid(child, &status, 0) != child || status != 0) {
            fprintf(stderr, "%s failed\n", tests[i].name);
            failures++;
        }
    }
    fprintf(stderr, "%d tests, %d failed\n", test_count, failures);
    return failures || !test_count;
}
