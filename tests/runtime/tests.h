/* Criterion can't start under ThreadSanitizer, whose shadow memory lies where it maps its own. There the same tests
 * are run by tsan/main.c, each in a process of its own, through the few macros that they use. */
#pragma once

#ifndef THREAD_SANITIZER

#include <criterion/criterion.h>

#else

void tests_add(const char *name, void (*body)(void));
_Noreturn void tests_fail(const char *file, int line);

#define TestSuite(suite, ...) struct suite##_suite
#define Test(suite, name) \
    static void suite##_##name(void); \
    __attribute__((constructor)) static void add_##suite##_##name(void) \
    { \
        tests_add(#suite "/" #name, suite##_##name); \
    } \
    static void suite##_##name(void)

#define cr_assert(condition, ...) ((condition) ? (void)0 : tests_fail(__FILE__, __LINE__))
#define cr_assert_eq(a, b, ...) cr_assert((a) == (b))
#define cr_assert_gt(a, b, ...) cr_assert((a) > (b))
#define cr_assert_leq(a, b, ...) cr_assert((a) <= (b))
#define cr_expect_eq cr_assert_eq

#endif
