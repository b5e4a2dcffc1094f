/* The library's life: start-up, fork and exit. */
#include "core/core.h"

#include "base/process.h"
#include "core/background.h"
#include "core/capture.h"
#include "core/instance.h"
#include "core/lifetime.h"
#include "core/reporting.h"
#include "core/site.h"
#include "core/virtual.h"
#include "report/symbols.h"
#include "trace/copies.h"
#include "trace/failures.h"
#include "trace/threads.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    PAUSE_NS = 20000
};

GM_THREAD_LOCAL struct gm_thread gm_thread = {.pushed_class = GM_CLASS_UNSET};
struct gm_core gm_core;
atomic_bool gm_started;

static struct gm_lock starting;
static atomic_bool active;
static bool forked;

/* The child can use none of the parent's blocks, and another thread may have been halfway through
 * changing any record, so it forgets them all. It frees nothing. */
static void after_fork(void)
{
    forked = true;
    active = gm_started = false;
    starting.state = GM_UNLOCKED;
    gm_thread.number = 0;
    gm_thread.has_failure = false;
    memset(&gm_ledger, 0, sizeof gm_ledger);
    memset(&gm_pool, 0, sizeof gm_pool);
    gm_core = (struct gm_core){0};
    gm_copies = (struct gm_copies){0};
    memset(&gm_failures, 0, sizeof gm_failures);
    gm_process_mark_start();
    gm_log_after_fork();
    gm_driver_after_fork();
    gm_stacks_after_fork();
    gm_symbols_after_fork();
    gm_threads_after_fork();
    gm_recorder_after_fork();
    gm_captures_after_fork();
    gm_lifetime_after_fork();
    gm_virtual_after_fork();
    gm_timing_after_fork();
    gm_reporting_after_fork();
}

bool gm_start(void)
{
    static atomic_bool watches_forks;
    static bool has_options;
    if (gm_earlier_copy())
        return false;
    if (!atomic_exchange(&watches_forks, true))
        pthread_atfork(NULL, NULL, after_fork);
    gm_lock(&starting);
    if (!has_options) {
        gm_options_load(environ);
        if (gm_options.help)
            gm_options_print_help();
        gm_sites_load_rules();
        has_options = true;
    }
    if (!gm_started)
        gm_core.pooling = gm_options.pool && gm_hooks_are_active();
    gm_started = true;
    gm_unlock(&starting);
    return true;
}

void gm_activate(void)
{
    if (active)
        return;
    gm_lock(&starting);
    bool first = !active;
    if (first) {
        gm_process_describe();
        gm_reporting_start(forked);
        active = true;
    }
    gm_unlock(&starting);
    if (first) {
        if (gm_options.pool && !gm_hooks_are_active())
            gm_warn("the pool is off, as libc or the CUDA driver was loaded before gpumem: preload "
                    "it, or link it into the program ahead of them");
        gm_symbols_prepare();
        gm_background_start();
    }
}

bool gm_is_active(void)
{
    return active;
}

void gm_finish_call(void)
{
    if (gm_timing_due)
        gm_timing_collect();
    gm_recorder_flush(false);
    gm_log_flush();
}

void gm_core_pause(void)
{
    gm_core_unlock();
    gm_sleep(PAUSE_NS);
    gm_core_lock();
}

static void at_exit(int status, void *unused)
{
    (void)unused;
    /* A child made without the fork handlers has a copy of its parent's records. */
    if (!active || getpid() != gm_process.pid)
        return;
    bool interrupted = gm_thread.inside;
    gm_thread.inside = true;
    gm_report_exit(status, interrupted);
    gm_thread.inside = interrupted;
}

void gm_loaded(void)
{
    gm_process_mark_start();
    /* Handlers run in reverse, so this one runs after every static destructor. Unlike atexit's,
     * it does not run early when this library's own destructors do. */
    on_exit(at_exit, NULL);
    if (getenv("GPUMEM_HELP"))
        gm_start();
}
