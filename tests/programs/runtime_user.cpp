// Uses the stand-in runtime, linked statically or shared.
#include <cstdio>

#include "tests/runtime/runtime.h"

namespace {

struct FreedLate {
  void* block = nullptr;
  ~FreedLate() { std::printf("late %d\n", cudaFree(block)); }
} freed_late;

}  // namespace

int main() {
  void* block = &block;
  std::printf("null %d\n", cudaFree(nullptr));
  const int zero = cudaMalloc(&block, 0);
  std::printf("zero %d %d\n", zero, block == nullptr);
  std::printf("small %d\n", cudaMalloc(&freed_late.block, 1000));
  std::printf("large %d\n", cudaMalloc(&block, 1 << 30));
  std::printf("last error %d\n", cudaGetLastError());
}
