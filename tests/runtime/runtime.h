// A stand-in for NVIDIA's runtime, which cannot run on the simulator.
#pragma once

#include <cstddef>

extern "C" {
int cudaMalloc(void** address, std::size_t size);
int cudaFree(void* address);
int cudaGetLastError();
// Not NVIDIA's: how many allocations went through this copy of the runtime.
int standInAllocations();
}
