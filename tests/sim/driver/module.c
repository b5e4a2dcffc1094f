/* Modules, libraries and their functions. Code is never read: any image has every function. */
#include "sim.h"

#include <unistd.h>

#define VARIABLE_BYTES MEBIBYTE

/* Or a variable. */
struct function {
    struct object object;
    char *name;
    bool loaded;
    CUdeviceptr address;
    struct function *next;
};

struct module {
    struct object object;
    struct function *functions;
};

static void finalize_function(void *self)
{
    free(((struct function *)self)->name);
}

static void finalize_module(void *self)
{
    for (struct function *each = ((struct module *)self)->functions, *next; each; each = next) {
        next = each->next;
        object_destroy(each);
    }
}

/* A library belongs to no context, and is charged to the current device if there is one. */
static CUresult load(void *out, const void *image, struct context *context)
{
    REQUIRE(out && image);
    struct module *module = NEW_OBJECT(struct module, MODULE, context, finalize_module);
    if (current())
        TRY(object_admit(&module->object, current()->device, settings.module_bytes));
    return PUT((void **)out, module);
}

static CUresult load_file(void *out, const char *path, struct context *context)
{
    REQUIRE(path);
    return access(path, R_OK) == 0 ? load(out, path, context) : CUDA_ERROR_FILE_NOT_FOUND;
}

ENTRY(ModuleLoad, , 2000, CONTEXT, (CUmodule * out, const char *path),
      load_file(out, path, current()));
ENTRY(ModuleLoadData, , 2000, CONTEXT, (CUmodule * out, const void *image),
      load(out, image, current()));
ENTRY(ModuleLoadFatBinary, , 2000, CONTEXT, (CUmodule * out, const void *image),
      load(out, image, current()));
ENTRY(ModuleLoadDataEx, , 2010, CONTEXT,
      (CUmodule * out, const void *image, unsigned count, void *options, void *values),
      load(out, image, current()));
ENTRY(LibraryLoadData, , 12000, INIT,
      (CUlibrary * out, const void *image, void *jit_options, void *jit_values, unsigned jit_count,
       void *options, void *values, unsigned count),
      load(out, image, NULL));
ENTRY(LibraryLoadFromFile, , 12000, INIT,
      (CUlibrary * out, const char *path, void *jit_options, void *jit_values, unsigned jit_count,
       void *options, void *values, unsigned count),
      load_file(out, path, NULL));
ENTRY(ModuleUnload, , 2000, INIT, (CUmodule handle), object_destroy_handle(handle, MODULE));
ENTRY(LibraryUnload, , 12000, INIT, (CUlibrary handle), object_destroy_handle(handle, MODULE));
ENTRY(ModuleGetLoadingMode, , 11070, INIT, (CUmoduleLoadingMode * out),
      PUT(out, CU_MODULE_LAZY_LOADING));

API(LibraryGetKernel, , 12000, INIT, (CUfunction * out, void *handle, const char *name),
    (out, handle, name))
{
    struct module *module;
    struct function *function;
    FIND(module, handle, MODULE);
    REQUIRE(out && name);
    for (function = module->functions; function; function = function->next) {
        if (strcmp(function->name, name) == 0)
            return PUT(out, (CUfunction)function);
    }
    function = NEW_OBJECT(struct function, FUNCTION, NULL, finalize_function);
    function->name = strdup(name);
    LL_PREPEND(module->functions, function);
    return PUT(out, (CUfunction)function);
}

CUresult function_load(CUfunction handle, int device)
{
    struct function *function;
    FIND(function, handle, FUNCTION);
    if (function->loaded)
        return CUDA_SUCCESS;
    function->object.device = device;
    TRY(object_charge(&function->object, settings.function_bytes));
    function->loaded = true;
    return CUDA_SUCCESS;
}

ENTRY(FuncLoad, , 12040, CONTEXT, (CUfunction handle), function_load(handle, current()->device));

API(KernelGetFunction, , 12000, CONTEXT, (CUfunction * out, CUfunction kernel), (out, kernel))
{
    TRY(function_load(kernel, current()->device));
    return PUT(out, kernel);
}

API(ModuleGetFunction, , 2000, CONTEXT, (CUfunction * out, CUmodule module, const char *name),
    (out, module, name))
{
    CUfunction function;
    TRY(do_LibraryGetKernel(&function, module, name));
    return do_KernelGetFunction(out, function);
}

/* Any name is a variable too, whose memory lasts as long as the context. */
API(ModuleGetGlobal, _v2, 3020, CONTEXT,
    (CUdeviceptr * out, size_t *size, CUmodule module, const char *name), (out, size, module, name))
{
    CUfunction handle;
    TRY(do_LibraryGetKernel(&handle, module, name));
    struct function *variable = (struct function *)handle;
    if (!variable->address) {
        struct block *block;
        TRY(block_take(NULL, -1, VARIABLE_BYTES, &block, &variable->address));
        struct range range = {variable->address, VARIABLE_BYTES};
        allocation_create(VARIABLE, current(), range)->block = block;
    }
    if (size)
        *size = VARIABLE_BYTES;
    return out ? PUT(out, variable->address) : CUDA_SUCCESS;
}

API(FuncGetAttribute, , 2020, INIT, (int *out, CUfunction_attribute attribute, CUfunction handle),
    (out, attribute, handle))
{
    static const int attributes[CU_FUNC_ATTRIBUTE_MAX] = {
        [CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = 1024,
        [CU_FUNC_ATTRIBUTE_NUM_REGS] = 32,
        [CU_FUNC_ATTRIBUTE_PTX_VERSION] = 75,
        [CU_FUNC_ATTRIBUTE_BINARY_VERSION] = 90,
        [CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES] = 48 << 10,
    };
    const struct function *function;
    FIND(function, handle, FUNCTION);
    REQUIRE(attribute < CU_FUNC_ATTRIBUTE_MAX);
    return PUT(out, attributes[attribute]);
}

ENTRY(KernelGetAttribute, , 12000, INIT,
      (int *out, CUfunction_attribute attribute, CUfunction kernel, CUdevice device),
      do_FuncGetAttribute(out, attribute, kernel));
ENTRY(FuncSetAttribute, , 9000, INIT, (CUfunction handle, int attribute, int value),
      object_find(handle, FUNCTION) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE);

API(OccupancyMaxActiveBlocksPerMultiprocessor, , 6050, CONTEXT,
    (int *out, CUfunction function, int threads, size_t shared), (out, function, threads, shared))
{
    REQUIRE(threads > 0);
    return PUT(out, threads < 64 ? 32 : THREADS_PER_MULTIPROCESSOR / threads);
}

API(OccupancyMaxPotentialBlockSize, , 6050, CONTEXT,
    (int *grid, int *block, CUfunction function, void *shared_for, size_t shared, int limit),
    (grid, block, function, shared_for, shared, limit))
{
    TRY(PUT(block, limit > 0 && limit < 1024 ? limit : 1024));
    return PUT(grid, MULTIPROCESSORS * (THREADS_PER_MULTIPROCESSOR / *block));
}

ENTRY(OccupancyMaxActiveBlocksPerMultiprocessorWithFlags, , 7000, CONTEXT,
      (int *out, CUfunction function, int threads, size_t shared, unsigned flags),
      do_OccupancyMaxActiveBlocksPerMultiprocessor(out, function, threads, shared));
