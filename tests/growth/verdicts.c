/* Programs that leak, and programs that only look as if they do. */
#include "bench/stacks.h"
#include "growth/growth.h"

#include <time.h>

enum {
    LAYERS = 40
};

static void *weights[LAYERS];

static NAMED void load_layer(int layer)
{
    static char file[KiB];
    weights[layer] = take(16 * MiB);
    OK(cudaMemcpy(weights[layer], file, sizeof file, cudaMemcpyHostToDevice));
}

static void load_model(void)
{
    for (int layer = 0; layer < LAYERS; layer++)
        load_layer(layer);
}

static NAMED void log_loss(void)
{
    take(MiB);
}

static NAMED void run_kernel(int step)
{
    void *workspace = take(2 * MiB);
    if (step % 1000 != 500)
        OK(cudaFree(workspace));
}

static NAMED void cache_result(int step)
{
    static void *results[64];
    OK(cudaFree(results[step % 64]));
    results[step % 64] = take(MiB);
}

static NAMED void queue_batch(int step)
{
    static void *queue[300];
    for (int i = 0; step % 300 == 0 && i < 300; i++)
        OK(cudaFree(queue[i]));
    queue[step % 300] = take(MiB);
}

static NAMED void plan_shape(int shape)
{
    static void *plans[50];
    if (!plans[shape])
        plans[shape] = take(MiB);
}

static NAMED void evaluate(void)
{
    OK(cudaFree(take(4 * GiB)));
}

static void train(void)
{
    unsigned seed = 1;
    load_model();
    for (int step = 0; step < 8200; step++) {
        run_kernel(step);
        cache_result(step);
        queue_batch(step);
        plan_shape(rand_r(&seed) % 50);
        if (step % 100 == 0)
            log_loss();
        if (step == 3000)
            evaluate();
    }
}

static void train_then_reset(void)
{
    train();
    OK(cudaDeviceReset());
}

static void train_then_idle(void)
{
    train();
    idle_until_killed();
}

static void few_steps_then_tidy(void)
{
    load_model();
    for (int step = 0, steps = (int)setting("STEPS", 10); step < steps; step++) {
        use_scratch(1);
        log_loss();
    }
    for (int layer = 0; layer < LAYERS; layer++)
        OK(cudaFree(weights[layer]));
    OK(cudaDeviceReset());
}

static void few_steps(void)
{
    for (int step = 0, steps = (int)setting("STEPS", 10); step < steps; step++) {
        use_scratch(1);
        log_loss();
    }
}

static void reset_each_round(void)
{
    for (int round = 0; round < 50; round++) {
        log_loss();
        use_scratch(3);
        OK(cudaDeviceReset());
    }
}

static void launch_and_leak_then_idle(void)
{
    cudaGraph_t graph;
    cudaGraphExec_t step;
    OK(cudaGraphCreate(&graph, 0));
    OK(cudaGraphInstantiateWithFlags(&step, graph, 0));
    for (int i = 0; i < 100; i++) {
        log_loss();
        OK(cudaGraphLaunch(step, NULL));
    }
    usleep(400000);
}

/* Slowly enough for snapshots to catch it halfway. */
static void load_then_idle(void)
{
    for (int layer = 0; layer < LAYERS; layer++) {
        load_layer(layer);
        usleep(4000);
    }
    idle_until_killed();
}

/* Keeps to the clock, so that a late step is made up for. */
static void pace(int per_second)
{
    static struct timespec due;
    if (!due.tv_sec)
        clock_gettime(CLOCK_MONOTONIC, &due);
    due.tv_nsec += 1000000000 / per_second;
    due.tv_sec += due.tv_nsec / 1000000000;
    due.tv_nsec %= 1000000000;
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
}

static void serve(void (*request)(int number), int warm_up)
{
    load_model();
    for (int number = 0, count = (int)setting("REQUESTS", 1000000); number < count; number++) {
        use_scratch(2);
        request(number);
        pace(number < warm_up ? 1000000 : 200);
    }
}

static void lose_a_block(int number)
{
    (void)number;
    log_loss();
}

static NAMED void lose_an_event(int number)
{
    cudaEvent_t event;
    OK(cudaEventCreateWithFlags(&event, number % 2));
}

static NAMED void extend_pool(void *unused)
{
    (void)unused;
    take(2 * MiB);
}

static void extend_from_a_new_line(int number)
{
    call_from((unsigned)number, 16, extend_pool, NULL);
}

static void leaking_server(void)
{
    serve(lose_a_block, 0);
}

static void server_losing_events(void)
{
    serve(lose_an_event, 0);
}

static void server_with_a_pool(void)
{
    serve(extend_from_a_new_line, 0);
}

static void sound_server(void)
{
    serve(cache_result, 300);
}

SCENARIO_MAIN(SCENARIO(train), SCENARIO(train_then_reset), SCENARIO(train_then_idle),
              SCENARIO(few_steps), SCENARIO(few_steps_then_tidy), SCENARIO(reset_each_round),
              SCENARIO(load_then_idle), SCENARIO(launch_and_leak_then_idle),
              SCENARIO(leaking_server), SCENARIO(server_losing_events),
              SCENARIO(server_with_a_pool), SCENARIO(sound_server))
