/* Copies, completion queues and fills, on the simulator. */
#include "api/simulated.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>

enum {
    BYTES = 4096
};

static gpumem_span make(gpumem_kind kind, int device)
{
    return span(ALLOCATE(BYTES, device, kind));
}

static gpumem_route route_of(gpumem_span to, gpumem_span from)
{
    static uint64_t seed;
    gpumem_copy_result result = SIZED(gpumem_copy_result);
    OK(gpumem_fill(from, GPUMEM_PATTERN_FLOATS, ++seed, NULL));
    OK(gpumem_copy(to, from, BYTES, NULL, &result));
    EXPECT_EQ(result.must_synchronize, result.route != GPUMEM_ROUTE_HOST);
    if (result.must_synchronize)
        OK(gpumem_synchronize(result.device, NULL));
    EXPECT_EQ(memcmp(to.pointer, from.pointer, BYTES), 0);
    return result.route;
}

static void print_routes(void)
{
    const gpumem_kind kinds[] = {GPUMEM_KIND_HOST, GPUMEM_KIND_PINNED, GPUMEM_KIND_DEVICE,
                                 GPUMEM_KIND_POOLED_DEVICE};
    for (int to = 0; to < 4; to++) {
        for (int from = 0; from < 4; from++)
            putchar(
                *gpumem_route_name(route_of(make(kinds[to], to / 3), make(kinds[from], from / 3))));
        putchar(to < 3 ? ' ' : '\n');
    }
}

static void routes(void)
{
    size_t failed;
    print_routes();
    gpumem_device_enable_peers(0, 0, NULL, 0, &failed);
    print_routes();
}

static void own_peer_access(void)
{
    gpumem_span first = make(GPUMEM_KIND_DEVICE, 0), second = make(GPUMEM_KIND_DEVICE, 1);
    CUcontext peer = use_primary(0);
    use_primary(1);
    OK(cuCtxEnablePeerAccess(peer, 0));
    EXPECT_EQ(route_of(first, second), GPUMEM_ROUTE_PEER);
    EXPECT_EQ(route_of(second, first), GPUMEM_ROUTE_PEER);
    OK(cuCtxDisablePeerAccess(peer));
    EXPECT_EQ(route_of(first, second), GPUMEM_ROUTE_STAGED);
}

static void copy_in_turn(gpumem_span to, gpumem_span from, CUstream stream)
{
    int gate = 0;
    gpumem_copy_result result = SIZED(gpumem_copy_result);
    hold_stream(stream, &gate, from, 7);
    OK(gpumem_copy(to, from, BYTES, OPTIONS(.stream = stream, .order_host_copy = true), &result));
    EXPECT(result.must_synchronize && is_all(to, 0));
    gpusim_signal(&gate);
    OK(gpumem_synchronize(result.device, stream));
    EXPECT(is_all(to, 7));
}

static void on_a_stream(void)
{
    CUstream stream = make_stream(1);
    copy_in_turn(make(GPUMEM_KIND_PINNED, 1), make(GPUMEM_KIND_DEVICE, 1), stream);
    copy_in_turn(make(GPUMEM_KIND_DEVICE, 0), make(GPUMEM_KIND_DEVICE, 1), stream);
    EXPECT(!current_context());

    gpumem_span to = make(GPUMEM_KIND_DEVICE, 1), from = make(GPUMEM_KIND_DEVICE, 1);
    OK(gpusim_launch(stream, &(struct gpusim_kernel){.ns = GPUSIM_SECOND,
                                                     .target = (uintptr_t)from.pointer,
                                                     .bytes = BYTES,
                                                     .value = 9}));
    OK(gpumem_copy(to, from, BYTES, OPTIONS(.stream = stream), NULL));
    EXPECT(is_all(to, 9));
}

static void host_in_order(void)
{
    static char to[3][BYTES];
    CUstream stream = make_stream(0);
    gpumem_span from = make(GPUMEM_KIND_PINNED, 0);
    copy_in_turn(on_host(to[0], BYTES), from, stream);
    use_primary(0);
    copy_in_turn(on_host(to[1], BYTES), on_host(from.pointer, BYTES), NULL);

    int gate = 0;
    gpumem_copy_result result = SIZED(gpumem_copy_result);
    hold_stream(stream, &gate, from, 8);
    OK(gpumem_copy(on_host(to[2], BYTES), from, BYTES, OPTIONS(.stream = stream), &result));
    EXPECT(!result.must_synchronize && is_all(on_host(to[2], BYTES), 7));
    gpusim_signal(&gate);
    OK(gpumem_synchronize(0, stream));
}

static void bad_copies(void)
{
    gpumem_span device = make(GPUMEM_KIND_DEVICE, 0), part;
    char small[8] = "abcdef";
    const gpumem_copy_options *label = OPTIONS(.label = "input 3");
    FAILS(gpumem_copy(on_host(small, 8), device, 9, label, NULL), INVALID,
          "gpumem_copy: input 3: 9 bytes are more than the 8 of the destination");
    FAILS(gpumem_copy(device, on_host(small, 8), 9, label, NULL), INVALID, "of the source");
    FAILS(gpumem_copy((gpumem_span){small, 8, GPUMEM_MEMORY_DEVICE, 0}, device, 8, label, NULL),
          INVALID, "input 3: cuMemcpyDtoDAsync");
    FAILS(gpumem_copy((gpumem_span){small, 8, GPUMEM_MEMORY_DEVICE, 5}, device, 8, label, NULL),
          UNSUPPORTED, "no device 5");
    OK(gpumem_slice(device, 100, 200, &part));
    FAILS(gpumem_copy(part, device, 101, NULL, NULL), INVALID, "overlap");
    OK(gpumem_copy(part, device, 100, NULL, NULL));
    OK(gpumem_copy(on_host(small + 1, 5), on_host(small, 5), 5, NULL, NULL));
    EXPECT_EQ(strcmp(small, "aabcde"), 0);
    gpusim_fail("cuMemcpyHtoDAsync", 1, 1, CUDA_ERROR_UNKNOWN);
    FAILS(gpumem_copy(device, on_host(small, 8), 8, label, NULL), DRIVER, "input 3: cuMemcpyHtoD");
}

static void in_a_capture(void)
{
    CUstream stream = make_stream(0);
    gpumem_span to = make(GPUMEM_KIND_DEVICE, 0), from = make(GPUMEM_KIND_PINNED, 0);
    OK(gpumem_fill(from, GPUMEM_PATTERN_POISON, 0, NULL));
    use_primary(0);
    OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    const gpumem_copy_options *options = OPTIONS(.stream = stream, .order_host_copy = true);
    OK(gpumem_copy(to, from, BYTES, options, &SIZED(gpumem_copy_result)));
    FAILS(gpumem_copy(to, from, BYTES, options, NULL), UNAVAILABLE, "capture");
    FAILS(gpumem_copy(from, from, BYTES, options, &SIZED(gpumem_copy_result)), UNAVAILABLE,
          "capture");
    FAILS(gpumem_fill(to, GPUMEM_PATTERN_ZEROS, 0, stream), UNAVAILABLE, "capture");
    FAILS(gpumem_synchronize(0, stream), UNAVAILABLE, "capture");
    OK(gpumem_release(ALLOCATE(MiB, 0, GPUMEM_KIND_POOLED_DEVICE)));
    OK(gpumem_trim());

    CUgraph graph;
    CUgraphExec executable;
    OK(cuStreamEndCapture(stream, &graph));
    EXPECT(is_all(to, 0));
    OK(cuGraphInstantiateWithFlags(&executable, graph, 0));
    OK(cuGraphLaunch(executable, stream));
    OK(gpumem_synchronize(0, stream));
    EXPECT(is_all(to, 0xff));
}

static gpumem_queue *queue;

static gpumem_completion next_completion(void)
{
    gpumem_completion done = SIZED(gpumem_completion);
    OK(gpumem_queue_wait(queue, GPUMEM_FOREVER, &done));
    return done;
}

static void posts(void)
{
    int gate = 0;
    CUstream stream = make_stream(0);
    gpumem_span to = make(GPUMEM_KIND_PINNED, 0), from = make(GPUMEM_KIND_DEVICE, 0);
    const gpumem_copy_options *options = OPTIONS(.stream = stream, .label = "logits");
    OK(gpumem_queue_create(&queue));
    hold_stream(stream, &gate, from, 5);
    OK(gpumem_queue_copy(queue, to, from, BYTES, options, &gate));
    OK(gpumem_queue_copy(queue, to, from, BYTES + 1, options, &to));
    OK(gpumem_queue_close(queue));
    FAILS(gpumem_queue_copy(queue, to, from, BYTES, options, NULL), CLOSED, "closed");

    gpumem_completion done = next_completion();
    EXPECT(done.user == &to);
    FAILS(done.status, INVALID, "gpumem_queue_copy: logits: 4097 bytes");
    FAILS(gpumem_queue_wait(queue, 0, &done), TIMEOUT, "0 ms");
    FAILS(gpumem_queue_wait(queue, 10, &done), TIMEOUT, "10 ms");
    FAILS(gpumem_queue_wait(queue, -2, &done), INVALID, "not a timeout");
    gpusim_signal(&gate);
    done = next_completion();
    EXPECT(done.user == &gate && done.status == GPUMEM_OK && is_all(to, 5));
    FAILS(gpumem_queue_wait(queue, GPUMEM_FOREVER, &done), CLOSED, "closed");
    OK(gpumem_queue_destroy(queue));
}

static void posts_faults(void)
{
    int gate = 0;
    CUstream stream = make_stream(0);
    gpumem_span to = make(GPUMEM_KIND_PINNED, 0), from = make(GPUMEM_KIND_DEVICE, 0);
    const gpumem_copy_options *options = OPTIONS(.stream = stream, .label = "logits");
    OK(gpumem_queue_create(&queue));
    OK(gpumem_fill(from, GPUMEM_PATTERN_POISON, 0, NULL));
    gpusim_fail("cuStreamAddCallback", 1, 1, CUDA_ERROR_OUT_OF_MEMORY);
    OK(gpumem_queue_copy(queue, to, from, BYTES, options, NULL));
    EXPECT(next_completion().status == GPUMEM_OK && is_all(to, 0xff));

    OK(gpusim_launch(
        stream, &(struct gpusim_kernel){.waits_for = &gate, .fault = CUDA_ERROR_ILLEGAL_ADDRESS}));
    OK(gpumem_queue_copy(queue, to, from, BYTES, options, NULL));
    gpusim_signal(&gate);
    FAILS(next_completion().status, DRIVER, "logits");
    EXPECT_IN(gpumem_last_error(), "CUDA error 700");
}

enum {
    WORKERS = 3,
    POSTS = 200
};

static void *count_completions(void *unused)
{
    gpumem_completion done = SIZED(gpumem_completion);
    while (gpumem_queue_wait(queue, GPUMEM_FOREVER, &done) == GPUMEM_OK) {
        OK(done.status);
        ++*(atomic_int *)done.user;
    }
    return unused;
}

static void *post_copies(void *counts)
{
    const gpumem_copy_options *options = OPTIONS(.stream = make_stream(0));
    gpumem_span to = make(GPUMEM_KIND_DEVICE, 0), from = make(GPUMEM_KIND_PINNED, 0);
    for (int post = 0; post < POSTS; post++)
        OK(gpumem_queue_copy(queue, to, from, BYTES, options, (atomic_int *)counts + post));
    return NULL;
}

static void many_waiters(void)
{
    static atomic_int counts[POSTS];
    pthread_t waiters[WORKERS], posters[WORKERS];
    OK(gpumem_queue_create(&queue));
    for (int i = 0; i < WORKERS; i++) {
        OK(pthread_create(&waiters[i], NULL, count_completions, NULL));
        OK(pthread_create(&posters[i], NULL, post_copies, counts));
    }
    for (int i = 0; i < WORKERS; i++)
        OK(pthread_join(posters[i], NULL));
    OK(gpumem_queue_close(queue));
    for (int i = 0; i < WORKERS; i++)
        OK(pthread_join(waiters[i], NULL));
    for (int post = 0; post < POSTS; post++)
        EXPECT_EQ(counts[post], WORKERS);
    OK(gpumem_queue_destroy(queue));
}

static void destroyed_in_use(void)
{
    int gate = 0;
    CUstream stream = make_stream(0);
    gpumem_span to = make(GPUMEM_KIND_PINNED, 0), from = make(GPUMEM_KIND_DEVICE, 0);
    pthread_t waiter;
    OK(gpumem_queue_create(&queue));
    OK(pthread_create(&waiter, NULL, count_completions, NULL));
    hold_stream(stream, &gate, from, 5);
    OK(gpumem_queue_copy(queue, to, from, BYTES, OPTIONS(.stream = stream), NULL));
    EXPECT_EQ(gpumem_queue_wait(queue, 20, &SIZED(gpumem_completion)), GPUMEM_ERROR_TIMEOUT);
    OK(gpumem_queue_destroy(queue));
    OK(pthread_join(waiter, NULL));
    gpusim_signal(&gate);
    OK(gpumem_synchronize(0, stream));
    EXPECT(is_all(to, 5));
}

static void constant_fills(void)
{
    for (gpumem_kind kind = GPUMEM_KIND_HOST; kind <= GPUMEM_KIND_DEVICE; kind++) {
        gpumem_span whole = make(kind, 1), part;
        OK(gpumem_fill(whole, GPUMEM_PATTERN_POISON, 0, NULL));
        EXPECT(is_all(whole, 0xff) && isnan(*(float *)whole.pointer));
        OK(gpumem_slice(whole, 1, 7, &part));
        OK(gpumem_fill(part, GPUMEM_PATTERN_ZEROS, 0, NULL));
        EXPECT_EQ(memcmp(whole.pointer, "\xff\0\0\0\0\0\0\0\xff", 9), 0);
        if (kind == GPUMEM_KIND_HOST)
            continue;
        CUstream stream = make_stream(1);
        OK(gpusim_launch(stream, &(struct gpusim_kernel){.ns = GPUSIM_SECOND,
                                                         .target = (uintptr_t)whole.pointer,
                                                         .bytes = BYTES,
                                                         .value = 3}));
        OK(gpumem_fill(whole, GPUMEM_PATTERN_ZEROS, 0, stream));
        OK(gpumem_synchronize(1, stream));
        EXPECT(is_all(whole, 0));
    }
}

static void expect_uniform(const void *numbers, size_t count, bool are_floats)
{
    size_t tenths[10] = {0};
    for (size_t i = 0; i < count; i++) {
        double number = are_floats ? ((const float *)numbers)[i] : ((const double *)numbers)[i];
        EXPECT(number >= 0 && number < 1);
        tenths[(int)(number * 10)]++;
    }
    for (int tenth = 0; tenth < 10; tenth++)
        EXPECT(tenths[tenth] > count * 98 / 1000 && tenths[tenth] < count * 102 / 1000);
}

static void random_fills(void)
{
    size_t whole_numbers = 9 * MiB, size = whole_numbers + 3;
    gpumem_span host = span(ALLOCATE(size, 0, GPUMEM_KIND_HOST));
    gpumem_span device = span(ALLOCATE(size, 0, GPUMEM_KIND_DEVICE));
    for (gpumem_pattern pattern = GPUMEM_PATTERN_FLOATS; pattern <= GPUMEM_PATTERN_DOUBLES;
         pattern++) {
        bool floats = pattern == GPUMEM_PATTERN_FLOATS;
        OK(gpumem_fill(device, GPUMEM_PATTERN_POISON, 0, NULL));
        OK(gpumem_fill(device, pattern, 42, NULL));
        OK(gpumem_fill(host, pattern, 42, NULL));
        EXPECT_EQ(memcmp(host.pointer, device.pointer, size), 0);
        expect_uniform(device.pointer, whole_numbers / (floats ? 4 : 8), floats);
        EXPECT(is_all(on_host((char *)device.pointer + whole_numbers, 3), 0));
        OK(gpumem_fill(host, pattern, 43, NULL));
        EXPECT(memcmp(host.pointer, device.pointer, 8) != 0);
    }
    /* Seed 0 gives SplitMix64's published first output, so a release cannot change the numbers. */
    OK(gpumem_fill(host, GPUMEM_PATTERN_DOUBLES, 0, NULL));
    EXPECT_EQ(*(double *)host.pointer * 0x1p53, UINT64_C(0xe220a8397b1dcdaf) >> 11);
}

SCENARIO_MAIN(SCENARIO(routes), SCENARIO(own_peer_access), SCENARIO(on_a_stream),
              SCENARIO(host_in_order), SCENARIO(bad_copies), SCENARIO(in_a_capture),
              SCENARIO(posts), SCENARIO(posts_faults), SCENARIO(many_waiters),
              SCENARIO(destroyed_in_use), SCENARIO(constant_fills), SCENARIO(random_fills))
