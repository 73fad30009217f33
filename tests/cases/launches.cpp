// Programs in which one launch is guilty.
#include <random>

#include "tests/cases/case.h"

// one_in_1000 STREAMS SEED: `poke` is guilty, and every `fill` is innocent.
CASE(one_in_1000) {
  start();
  std::mt19937 random(number(1));
  std::vector<CUstream> streams(number(0));
  for (CUstream& stream : streams) stream = new_stream();
  const CUdeviceptr block = allocate(64);
  const auto guilty = random() % 1000;
  for (unsigned i = 0; i < 1000; ++i) {
    CUstream stream = streams[random() % streams.size()];
    if (i == guilty) {
      poke(block + 63 + bug(), 0, 1, stream);
    } else {
      fill(block, 32, 1, stream);
    }
    if (has("waits") && random() % 3 == 0)
      MUST(cuStreamSynchronize(streams[random() % streams.size()]));
  }
  MUST(cuCtxSynchronize());
}

// Each of four threads has its own stream, and one of them is guilty once.
CASE(guilty_thread) {
  CUcontext context = start();
  const CUdeviceptr block = allocate(64);
  in_threads(4, [&](int thread) {
    MUST(cuCtxSetCurrent(context));
    CUstream stream = new_stream();
    for (int i = 0; i < 250; ++i) {
      if (thread == 2 && i == 100) poke(block + 63 + bug(), 0, 1, stream);
      fill(block, 32, 1, stream);
    }
  });
}

// launch_by SYMBOL
CASE(launch_by) {
  start();
  const std::string symbol = word(0);
  CUdeviceptr address = allocate(64) + 63 + bug();
  Bytes value = 0;
  unsigned width = 1;
  std::array<void*, 3> all{&address, &value, &width};
  void** const arguments = all.data();
  void** const no_extra = nullptr;
  CUfunction function = kernel("poke");
  CUstream stream = new_stream();
  if (symbol.starts_with("cuLaunchKernelEx")) {
    const CUlaunchConfig config{1, 1, 1, 1, 1, 1, 0, stream, nullptr, 0};
    MUST(call(symbol, &config, function, arguments, no_extra));
  } else if (symbol.starts_with("cuLaunchKernel")) {
    MUST(call(symbol, function, 1U, 1U, 1U, 1U, 1U, 1U, 0U, stream, arguments, no_extra));
  } else if (symbol.ends_with("MultiDevice")) {
    CUDA_LAUNCH_PARAMS one{function, 1, 1, 1, 1, 1, 1, 0, stream, arguments};
    if (call(symbol, &one, 1U, 0U) == CUDA_ERROR_NOT_SUPPORTED) skip("the card has no such launch");
  } else if (symbol.starts_with("cuLaunchCooperative")) {
    MUST(call(symbol, function, 1U, 1U, 1U, 1U, 1U, 1U, 0U, stream, arguments));
  } else if (symbol.starts_with("cuGraphLaunch")) {
    MUST(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    poke(address, 0, 1, stream);
    MUST(call(symbol, end_capture(stream), stream));
  } else {
    for (int i = 0; i < 3; ++i)
      MUST(call("cuParamSetv", function, 8 * i, all.at(i), i < 2 ? 8U : 4U));
    MUST(call("cuParamSetSize", function, 20U));
    MUST(call("cuFuncSetBlockShape", function, 1, 1, 1));
    MUST(symbol == "cuLaunch"       ? call(symbol, function)
         : symbol == "cuLaunchGrid" ? call(symbol, function, 1, 1)
                                    : call(symbol, function, 1, 1, stream));
  }
}

// The owner's own kernel is innocent; the peer's is not.
CASE(guilty_peer) {
  need_two_devices();
  CUcontext owner = start(0);
  const CUdeviceptr block = allocate(64);
  fill(block, 64, 1);
  start(1);
  enable_peer_access(owner);
  poke(block + 63 + bug());
  MUST(cuCtxSynchronize());
}

// Two ranks, launched by one thread or by two, whose kernels each wait for the other's.
CASE(collective) {
  const CUdevice second = has("two-devices") ? 1 : 0;
  if (second != 0) need_two_devices();
  const std::array contexts{start(0), start(second)};
  volatile unsigned* flags = new_flags();
  std::array<CUstream, 2> streams{};
  for (int rank = 0; rank < 2; ++rank) {
    MUST(cuCtxSetCurrent(contexts.at(rank)));
    streams.at(rank) = new_stream();
    allocate(100);
  }
  const auto launch = [&](int rank) {
    MUST(cuCtxSetCurrent(contexts.at(rank)));
    meet(streams.at(rank), flags + rank, flags + 1 - rank);
    allocate(200 + rank);
  };
  if (has("threads")) {
    in_threads(2, launch);
  } else {
    launch(0);
    launch(1);
  }
  for (CUstream stream : streams) MUST(cuStreamSynchronize(stream));
  std::printf("met\n");
}
