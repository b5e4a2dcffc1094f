/* The numbers and names of driver functions. */
#include "cupti_sim.h"

#include <stdlib.h>
#include <string.h>

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct driver_call *)a)->name, ((const struct driver_call *)b)->name);
}

__attribute__((constructor)) static void sort_calls(void)
{
    qsort(driver_calls, driver_call_count, sizeof *driver_calls, by_name);
}

uint32_t call_id(const char *symbol)
{
    const struct driver_call *call = bsearch(&(struct driver_call){symbol, 0}, driver_calls,
                                             driver_call_count, sizeof *driver_calls, by_name);
    return call ? call->id : 0;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t cbid, const char **name)
{
    for (size_t i = 0; name && domain == CUPTI_CB_DOMAIN_DRIVER_API && i < driver_call_count; i++) {
        if (driver_calls[i].id == cbid) {
            *name = driver_calls[i].name;
            return CUPTI_SUCCESS;
        }
    }
    return CUPTI_ERROR_INVALID_PARAMETER;
}
