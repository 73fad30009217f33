// Stream capture and graphs. A graph is the list of the work that was captured.
#include "tests/sim/api.h"

struct CUgraph_st {
  std::vector<sim::Work> work;
};

struct CUgraphExec_st {
  std::vector<sim::Work> work;
};

namespace sim {

CUresult refuse_if_unsafe() {
  CUresult result = CUDA_SUCCESS;
  if (thread.capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED) return result;
  for (Capture& capture : state().captures) {
    const bool forbids = capture.thread == std::this_thread::get_id()
                             ? capture.mode != CU_STREAM_CAPTURE_MODE_RELAXED
                             : capture.mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
                                   thread.capture_mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
    if (!forbids) continue;
    capture.invalid = true;
    result = CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  }
  return result;
}

CUresult invalidate_captures(const Context& context, bool only_blocking) {
  CUresult result = CUDA_SUCCESS;
  for (Capture& capture : state().captures) {
    if (capture.context != &context || (only_blocking && !capture.blocks_legacy)) continue;
    capture.invalid = true;
    result =
        only_blocking ? CUDA_ERROR_STREAM_CAPTURE_IMPLICIT : CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  }
  return result;
}

void drop_capture(Stream& stream) {
  if (stream.capture == nullptr) return;
  state().captures.remove_if([&](const Capture& capture) { return &capture == stream.capture; });
  stream.capture = nullptr;
  --stream.context->busy;
}

namespace {

CUresult begin_capture(CUstream handle, CUstreamCaptureMode mode) {
  std::shared_ptr<Stream> stream;
  TRY(find_stream(handle, stream));
  if (stream == stream->context->legacy) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  if (stream->capture != nullptr) return CUDA_ERROR_ILLEGAL_STATE;
  stream->capture = &state().captures.emplace_back(
      Capture{stream->context, stream->blocking, mode, std::this_thread::get_id()});
  ++stream->context->busy;
  return CUDA_SUCCESS;
}

CUresult begin_capture_v1(CUstream handle) {
  return begin_capture(handle, CU_STREAM_CAPTURE_MODE_GLOBAL);
}

constexpr auto begin_to_graph = [](CUstream handle, CUgraph, const CUgraphNode*,
                                   const CUgraphEdgeData*, size_t, CUstreamCaptureMode mode) {
  return begin_capture(handle, mode);
};

CUresult end_capture(CUstream handle, CUgraph* graph) {
  std::shared_ptr<Stream> stream;
  TRY(find_stream(handle, stream));
  const Capture* capture = stream->capture;
  if (capture == nullptr) return CUDA_ERROR_ILLEGAL_STATE;
  if (capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED &&
      capture->thread != std::this_thread::get_id()) {
    return CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD;
  }
  const bool invalid = capture->invalid;
  if (graph != nullptr) *graph = invalid ? nullptr : new CUgraph_st{capture->work};
  drop_capture(*stream);
  return invalid ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
}

CUresult is_capturing(CUstream handle, CUstreamCaptureStatus* status) {
  std::shared_ptr<Stream> stream;
  TRY(find_stream(handle, stream));
  if (stream->capture == nullptr) return put(status, CU_STREAM_CAPTURE_STATUS_NONE);
  return put(status, stream->capture->invalid ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                              : CU_STREAM_CAPTURE_STATUS_ACTIVE);
}

CUresult exchange_mode(CUstreamCaptureMode* mode) {
  std::swap(*mode, thread.capture_mode);
  return CUDA_SUCCESS;
}

CUresult instantiate(CUgraphExec* executable, CUgraph graph, unsigned long long /*flags*/) {
  if (executable == nullptr || graph == nullptr) return CUDA_ERROR_INVALID_VALUE;
  *executable = new CUgraphExec_st{graph->work};
  return CUDA_SUCCESS;
}

CUresult launch_graph(CUgraphExec executable, CUstream handle) {
  for (const Work& work : executable->work) TRY(enqueue(handle, work));
  return CUDA_SUCCESS;
}

constexpr auto destroy_graph = [](auto graph) {
  delete graph;
  return CUDA_SUCCESS;
};

}  // namespace

PTSZ(cuStreamBeginCapture, cuStreamBeginCapture, 10000, driver, begin_capture_v1)
PTSZ(cuStreamBeginCapture_v2, cuStreamBeginCapture, 10010, driver, begin_capture)
PTSZ(cuStreamBeginCaptureToGraph, cuStreamBeginCaptureToGraph, 12030, driver, begin_to_graph)
PTSZ(cuStreamBeginCaptureToCig, cuStreamBeginCaptureToCig, 13010, driver, unsupported)
PTSZ(cuStreamEndCaptureToCig, cuStreamEndCaptureToCig, 13010, driver, unsupported)
PTSZ(cuStreamBeginRecaptureToGraph, cuStreamBeginRecaptureToGraph, 13030, driver, unsupported)
PTSZ(cuStreamEndCapture, cuStreamEndCapture, 10000, driver, end_capture)
PTSZ(cuStreamIsCapturing, cuStreamIsCapturing, 10000, driver, is_capturing)
PLAIN(cuThreadExchangeStreamCaptureMode, 10010, no_lock, exchange_mode)
PLAIN(cuGraphInstantiateWithFlags, 11040, context, instantiate)
PTSZ(cuGraphLaunch, cuGraphLaunch, 10000, driver, launch_graph)
PLAIN(cuGraphDestroy, 10000, driver, destroy_graph)
PLAIN(cuGraphExecDestroy, 10000, driver, destroy_graph)

}  // namespace sim
