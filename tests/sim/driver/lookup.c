/* Finding functions: cuGetProcAddress, and which symbols the dynamic loader sees. */
#include "sim.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

bool entry_matches(const struct entry_point *entry, const char *name)
{
    return !name || strcmp(entry->name, name) == 0 || strcmp(entry->symbol, name) == 0;
}

bool entry_exists(const char *name)
{
    FOR_EACH_ENTRY (row) {
        if (entry_matches(*row, name))
            return true;
    }
    return false;
}

static const struct entry_point *newest_variant(const char *name, int version, bool per_thread)
{
    const struct entry_point *best = NULL;
    FOR_EACH_ENTRY (row) {
        const struct entry_point *entry = *row;
        if (entry->version > version || entry->per_thread != per_thread ||
            strcmp(entry->name, name) != 0)
            continue;
        if (!best || entry->version > best->version)
            best = entry;
    }
    return best;
}

/* Integers and pointers travel in the same registers on both supported architectures. */
static CUresult future_variant(uintptr_t tag, uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d,
                               uintptr_t e)
{
    REQUIRE(tag == GPUSIM_FUTURE_TAG);
    CUresult (*present)(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t) =
        newest_variant(settings.future, GPUSIM_FUTURE_VERSION, false)->function;
    return present(a, b, c, d, e);
}

static CUresult not_modelled(void)
{
    return CUDA_ERROR_NOT_SUPPORTED;
}

/* Clients check that a driver has every function of its version, even ones that they never call. */
static void *find_function(const char *name, int version, bool per_thread)
{
    if (version == GPUSIM_FUTURE_VERSION && settings.future && strcmp(name, settings.future) == 0)
        return future_variant;
    const struct entry_point *entry = per_thread ? newest_variant(name, version, true) : NULL;
    if (!entry)
        entry = newest_variant(name, version, false);
    if (entry)
        return entry->function;
    for (const struct public_function *each = public_functions; each->name; each++) {
        if (each->version <= version && strcmp(each->name, name) == 0)
            return not_modelled;
    }
    return NULL;
}

API(GetProcAddress, _v2, 12000, NOTHING,
    (const char *name, void **out, int version, cuuint64_t flags,
     CUdriverProcAddressQueryResult *status),
    (name, out, version, flags, status))
{
    REQUIRE(name && out && version <= settings.version);
    REQUIRE(flags <= CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
    *out = find_function(name, version, flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
    if (!status)
        return CUDA_SUCCESS;
    if (*out)
        *status = CU_GET_PROC_ADDRESS_SUCCESS;
    else if (find_function(name, settings.version, false))
        *status = CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
    else
        *status = CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    return CUDA_SUCCESS;
}

API(GetProcAddress, , 11030, NOTHING, (const char *name, void **out, int version, cuuint64_t flags),
    (name, out, version, flags))
{
    TRY(do_GetProcAddress_v2(name, out, version, flags, NULL));
    return !*out && settings.lookup_not_found ? CUDA_ERROR_NOT_FOUND : CUDA_SUCCESS;
}

ENTRY(DriverGetVersion, , 2020, NOTHING, (int *out), PUT(out, settings.version));

/* The tables are private to NVIDIA, and the simulator has none. */
ENTRY(GetExportTable, , 3000, NOTHING, (const void **table, const CUuuid *id),
      CUDA_ERROR_NOT_SUPPORTED);

/* An older driver lacks the newer exports. The loader passes over a symbol whose value is 0, so
 * clearing that in our own symbol table lets one file stand for every version. */
void hide_newer_symbols(void)
{
    size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
    FOR_EACH_ENTRY (row) {
        Dl_info info;
        ElfW(Sym) *symbol = NULL;
        if ((*row)->version <= settings.version)
            continue;
        if (!dladdr1((*row)->function, &info, (void **)&symbol, RTLD_DL_SYMENT) || !symbol)
            die("cannot find an export to hide");
        /* The page may hold code as well. */
        char *page = (char *)&symbol->st_value - (uintptr_t)&symbol->st_value % page_size;
        if (mprotect(page, page_size, PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
            die("cannot write to the symbol table");
        symbol->st_value = 0;
        mprotect(page, page_size, PROT_READ | PROT_EXEC);
    }
}
