/* The exported driver functions, one for each row of hook/table.h. */
#include "hook/shapes.h"

/* Sets *function to what the wrapper should call. False if it must do no more than that. */
static inline bool enter(struct gm_hook *hook, void **function)
{
    if (gm_unlikely(!atomic_load_explicit(&gm_hooks_resolved, memory_order_acquire)))
        gm_hooks_resolve();
    /* Another tool between us and the driver may have been handed our wrapper as its own next. */
    if (gm_unlikely(gm_thread.inside)) {
        *function = hook->in_driver ? hook->in_driver : hook->next;
        return false;
    }
    *function = atomic_load_explicit(&hook->next, memory_order_acquire);
    bool can_work = atomic_load_explicit(&gm_driver_found, memory_order_acquire) ||
                    hook <= &gm_hooks[GM_HOOK_GetProcAddress_v2];
    return gm_likely(*function && can_work) && gm_enter();
}

static inline CUresult leave(CUresult result)
{
    if (gm_unlikely(result != CUDA_SUCCESS) && gm_driver_found)
        gm_context_note_error(result);
    gm_leave();
    return result;
}

static CUresult no_such_function(void)
{
    return gm_hooks_resolved ? CUDA_ERROR_NOT_SUPPORTED : CUDA_ERROR_NOT_INITIALIZED;
}

#define AS_WRAPPER(symbol, since, is_per_thread, parameters, arguments, SHAPE, ...) \
    GM_EXPORT CUresult hook_##symbol parameters __asm__("cu" #symbol);              \
    CUresult hook_##symbol parameters                                               \
    {                                                                               \
        struct gm_hook *hook = &gm_hooks[GM_HOOK_##symbol];                         \
        void *target;                                                               \
        bool entered = enter(hook, &target);                                        \
        __typeof__(hook_##symbol) *next = target;                                   \
        if (!entered)                                                               \
            return next ? next arguments : no_such_function();                      \
        const char *api __attribute__((unused)) = hook->name;                       \
        const bool per_thread __attribute__((unused)) = is_per_thread;              \
        CUresult result;                                                            \
        SHAPE(next arguments, ##__VA_ARGS__)                                        \
        return leave(result);                                                       \
    }
GM_HOOKS(AS_WRAPPER)

#define AS_ENTRY(symbol, since, is_per_thread, ...) \
    {"cu" #symbol, hook_##symbol, since, is_per_thread},
const struct gm_hook_entry gm_hook_entries[] = {GM_HOOKS(AS_ENTRY)};
