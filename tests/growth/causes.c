/* Ways in which real jobs have lost GPU memory. Linked with the static runtime, as nvcc does. */
#include "growth/growth.h"
#include "growth/solver.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>

static void *worker(void *unused)
{
    take(8 * MiB); /* workspace */
    use_scratch(3);
    return unused;
}

static void short_lived_threads(void)
{
    for (int i = 0; i < 40; i++) {
        pthread_t thread;
        OK(pthread_create(&thread, NULL, worker, NULL));
        OK(pthread_join(thread, NULL));
    }
}

static NAMED void timed_call(void)
{
    cudaStream_t stream;
    cudaEvent_t done;
    OK(cudaStreamCreate(&stream)); /* stream */
    OK(cudaEventCreate(&done));    /* event */
    OK(cudaEventRecord(done, stream));
    OK(cudaStreamSynchronize(stream));
}

static void objects_per_call(void)
{
    for (int i = 0; i < 200; i++)
        timed_call();
}

static NAMED void run_as_graph(cudaStream_t stream)
{
    void *buffer = take(MiB);
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(cudaMemsetAsync(buffer, 0, KiB, stream));
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiateWithFlags(&executable, graph, 0)); /* instantiate */
    OK(cudaGraphDestroy(graph));
    OK(cudaGraphLaunch(executable, stream));
    OK(cudaStreamSynchronize(stream));
    OK(cudaFree(buffer));
}

static void graph_per_request(void)
{
    cudaStream_t stream;
    OK(cudaStreamCreate(&stream));
    for (int i = 0; i < 200; i++)
        run_as_graph(stream);
    idle_until_killed();
}

static NAMED void load_model(void)
{
    unsigned long long handle;
    void *weights = take(64 * MiB);
    OK(solver_create(&handle, 8 * MiB)); /* handle */
    OK(cudaFree(weights));
}

static void handle_per_model(void)
{
    for (int i = 0; i < 20; i++)
        load_model();
}

static NAMED int handle_request(int number)
{
    void *input = take(2 * MiB); /* input */
    if (number % 25 == 7)
        return -1;
    void *output = take(MiB); /* output */
    OK(cudaFree(output));
    OK(cudaFree(input));
    return 0;
}

static NAMED void *load_weights(void)
{
    return take(512 * MiB); /* weights */
}

static void server_with_error_path(void)
{
    load_weights();
    for (int number = 0; number < 1000; number++) {
        if (number == 500)
            await_file("more");
        handle_request(number);
    }
    idle_until_killed();
}

static void *take_batch(void *unused)
{
    void *batch;
    return cudaMalloc(&batch, 300 * MiB) == cudaSuccess ? batch : unused; /* batch */
}

static void threads_fill_the_device(void)
{
    load_weights();
    pthread_t threads[6];
    for (int i = 0; i < 6; i++)
        OK(pthread_create(&threads[i], NULL, take_batch, NULL));
    for (int i = 0; i < 6; i++) {
        void *batch;
        OK(pthread_join(threads[i], &batch));
        if (!batch)
            abort();
    }
}

static void *table;

static void free_table(void)
{
    printf("%d\n", cudaFree(table));
}

static void free_after_reset(void)
{
    table = take(16 * MiB); /* table */
    atexit(free_table);
    OK(cudaDeviceReset());
}

static NAMED void transform(void)
{
    void *staging, *input = take(4 * KiB); /* small */
    void *output = take(8 * KiB);
    OK(cudaMallocHost(&staging, 64 * KiB)); /* staging */
    OK(cudaFreeHost(staging));
    OK(cudaFree(output));
    OK(cudaFree(input));
}

static void buffers_per_call(void)
{
    for (int i = 0; i < 2000; i++)
        transform();
}

static NAMED void check_for_a_gpu(void)
{
    OK(cudaFree(NULL)); /* stray context */
}

static void rank(void)
{
    check_for_a_gpu();
    OK(cudaSetDevice((int)setting("RANK", 0))); /* own context */
    OK(cudaFree(load_weights()));
}

enum {
    FRAMES = 24
};

static NAMED void receive_frame(int from)
{
    cudaIpcMemHandle_t handle;
    void *frame;
    EXPECT_EQ(read(from, &handle, sizeof handle), sizeof handle);
    OK(cudaIpcOpenMemHandle(&frame, handle, cudaIpcMemLazyEnablePeerAccess)); /* import */
}

static void imports_left_open(void)
{
    int channel[2], status;
    OK(pipe(channel));
    pid_t consumer = fork();
    for (int i = 0; i < FRAMES; i++) {
        cudaIpcMemHandle_t handle;
        if (consumer == 0) {
            receive_frame(channel[0]);
        } else {
            OK(cudaIpcGetMemHandle(&handle, take(2 * MiB)));
            EXPECT_EQ(write(channel[1], &handle, sizeof handle), sizeof handle);
        }
    }
    EXPECT(consumer == 0 || (waitpid(consumer, &status, 0) == consumer && status == 0));
}

static void idle_segments(void)
{
    unsigned long long pool;
    load_weights();
    for (int i = 0; i < 4; i++)
        OK(solver_create(&pool, 256 * MiB));
    for (int i = 0; i < 100; i++)
        OK(cudaFree(take(64 * MiB)));
}

static struct {
    void *base;
    size_t used, size;
} arena;

static NAMED void arena_take(size_t bytes)
{
    if ((arena.used += bytes) > arena.size) {
        arena.size = arena.size ? 2 * arena.size : 4 * MiB;
        void *larger = take(arena.size); /* extend */
        OK(cudaFree(arena.base));
        arena.base = larger;
    }
}

static NAMED void remember_result(void)
{
    arena_take(MiB);
}

static NAMED void borrow_briefly(size_t bytes)
{
    arena_take(bytes);
    arena.used -= bytes;
}

static void doubling_arena(void)
{
    for (int i = 0; i < 700; i++) {
        borrow_briefly((size_t)(i % 3) * MiB);
        remember_result();
        use_scratch(1);
    }
}

static void host_leak(void)
{
    load_weights();
    use_scratch(50);
    for (;;) {
        char *log = mmap(NULL, 128 * KiB, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        EXPECT(log != MAP_FAILED);
        memset(log, 1, 128 * KiB);
        use_scratch((int)setting("GPU_CALLS", 0));
        usleep(4000);
    }
}

static void *cache[8];

static NAMED void *take_or_empty_cache(size_t bytes)
{
    void *block;
    if (cudaMalloc(&block, bytes) == cudaSuccess)
        return block;
    for (int i = 0; i < 8; i++) {
        OK(cudaFree(cache[i]));
        cache[i] = NULL;
    }
    return cudaMalloc(&block, bytes) == cudaSuccess ? block : NULL;
}

static NAMED void fill_cache(void)
{
    for (volatile int i = 0; i < 8; i++)
        cache[i] = take(100 * MiB);
}

static NAMED void *make_activations(void)
{
    void *block = take_or_empty_cache(600 * MiB); /* activations */
    EXPECT(block);
    return block;
}

static NAMED void make_gradients(void)
{
    EXPECT(!take_or_empty_cache(700 * MiB));
}

static void recovers_then_fails(void)
{
    fill_cache();
    void *activations = make_activations();
    make_gradients();
    OK(cudaFree(activations));
    exit(3);
}

SCENARIO_MAIN(SCENARIO(short_lived_threads), SCENARIO(objects_per_call),
              SCENARIO(graph_per_request), SCENARIO(handle_per_model),
              SCENARIO(server_with_error_path), SCENARIO(threads_fill_the_device),
              SCENARIO(free_after_reset), SCENARIO(buffers_per_call), SCENARIO(rank),
              SCENARIO(imports_left_open), SCENARIO(idle_segments), SCENARIO(doubling_arena),
              SCENARIO(host_leak), SCENARIO(recovers_then_fails))
