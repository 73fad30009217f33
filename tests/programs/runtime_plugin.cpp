// An extension module that brings its own copy of the runtime.
#include "tests/runtime/runtime.h"

extern "C" int plugin_main() {
  void* block = nullptr;
  if (cudaMalloc(&block, 100) != 0 || cudaFree(block) != 0) return -1;
  return standInAllocations();
}
