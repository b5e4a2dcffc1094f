/* Allocates and frees for ever. */
#include <stddef.h>

int cuMemAlloc_v2(unsigned long long *block, size_t bytes);
int cuMemFree_v2(unsigned long long block);

void churn(void)
{
    for (unsigned long long block;;) {
        if (cuMemAlloc_v2(&block, 512) == 0)
            cuMemFree_v2(block);
    }
}
