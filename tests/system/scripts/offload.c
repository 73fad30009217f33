/* Device memory through GCC's OpenMP offload runtime. */
#include <omp.h>
#include <stdio.h>

int main(void) {
  const int host = omp_get_initial_device();
  int in[1000];
  int out[1000] = {0};
  for (int i = 0; i < 1000; ++i) in[i] = i;
  for (int count = 10; count <= 1000; count *= 10) {
    int* block = omp_target_alloc(count * sizeof(int), 0);
    omp_target_memcpy(block, in, count * sizeof(int), 0, 0, 0, host);
    omp_target_memcpy(out, block, sizeof(int), 0, (count - 1) * sizeof(int), host, 0);
    omp_target_free(block, 0);
    printf("%d devices: %d\n", omp_get_num_devices(), out[0]);
  }
}
