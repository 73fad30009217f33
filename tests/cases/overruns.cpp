// Kernels that write or read outside their blocks.
#include <unistd.h>

#include <cmath>
#include <csignal>

#include "tests/cases/case.h"
#include "tests/kernels/number_type.h"

// overrun SIZE OFFSET WIDTH ENDING
CASE(overrun) {
  start();
  CUdeviceptr block = 0;
  std::printf("line %d\n", __LINE__ + 1);
  MUST(cuMemAlloc(&block, number(0)));
  poke(block + bug() * number(1), 0, number(2));
  if (has("free")) MUST(cuMemFree(block));
  if (has("free_async")) MUST(cuMemFreeAsync(block, nullptr));
  if (has("sync")) MUST(cuCtxSynchronize());
  if (has("check")) {
    const int first = check_guards();
    std::printf("checks %d %d\n", first, check_guards());
  }
  if (has("reset")) MUST(cuDevicePrimaryCtxReset(0));
  if (has("segv")) *reinterpret_cast<volatile char*>(block) = 0;
  if (has("abort")) std::abort();
  if (has("bus")) raise(SIGBUS);
  if (has("_exit")) _exit(0);
}

CASE(overrun_in_step_5) {
  start();
  const CUdeviceptr workspace = allocate(4096);
  for (int step = 1; step <= 50; ++step) {
    std::fprintf(stderr, "step %d\n", step);
    fill(workspace, step == 5 ? 4096 + bug() : 4096, 0);
    MUST(cuStreamSynchronize(nullptr));
  }
}

CASE(overrun_50_times) {
  start();
  for (int i = 0; i < 50; ++i) {
    const CUdeviceptr block = allocate(100);
    fill(block, 100 + bug(), 0);
    MUST(cuMemFree(block));
  }
}

CASE(overrun_into_neighbour) {
  start();
  const CUdeviceptr first = allocate(512);
  allocate(512);
  fill(first, 512 + bug() * 512, 0);
  MUST(cuMemFree(first));
}

CASE(stale_workspace) {
  start();
  const CUdeviceptr old = allocate(32 * MiB);
  MUST(cuMemFree(old));
  const CUdeviceptr fresh = allocate(32 * MiB);
  poke((bug() != 0 ? old : fresh) + MiB, 1, 4);
  MUST(cuCtxSynchronize());
}

// Prints how many of the sums were NaN.
CASE(reduction) {
  start();
  const CUdeviceptr result = allocate(sizeof(double));
  int poisoned = 0;
  for (const NumberType type :
       {NumberType::f16, NumberType::bf16, NumberType::f32, NumberType::f64}) {
    // The first block of a size is fresh, and later ones are reused.
    for (int round = 0; round < 4; ++round) {
      const Bytes size = Bytes{101} * width_of(type);
      const CUdeviceptr items = allocate(size);
      fill(items, has("unwritten") && bug() != 0 ? size - width_of(type) : size, 0);
      launch_on(nullptr, "sum", 1, result, items, has("unwritten") ? 101 : 101 + bug(), type);
      double total = 0;
      MUST(cuMemcpyDtoH(&total, result, sizeof total));
      poisoned += std::isnan(total) ? 1 : 0;
      MUST(cuMemFree(items));
    }
  }
  std::printf("%d\n", poisoned);
}

CASE(wild_write) {
  start();
  const CUdeviceptr block = allocate(1000);
  MUST(cuMemFree(allocate(77)));
  fill(block, 1000, 0);
  poke(bug() != 0 ? 0x100 : block);
  CUdeviceptr more = 0;
  std::printf("%d", cuCtxSynchronize());
  std::printf(" %d", cuMemAlloc(&more, 77));
  std::printf(" %d\n", cuMemFree(block));
}

// allocations SIZE COUNT
CASE(allocations) {
  start();
  for (long long i = 0; i < number(1); ++i) {
    CUdeviceptr block = 0;
    std::printf("%d ", cuMemAlloc(&block, number(0)));
    std::fflush(stdout);
  }
}
