/* Calling a function from as many different stacks as wanted. */
#ifndef BENCH_STACKS_H
#define BENCH_STACKS_H

typedef void bench_task(void *argument);

/* Runs the task `depth` frames further down, on a path that spells out `site` in binary. */
static __attribute__((noinline)) void call_from(unsigned site, int depth, bench_task *task,
                                                void *argument)
{
    /* The differing asm keeps the two calls apart, and keeps either from being a tail call. */
    if (depth == 0) {
        task(argument);
        __asm__ volatile("");
    } else if (site & 1) {
        call_from(site >> 1, depth - 1, task, argument);
        __asm__ volatile("# one");
    } else {
        call_from(site >> 1, depth - 1, task, argument);
        __asm__ volatile("# zero");
    }
}

#endif
