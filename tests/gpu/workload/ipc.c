/* Two processes share small blocks, which the driver packs together and a pool might recycle. */
#include "workload.h"

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    COUNT = 1024,
    ROUNDS = 4,
    IMPORTER_ADDS = 100
};

static void import_blocks(int channel)
{
    cudaStream_t stream = new_stream();
    cudaIpcMemHandle_t handle;
    for (uint32_t round = 0; recv(channel, &handle, sizeof handle, MSG_WAITALL) > 0; round++) {
        void *words;
        OK(cudaIpcOpenMemHandle(&words, handle, cudaIpcMemLazyEnablePeerAccess));
        expect_words(stream, words, COUNT, round, 1);
        OK(launch_add(stream, words, COUNT, IMPORTER_ADDS));
        OK(cudaStreamSynchronize(stream));
        OK(cudaIpcCloseMemHandle(words));
        EXPECT_EQ(write(channel, "", 1), 1);
    }
}

static void export_blocks(int channel)
{
    cudaStream_t stream = new_stream();
    cudaIpcMemHandle_t handle, previous = {0};
    for (uint32_t round = 0; round < ROUNDS; round++) {
        uint32_t *neighbour = new_words(COUNT), *shared = new_words(COUNT);
        OK(launch_fill(stream, neighbour, COUNT, 0xBAD00000, 0));
        OK(launch_fill(stream, shared, COUNT, round, 0));
        OK(cudaStreamSynchronize(stream));
        cudaError_t error = cudaIpcGetMemHandle(&handle, shared);
        if (error == cudaErrorNotSupported)
            skip("this GPU has no IPC", "");
        OK(error);
        EXPECT(memcmp(handle.reserved, previous.reserved, sizeof handle.reserved) != 0);
        previous = handle;

        char closed;
        EXPECT_EQ(write(channel, &handle, sizeof handle), sizeof handle);
        EXPECT_EQ(read(channel, &closed, 1), 1);
        expect_words(stream, shared, COUNT, round + IMPORTER_ADDS, 1);
        expect_words(stream, neighbour, COUNT, 0xBAD00000, 1);
        OK(cudaFree(shared));
        OK(cudaFree(neighbour));
        OK(cudaDeviceSynchronize());
    }
}

void ipc(void)
{
    int channel[2], status;
    OK(socketpair(AF_UNIX, SOCK_STREAM, 0, channel));
    /* Before any CUDA call: a child cannot use a driver that its parent started. */
    pid_t importer = fork();
    EXPECT(importer >= 0);
    if (importer == 0) {
        close(channel[0]);
        import_blocks(channel[1]);
        return;
    }
    close(channel[1]);
    export_blocks(channel[0]);
    close(channel[0]);
    EXPECT_EQ(waitpid(importer, &status, 0), importer);
    OK(status);
}
