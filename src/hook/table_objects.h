/* Rows of hook/table.h: objects that are counted, and calls that may need device memory. */
#ifndef GM_HOOK_TABLE_OBJECTS_H
#define GM_HOOK_TABLE_OBJECTS_H

/* clang-format off */
#define GM_A_GRAPH .kind = GM_KIND_GRAPH, .outlives_context = true
#define GM_A_LIBRARY .kind = GM_KIND_MODULE, .outlives_context = true
#define GM_OLD_INSTANTIATE(X, name, version) \
    ONE(X, name, version, (CUgraphExec *out, CUgraph graph, CUgraphNode *culprit, char *log, size_t size), \
        (out, graph, culprit, log, size), MAKES, *out, .kind = GM_KIND_GRAPH_EXEC)
#define GM_LIBRARY_LOAD(X, name) \
    ONE(X, name, 12000, (CUlibrary *out, const void *source, CUjit_option *jit, void **jit_values, unsigned jit_count, \
                         CUlibraryOption *options, void **values, unsigned count), \
        (out, source, jit, jit_values, jit_count, options, values, count), MAKES, *out, GM_A_LIBRARY)
#define GM_GRID CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz, \
    unsigned shared, CUstream stream, void **values

#define GM_OBJECT_HOOKS(X) \
    ONE(X, StreamCreate, 2000, (CUstream *out, unsigned flags), (out, flags), MAKES, *out, .kind = GM_KIND_STREAM) \
    ONE(X, StreamCreateWithPriority, 5050, (CUstream *out, unsigned flags, int priority), (out, flags, priority), \
        MAKES, *out, .kind = GM_KIND_STREAM) \
    ONE(X, GreenCtxStreamCreate, 12050, (CUstream *out, void *green, unsigned flags, int priority), \
        (out, green, flags, priority), MAKES, *out, .kind = GM_KIND_STREAM, .outlives_context = true) \
    ONE(X, StreamDestroy, 2000, (CUstream stream), (stream), ENDS_STREAM, stream) \
    ONE(X, StreamDestroy_v2, 4000, (CUstream stream), (stream), ENDS_STREAM, stream) \
    \
    ONE(X, EventCreate, 2000, (CUevent *out, unsigned flags), (out, flags), MAKES, *out, .kind = GM_KIND_EVENT) \
    ONE(X, IpcOpenEventHandle, 4010, (CUevent *out, CUipcEventHandle handle), (out, handle), MAKES, *out, .kind = GM_KIND_EVENT) \
    ONE(X, EventDestroy, 2000, (CUevent event), (event), ENDS, GM_KIND_EVENT, event) \
    ONE(X, EventDestroy_v2, 4000, (CUevent event), (event), ENDS, GM_KIND_EVENT, event) \
    \
    ONE(X, GraphCreate, 10000, (CUgraph *out, unsigned flags), (out, flags), MAKES, *out, GM_A_GRAPH) \
    ONE(X, GraphClone, 10000, (CUgraph *out, CUgraph original), (out, original), MAKES, *out, GM_A_GRAPH) \
    ONE(X, GraphDestroy, 10000, (CUgraph graph), (graph), ENDS, GM_KIND_GRAPH, graph) \
    GM_OLD_INSTANTIATE(X, GraphInstantiate, 10000) \
    GM_OLD_INSTANTIATE(X, GraphInstantiate_v2, 11000) \
    ONE(X, GraphInstantiateWithFlags, 11040, (CUgraphExec *out, CUgraph graph, unsigned long long flags), (out, graph, flags), \
        MAKES, *out, .kind = GM_KIND_GRAPH_EXEC) \
    SZ(X, GraphInstantiateWithParams, 12000, 12000, (CUgraphExec *out, CUgraph graph, void *wanted), (out, graph, wanted), \
        MAKES, *out, .kind = GM_KIND_GRAPH_EXEC) \
    ONE(X, GraphExecDestroy, 10000, (CUgraphExec graph), (graph), ENDS, GM_KIND_GRAPH_EXEC, graph) \
    SZ(X, GraphUpload, 11010, 11010, (CUgraphExec graph, CUstream stream), (graph, stream), LAUNCHES) \
    SZ(X, GraphLaunch, 10000, 10000, (CUgraphExec graph, CUstream stream), (graph, stream), LAUNCHES) \
    \
    ONE(X, TexObjectCreate, 5000, (CUtexObject *out, const void *resource, const void *texture, const void *view), \
        (out, resource, texture, view), MAKES, *out, .kind = GM_KIND_TEXTURE) \
    ONE(X, TexObjectDestroy, 5000, (CUtexObject texture), (texture), ENDS, GM_KIND_TEXTURE, texture) \
    ONE(X, SurfObjectCreate, 5000, (CUsurfObject *out, const void *resource), (out, resource), MAKES, *out, .kind = GM_KIND_SURFACE) \
    ONE(X, SurfObjectDestroy, 5000, (CUsurfObject surface), (surface), ENDS, GM_KIND_SURFACE, surface) \
    \
    ONE(X, ModuleLoad, 2000, (CUmodule *out, const char *file), (out, file), MAKES, *out, .kind = GM_KIND_MODULE) \
    ONE(X, ModuleLoadData, 2000, (CUmodule *out, const void *image), (out, image), MAKES, *out, .kind = GM_KIND_MODULE) \
    ONE(X, ModuleLoadDataEx, 2010, (CUmodule *out, const void *image, unsigned count, CUjit_option *options, void **values), \
        (out, image, count, options, values), MAKES, *out, .kind = GM_KIND_MODULE) \
    ONE(X, ModuleLoadFatBinary, 2000, (CUmodule *out, const void *image), (out, image), MAKES, *out, .kind = GM_KIND_MODULE) \
    ONE(X, ModuleUnload, 2000, (CUmodule module), (module), ENDS, GM_KIND_MODULE, module) \
    GM_LIBRARY_LOAD(X, LibraryLoadData) \
    GM_LIBRARY_LOAD(X, LibraryLoadFromFile) \
    ONE(X, LibraryUnload, 12000, (CUlibrary library), (library), ENDS, GM_KIND_MODULE, library) \
    \
    /* With lazy loading, code reaches the device in one of these or at its first launch. */ \
    ONE(X, ModuleGetFunction, 2000, (CUfunction *out, CUmodule module, const char *name), (out, module, name), MAY_LOAD) \
    ONE(X, LibraryGetModule, 12000, (CUmodule *out, CUlibrary library), (out, library), MAY_LOAD) \
    ONE(X, KernelGetFunction, 12000, (CUfunction *out, CUkernel kernel), (out, kernel), MAY_LOAD) \
    ONE(X, FuncLoad, 12040, (CUfunction function), (function), MAY_LOAD) \
    SZ(X, LaunchKernel, 4000, 7000, (GM_GRID, void **extra), (function, gx, gy, gz, bx, by, bz, shared, stream, values, extra), LAUNCHES) \
    SZ(X, LaunchCooperativeKernel, 9000, 9000, (GM_GRID), (function, gx, gy, gz, bx, by, bz, shared, stream, values), LAUNCHES) \
    SZ(X, LaunchKernelEx, 11060, 11060, (const CUlaunchConfig *config, CUfunction function, void **values, void **extra), \
        (config, function, values, extra), LAUNCHES)
/* clang-format on */

#endif
