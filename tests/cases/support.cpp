#include "tests/cases/support.h"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <mutex>

namespace {

const char* const kTestKernels =
#include "test_kernels.inc"
    ;

struct Modules {
  std::mutex mutex;
  std::map<CUcontext, CUmodule> loaded;
};

Modules& modules() {
  static auto& all = *new Modules;
  return all;
}

// Loading may wait for the context, so it is done while that is idle.
CUcontext load_kernels(CUcontext context) {
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  MUST(cuModuleLoadData(&module, kTestKernels));
  for (const char* name : {"nothing", "poke", "fill", "meet"}) {
    MUST(cuModuleGetFunction(&function, module, name));
  }
  const std::lock_guard lock(modules().mutex);
  modules().loaded[context] = module;
  return context;
}

}  // namespace

void fail_check(const char* what, int value, const char* file, int line) {
  std::fflush(stdout);
  std::fprintf(stderr, "%s:%d: %s gave %d\n", file, line, what, value);
  _exit(3);
}

CUcontext start(CUdevice device) {
  CUcontext context = nullptr;
  MUST(cuInit(0));
  MUST(cuDevicePrimaryCtxRetain(&context, device));
  MUST(cuCtxSetCurrent(context));
  return load_kernels(context);
}

CUcontext new_context(CUdevice device) {
  CUcontext context = nullptr;
  MUST(cuInit(0));
  // Under this name it is in the drivers of both CUDA 12 and 13.
  using Create = CUresult (*)(CUcontext*, unsigned, CUdevice);
  MUST(reinterpret_cast<Create>(dlsym(RTLD_DEFAULT, "cuCtxCreate_v2"))(&context, 0, device));
  return load_kernels(context);
}

CUstream new_stream(unsigned flags) {
  CUstream stream = nullptr;
  MUST(cuStreamCreate(&stream, flags));
  return stream;
}

CUdeviceptr allocate(Bytes size) {
  CUdeviceptr address = 0;
  MUST(cuMemAlloc(&address, size));
  return address;
}

volatile unsigned* new_flags() {
  void* memory = nullptr;
  MUST(cuMemHostAlloc(&memory, 64, CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP));
  std::fill_n(static_cast<char*>(memory), 64, 0);
  return static_cast<unsigned*>(memory);
}

CUfunction kernel(const char* name) {
  CUcontext context = nullptr;
  CUfunction function = nullptr;
  MUST(cuCtxGetCurrent(&context));
  const std::lock_guard lock(modules().mutex);
  MUST(cuModuleGetFunction(&function, modules().loaded.at(context), name));
  return function;
}

bool holds(CUdeviceptr begin, Bytes size, unsigned char value) {
  std::vector<unsigned char> bytes(size);
  MUST(cuMemcpyDtoH(bytes.data(), begin, size));
  return static_cast<Bytes>(std::count(bytes.begin(), bytes.end(), value)) == size;
}

Bytes free_memory() {
  std::size_t free = 0;
  std::size_t total = 0;
  MUST(cuMemGetInfo(&free, &total));
  EXPECT(free <= total);
  return free;
}

int check_guards() {
  static const auto check = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "cuward_check"));
  return check != nullptr ? check() : -2;
}
