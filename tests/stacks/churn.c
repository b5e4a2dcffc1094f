/* Allocates and frees for ever. SIGUSR1 holds a thread wherever it is until Python has finalised.
 */
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

int cuMemAlloc_v2(unsigned long long *block, size_t bytes);
int cuMemFree_v2(unsigned long long block);

static atomic_bool exiting;

static void hold(int number)
{
    (void)number;
    for (int waits = 0; !exiting && waits < 1000; waits++)
        usleep(2000);
}

static void release_and_linger(void)
{
    exiting = 1;
    usleep(100000);
}

void hold_on_signal(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = hold}, NULL);
    atexit(release_and_linger);
}

void churn(void)
{
    for (unsigned long long block;;) {
        if (cuMemAlloc_v2(&block, 512) == 0)
            cuMemFree_v2(block);
    }
}
