/* Leaks from host code that nvcc has rewritten. */
#include "expect.h"

__global__ void kernel()
{
}

namespace model
{
template <typename T> struct Layer {
    __attribute__((always_inline)) static inline T *weights(size_t count)
    {
        T *data;
        OK(cudaMalloc(&data, count * sizeof(T))); /* calls the runtime */
        return data;
    }
};
} // namespace model

int main()
{
    kernel<<<1, 1>>>();
    auto build = [](size_t count) {
        return model::Layer<float>::weights(count); /* calls the layer */
    };
    return build(250) == nullptr; /* calls the lambda */
}
