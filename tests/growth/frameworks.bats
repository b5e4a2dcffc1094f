#!/usr/bin/env bats
# Python programs on stand-ins that have the frameworks' package and function names.

load growth

# train PACKAGE KEPT
train() {
    mkdir -p "site-packages/$1"
    cp "$BATS_TEST_DIRNAME/framework.py" "site-packages/$1/__init__.py"
    cp "$GROWTH/pools.so" "site-packages/$1/_native.so"
    shimmed PYTHONPATH="$PWD/site-packages" python3 -B "$BATS_TEST_DIRNAME/training.py" "$@"
    [[ $(report 'any(.frames[]; .language == "python")') == true ]] ||
        skip "this Python's frames cannot be read"
}

# expect_growing_pool PACKAGE NAME NEXT_STEP
expect_growing_pool() {
    train "$1" 2
    listing=$(shown growth)
    matches "$listing" "$2's pool on device 0: [0-9]+ MiB, growing"
    matches "$listing" "MiB live, $2's pool"
    contains "$listing" "$3"
    matches "$listing" "1\. [0-9]+ MiB in [0-9]+ blocks? at training.py:[0-9]+ \(layer\)"
    contains "$listing" "[$1: "
    lacks "$listing" _dispatch
}

@test "PyTorch's pool is judged as a whole, with its next step" {
    expect_growing_pool torch PyTorch _record_memory_history
}

@test "so is CuPy's" {
    expect_growing_pool cupy CuPy get_default_memory_pool
}

@test "so is ONNX Runtime's" {
    expect_growing_pool onnxruntime "ONNX Runtime" arena_extend_strategy
}

@test "so is TensorFlow's" {
    expect_growing_pool tensorflow TensorFlow get_memory_info
}

@test "so is RMM's" {
    expect_growing_pool rmm RMM pool_allocator=False
}

@test "a pool that has warmed up is not growing" {
    train torch 0
    listing=$(shown growth)
    matches "$listing" "PyTorch's pool on device 0: [0-9]+ MiB, held"
    contains "$listing" "Growing: 0 sites"
}
