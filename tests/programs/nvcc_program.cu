// A plain CUDA runtime program, for nvcc. With the argument `bug`, its kernel writes one byte too
// many. It needs a card: NVIDIA's runtime cannot run on the simulator.
#include <cstdio>
#include <cstring>

__global__ void count_up(unsigned char* bytes, int n) {
  const int i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (i < n) bytes[i] = i % 100;
}

int main(int argc, char** argv) {
  constexpr int kSize = 1000;
  unsigned char* bytes = nullptr;
  const cudaError_t error = cudaMalloc(&bytes, kSize);
  if (error != cudaSuccess) return std::printf("%s\n", cudaGetErrorName(error)), 1;
  count_up<<<4, 256>>>(bytes, argc > 1 && std::strcmp(argv[1], "bug") == 0 ? kSize + 1 : kSize);
  unsigned char last = 0;
  cudaMemcpy(&last, bytes + kSize - 1, 1, cudaMemcpyDeviceToHost);
  cudaFree(bytes);
  std::printf("%d %s\n", last, cudaGetErrorName(cudaGetLastError()));
}
