# What the viewer judges as a whole, and how it explains failures.
load viewer

@test "growing objects are found although no byte is allocated" {
    build <<'PY'
b = Builder()
b.object(own("serve s.c:9"), "stream", 500, verdict="growing", growth_per_second=15)
b.object(own("init s.c:2"), "event", 2)
PY
    run -0 viewer growth r.json
    contains "$(answer)" "s.c:9 (serve) holds 500 streams and is growing by 15/s"
    contains "$(answer)" cudaStreamDestroy
    same "$(query 'map([.type, .leaked])' growth r.json)" '[["stream",500]]'
    same "$(query 'map([.type, .leaked])' leaks --kind event r.json)" '[["event",2]]'
}

@test "device use that no allocation explains is tied to the objects that grow" {
    build <<'PY'
b = Builder(state="running")
b.device(0)
b.object(own("serve s.c:9"), "graph-exec", 500, verdict="growing")
b.sampled(other=ramp(320 * MIB))
PY
    run -0 viewer growth r.json
    contains "$(answer)" "no allocation explains on device 0 is at 320 MiB and growing by 10 MiB/s"
    contains "$(answer)" "500 executable graphs kept from s.c:9 (serve)"
}

@test "host memory that grows outside CUDA names the tool for it, and the cgroup's limit" {
    build <<'PY'
b = Builder()
b.site(own("f a.c:1"))
b.sampled(resident=ramp(320 * MIB))
b.report["timeline"]["cgroup_limit_bytes"] = 420 * MIB
b.write("host.json")
b.report["timeline"]["pinned"] = ramp(320 * MIB)
PY
    run -0 viewer host.json
    contains "$(answer)" "Host memory outside CUDA is at 320 MiB and growing by 10 MiB/s, cgroup full in 10 s"
    contains "$(answer)" heaptrack
    lacks "$(viewer r.json)" heaptrack
}

@test "host memory that rises while a brief program starts is not growing" {
    build <<'PY'
b = Builder()
b.sampled(resident=ramp(320 * MIB))
timeline = b.report["timeline"]
b.write("long.json")
steep = timeline["resident"]
timeline["resident"] = [steep[at // 8 * 8] for at in range(len(steep))]
b.write("few.json")
timeline["resident"] = steep
for key in ("seconds", "step_seconds"):
    timeline[key] = [seconds / 1000 for seconds in timeline[key]]
b.write("brief.json")
PY
    contains "$(viewer growth long.json)" heaptrack
    lacks "$(viewer growth few.json)" heaptrack
    lacks "$(viewer growth brief.json)" heaptrack
}

@test "host memory is seen to grow after the last CUDA call too" {
    build <<'PY'
b = Builder()
b.sampled(resident=ramp(320 * MIB))
b.report["timeline"]["step_seconds"] = [step / 100 for step in range(20)] + [32]
PY
    contains "$(viewer growth r.json)" heaptrack
}

@test "one sum per device reaches the driver's figure" {
    build <<'PY'
b = training_job()
b.site(own("? @/usr/lib/libown_pool.so", "f a.c:1"), size=2 * GIB)
b.site(own("f a.c:2"), swept_blocks=1, swept_bytes=MIB)
b.report["devices"][0]["used_bytes"] += 2 * GIB
PY
    same "$(query '.devices[0] | [(.live_bytes_by_library | keys, add), .used_bytes - .rounding_bytes
        - .cached_bytes - .other_bytes]' r.json)" '[["app","libown_pool.so"],3326083072,3326083072]'
    run -0 viewer r.json
    contains "$output" "2 GiB  live, libown_pool.so"
    contains "$output" "3.46 GiB  used, by the driver's count"
}

@test "each framework's pool is judged as a whole, and has its own next step" {
    build <<'PY'
packages = "/env/lib/python3.12/site-packages"
pools = {
    "torch": f"c10::cuda::CUDACachingAllocator::Native::DeviceCachingAllocator::malloc() @{packages}/torch/lib/libtorch_cuda.so",
    "stripped": f"? @{packages}/torch/lib/libc10_cuda.so",
    "cupy": f"? @{packages}/cupy/cuda/memory.cpython-312-x86_64-linux-gnu.so",
    "onnx": "onnxruntime::BFCArena::Extend(unsigned long)",
    "tf": "tsl::BFCAllocator::Extend(unsigned long, unsigned long)",
    "rmm": "rmm::mr::pool_memory_resource<rmm::mr::cuda_memory_resource>::expand_pool()",
}
for name, frame in pools.items():
    job = Builder()
    # Each line extends the pool once, so that alone it is merely held.
    for step in range(2, STEPS, 3):
        job.site(own(frame, f"layer model.py:{step}"), level=[0] * step + [MIB] * (STEPS - step))
    job.write(f"{name}.json")
PY
    while read -r file name next_step; do
        run -0 viewer leaks "$file.json"
        contains "$(answer)" "$name"
        contains "$(answer)" "pool on device 0 is at 10 MiB and growing"
        contains "$(answer)" "$next_step"
    done <<'LIST'
torch PyTorch _record_memory_history
stripped PyTorch _record_memory_history
cupy CuPy set_allocator(None)
onnx ONNX arena_extend_strategy
tf TensorFlow cuda_malloc_async
rmm RMM pool_allocator=False
LIST
    same "$(query 'map([.verdict, .part_of.name]) | unique' growth rmm.json)" '[["growing","RMM"]]'
}

@test "a pool that only moves between lines is not growing, and cuBLAS's blocks are not the pool's" {
    build <<'PY'
b = Builder()
pool = "? @/env/torch/lib/libc10_cuda.so"
b.site(own(pool, "a m.py:1"), allocations=32, verdict="growing")
b.site(own(pool, "b m.py:2"), allocations=33, frees=32, level=ramp(32 * MIB)[::-1])
b.site(own("? @/env/libcublas.so.12", pool, "c m.py:3"))
PY
    same "$(query 'map([.verdict, .part_of.name])' leaks r.json)" \
        '[["steady","PyTorch"],["steady","PyTorch"],["held",null]]'
}

@test "an arena that doubles is growing, whichever lines extend it" {
    build <<'PY'
b = Builder()
extend = "arena_extend arena.c:20"
for line, step in enumerate((1, 2, 4, 8, 17)):
    size = step * MIB
    b.site(own(extend, f"use a.c:{line}"), size=size, level=[0] * step + [size] * (STEPS - step))
b.write("many.json")
b = Builder()
level = [MIB << step.bit_length() for step in range(STEPS)]
b.site(own(extend), allocations=6, frees=5, size=32 * MIB, min_size=MIB, doublings=5, level=level)
# Weights of many sizes, loaded at the start through one wrapper, are no arena.
for line in range(5):
    b.site(own("checked_malloc util.c:3", f"load a.c:{line}"), size=KIB << line)
PY
    for file in many r; do
        run -0 viewer growth $file.json
        contains "$(answer)" "The arena at arena.c:20 (arena_extend) on device 0 is at 32 MiB and growing"
        contains "$(answer)" "may be innocent"
        contains "$(answer)" "bypass it for one run"
        lacks "$(answer)" util.c
    done
    same "$(query 'map(select(.verdict == "growing")) | length' leaks r.json)" 1
}

@test "warm-up, a filling cache and a sawtooth are not growth; steps and slow creep are" {
    python3 "$SOURCE/tests/viewer/properties.py" shapes
}

@test "a fatal failure shows its holders at that moment, apart from one that was recovered from" {
    build <<'PY'
b = Builder(exit_status=1)
cache = b.site(own("fill cache.c:4"), allocations=3, frees=3)
b.failure(own("probe a.c:1"), recovered=True, seconds=1)
b.failure(own("grow a.c:2"), size=2 * GIB, recovered=False, seconds=9, api="cudaMalloc", free_bytes=5 * MIB,
          holders=[{"site": cache, "bytes": 15 * GIB, "blocks": 3}])
PY
    for command in summary peak leaks; do
        run -0 viewer $command r.json
        contains "$output" "out of memory, fatal at a.c:2 (grow)"
        contains "$output" "out of memory, recovered at a.c:1 (probe)"
        contains "$output" "cudaMalloc asked for 2 GiB with 5 MiB free"
        contains "$(answer)" "The largest holder then was cache.c:4 (fill), with 15 GiB in 3 blocks"
        lacks "$(answer)" probe
    done
}

@test "only the last failure is fatal, and a wrapper's callers tell it from the holder" {
    build <<'PY'
b = Builder(state="running")
b.report["reason"] = "out-of-memory"
holders = [{"site": b.site(own("take a.c:1", "load a.c:20")), "bytes": MIB, "blocks": 1}]
b.failure(own("take a.c:1", "retry a.c:31"), seconds=2.1, holders=holders)
b.failure(own("take a.c:1", "try a.c:30"), seconds=2, holders=holders)
PY
    run -0 viewer r.json
    contains "$output" "written when an allocation failed"
    contains "$output" "fatal at a.c:1 (take) from a.c:31 (retry)"
    contains "$output" "an earlier try at a.c:1 (take) from a.c:30 (try)"
    contains "$(answer)" "holder then was a.c:1 (take) from a.c:20 (load)"
}

@test "a double free shows both frees and the allocation" {
    build <<'PY'
b = Builder()
site = b.site(own("make a.c:1"), frees=1)
b.failure(own("again a.c:3"), "invalid-free", site=site, earlier_free_stack=b.stack(own("first a.c:2")))
PY
    run -0 viewer r.json
    contains "$output" "double free at a.c:3 (again)"
    contains "$output" $'already freed at:\n      first  a.c:2'
    contains "$output" "allocated at a.c:1 (make)"
}
