/* The clock, and the graph of queued work. An op starts when those it follows have ended, and has
 * its effect only at its own end: when the clock passes that, or someone waits for it. */
#include "sim.h"

#include <pthread.h>
#include <time.h>

/* How often a blocked thread looks at memory that the host may write without telling anyone. */
#define POLL_NS GPUSIM_MILLISECOND
/* Shorter real waits spin, since a sleep overshoots by about this much. */
#define SPIN_NS 200000

struct edge {
    struct op *op;
    struct edge *next;
};

static uint64_t virtual_ns;
/* Ops that follow nothing unfinished. */
static struct op *unblocked;
/* Host functions in the order queued, and whether a thread is working through them. */
static struct edge *host_queue;
static bool host_thread_runs;

static uint64_t real_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * GPUSIM_SECOND + (uint64_t)now.tv_nsec;
}

uint64_t clock_now(void)
{
    static uint64_t origin;
    if (!settings.real_clock)
        return virtual_ns;
    if (!origin)
        origin = real_ns();
    return virtual_ns + real_ns() - origin;
}

void spend(uint64_t ns)
{
    if (settings.real_clock)
        this_call.owed_ns += ns;
    else
        virtual_ns += ns;
}

void spend_allocating(uint64_t ns)
{
    stats.allocator_ns += ns;
    spend(ns);
}

void pay_in_real_time(uint64_t ns)
{
    if (ns == 0)
        return;
    uint64_t end = real_ns() + ns;
    if (ns > SPIN_NS) {
        ns -= SPIN_NS;
        nanosleep(&(struct timespec){(time_t)(ns / GPUSIM_SECOND), (long)(ns % GPUSIM_SECOND)},
                  NULL);
    }
    while (real_ns() < end)
        continue;
}

/* ---- Ops ---- */

struct op *op_create(struct context *context, const struct work *work)
{
    struct op *op = NEW(struct op);
    if (work)
        op->work = *work;
    op->context = context;
    op->references = 2; /* the caller's, and its own until it is done */
    op->blockers = 1;
    op->start = clock_now();
    stats.pending_work++;
    return op;
}

void op_drop(struct op *op)
{
    if (op && --op->references == 0)
        free(op);
}

void op_keep(struct op **slot, struct op *op)
{
    if (op)
        op->references++;
    op_drop(*slot);
    *slot = op;
}

static struct edge *edge_to(struct op *op)
{
    struct edge *edge = NEW(struct edge);
    edge->op = op;
    return edge;
}

void op_follow(struct op *op, struct op *earlier)
{
    if (!earlier || earlier->done)
        return;
    struct edge *edge = edge_to(op);
    LL_PREPEND(earlier->followers, edge);
    op->blockers++;
}

static void unblock(struct op *op)
{
    if (--op->blockers == 0 && op->work.type != CU_GRAPH_NODE_TYPE_HOST)
        DL_APPEND(unblocked, op);
}

static void finish(struct op *op)
{
    op->done = true;
    stats.pending_work--;
    while (op->followers) {
        struct edge *edge = op->followers;
        op->followers = edge->next;
        edge->op->start = larger(edge->op->start, op->end);
        unblock(edge->op);
        free(edge);
    }
    op_drop(op);
    sim_wake();
}

static void land(struct op *op)
{
    struct work *work = &op->work;
    DL_DELETE(unblocked, op);
    if (work->land && (!op->context->fault || work->bookkeeping)) {
        CUresult fault = work->land(work);
        if (fault)
            context_fault(op->context, fault);
    }
    if (work->type == CU_GRAPH_NODE_TYPE_MEMCPY) {
        free(work->copy.staging);
        work->copy.record.start_ns = op->start;
        work->copy.record.end_ns = op->end;
        if (observer && observer->copy_ended)
            observer->copy_ended(&work->copy.record);
    }
    finish(op);
}

/* The op that ends first, among those that have started. */
static struct op *next_to_end(void)
{
    struct op *first = NULL;
    for (struct op *op = unblocked; op; op = op->next) {
        if (!op->scheduled) {
            if (op->work.may_start && !op->context->fault && !op->work.may_start(&op->work)) {
                op->start = larger(op->start, clock_now());
                continue;
            }
            op->scheduled = true;
            op->end = op->start + op->work.ns;
        }
        if (!first || op->end < first->end)
            first = op;
    }
    return first;
}

void work_progress(void)
{
    for (struct op *op; (op = next_to_end()) && op->end <= clock_now();)
        land(op);
}

/* Lets time pass until something has happened. */
static void pass_time(bool counts_as_blocked)
{
    struct op *op = next_to_end();
    uint64_t now = clock_now();
    if (!op) {
        stats.blocked_threads += counts_as_blocked;
        sim_sleep(POLL_NS);
        stats.blocked_threads -= counts_as_blocked;
    } else if (op->end <= now || !settings.real_clock) {
        virtual_ns += larger(op->end, now) - now;
        land(op);
    } else if (op->end - now > SPIN_NS) {
        sim_sleep(op->end - now - SPIN_NS);
    } else {
        sim_unlock();
        pay_in_real_time(op->end - now);
        sim_lock();
    }
}

void op_wait(struct op *op)
{
    if (!op || op->done)
        return;
    uint64_t began = clock_now();
    op->references++;
    while (!op->done)
        pass_time(true);
    op_drop(op);
    stats.wait_ns += clock_now() - began;
}

/* ---- Host functions run on a thread of the driver's, one at a time, outside the lock. ---- */

static struct op *take_ready_host_op(void)
{
    for (struct edge **link = &host_queue; *link; link = &(*link)->next) {
        struct edge *edge = *link;
        struct op *op = edge->op;
        if (op->blockers)
            continue;
        *link = edge->next;
        free(edge);
        return op;
    }
    return NULL;
}

/* A program may wait for its callback without calling the driver, so this thread moves time on. */
static void *run_host_functions(void *unused)
{
    sim_lock();
    while (host_queue && sim_state() == CUDA_SUCCESS) {
        struct op *op = take_ready_host_op();
        if (!op) {
            pass_time(false);
            continue;
        }
        CUresult status = op->context->fault;
        sim_unlock();
        if (op->work.host.callback)
            op->work.host.callback(op->work.host.stream, status, op->work.host.argument);
        else if (status == CUDA_SUCCESS)
            op->work.host.function(op->work.host.argument);
        sim_lock();
        op->end = clock_now();
        finish(op);
    }
    host_thread_runs = false;
    sim_unlock();
    return NULL;
}

void op_release(struct op *op)
{
    unblock(op);
    if (op->work.type != CU_GRAPH_NODE_TYPE_HOST)
        return;
    struct edge *edge = edge_to(op);
    LL_APPEND(host_queue, edge);
    sim_wake();
    if (host_thread_runs)
        return;
    pthread_t thread;
    if (pthread_create(&thread, NULL, run_host_functions, NULL) != 0)
        die("cannot start a thread");
    pthread_detach(thread);
    host_thread_runs = true;
}

/* ---- Controls ---- */

uint64_t gpusim_now(void)
{
    sim_lock();
    uint64_t now = clock_now();
    sim_unlock();
    return now;
}

void gpusim_advance(uint64_t ns)
{
    sim_lock();
    work_progress();
    virtual_ns += ns;
    work_progress();
    sim_unlock();
}

void gpusim_signal(int *flag)
{
    sim_lock();
    __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
    work_progress();
    sim_wake();
    sim_unlock();
}

void gpusim_await_blocked_threads(unsigned count)
{
    sim_lock();
    while (stats.blocked_threads < count)
        sim_sleep(POLL_NS);
    sim_unlock();
}
