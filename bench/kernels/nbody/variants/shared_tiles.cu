#pragma kernhone when grid.x * block.x >= n
#pragma kernhone when disjoint(acceleration, n, bodies, n)
#pragma kernhone launch nbody_tiles<<<ceil_div(n, 64), 64>>>(n, bodies, acceleration)
__global__ void nbody_tiles(int n, const Body* bodies, float3* acceleration) {
  __shared__ Body tile[64];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  Body self = bodies[min(i, n - 1)];
  float3 sum = make_float3(0.0f, 0.0f, 0.0f);
  for (int base = 0; base < n; base += 64) {
    int count = min(64, n - base);
    if (threadIdx.x < count) {
      tile[threadIdx.x] = bodies[base + threadIdx.x];
    }
    __syncthreads();
    for (int j = 0; j < count; j++) {
      pull(self, tile[j], sum);
    }
    __syncthreads();
  }
  if (i < n) {
    acceleration[i] = sum;
  }
}
