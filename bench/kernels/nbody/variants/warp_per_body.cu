#pragma kernhone when grid.x * block.x >= n
#pragma kernhone when disjoint(acceleration, n, bodies, n)
#pragma kernhone launch nbody_warp<<<ceil_div(n, 8), dim3(32, 8)>>>(n, bodies, acceleration)
__global__ void nbody_warp(int n, const Body* bodies, float3* acceleration) {
  int i = blockIdx.x * blockDim.y + threadIdx.y;
  if (i >= n) {
    return;
  }
  float3 sum = make_float3(0.0f, 0.0f, 0.0f);
  for (int j = threadIdx.x; j < n; j += 32) {
    pull(bodies[i], bodies[j], sum);
  }
  for (int step = 16; step > 0; step /= 2) {
    sum.x += __shfl_down_sync(0xffffffff, sum.x, step);
    sum.y += __shfl_down_sync(0xffffffff, sum.y, step);
    sum.z += __shfl_down_sync(0xffffffff, sum.z, step);
  }
  if (threadIdx.x == 0) {
    acceleration[i] = sum;
  }
}
