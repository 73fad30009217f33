// A small program with a classic bug: its kernel runs for i <= n.
#include "tests/cases/support.h"

namespace {

constexpr int kCount = 1000;

[[gnu::noinline]] CUdeviceptr make_vector() {
  CUdeviceptr vector = 0;
  MUST(cuMemAlloc(&vector, kCount * sizeof(float)));
  MUST(cuMemsetD32(vector, 0, kCount));
  return vector;
}

}  // namespace

int main() {
  start();
  CUdeviceptr x = make_vector();
  CUdeviceptr y = make_vector();
  int n = kCount;
  float a = 2;
  std::array<void*, 4> arguments{&n, &a, &x, &y};
  CUfunction saxpy = kernel("_Z5saxpyifPKfPf");
  MUST(cuLaunchKernel(saxpy, 4, 1, 1, 256, 1, 1, 0, nullptr, arguments.data(), nullptr));
  MUST(cuMemFree(x));
  MUST(cuMemFree(y));
}
