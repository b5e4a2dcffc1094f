/* Assertions for test programs. Unlike assert(), they show the values and are never compiled out.
 */
#ifndef TESTS_EXPECT_H
#define TESTS_EXPECT_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline void expect_equal(long long got, long long wanted, const char *text, const char *file,
                                int line)
{
    if (got == wanted)
        return;
    fprintf(stderr, "%s:%d: %s is %lld, wanted %lld\n", file, line, text, got, wanted);
    _Exit(1);
}

#define EXPECT_EQ(got, wanted) \
    expect_equal((long long)(got), (long long)(wanted), #got, __FILE__, __LINE__)
#define EXPECT(condition) expect_equal(!!(condition), 1, #condition, __FILE__, __LINE__)
/* Success is 0 in the driver, the runtime, CUPTI and gpumem.h alike. */
#define OK(call) expect_equal((long long)(call), 0, #call, __FILE__, __LINE__)

#define KiB ((size_t)1 << 10)
#define MiB ((size_t)1 << 20)
#define GiB ((size_t)1 << 30)

/* One program holds several scenarios, and its first argument picks one. */
struct scenario {
    const char *name;
    void (*run)(void);
};

static inline int run_scenario(const struct scenario *scenarios, size_t count, const char *name)
{
    for (size_t i = 0; name && i < count; i++) {
        if (strcmp(scenarios[i].name, name) == 0) {
            scenarios[i].run();
            return 0;
        }
    }
    fprintf(stderr, "name one of these scenarios:\n");
    for (size_t i = 0; i < count; i++)
        fprintf(stderr, "  %s\n", scenarios[i].name);
    return 2;
}

#define SCENARIO(function)  \
    {                       \
#function, function \
    }
#define SCENARIO_MAIN(...)                                                             \
    int main(int argc, char **argv)                                                    \
    {                                                                                  \
        static const struct scenario all[] = {__VA_ARGS__};                            \
        return run_scenario(all, sizeof all / sizeof *all, argc > 1 ? argv[1] : NULL); \
    }

#endif
