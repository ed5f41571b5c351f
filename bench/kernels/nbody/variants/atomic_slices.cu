#pragma kernhone when grid.x * block.x >= n
#pragma kernhone when disjoint(acceleration, n, bodies, n)
#pragma kernhone launch nbody_clear<<<ceil_div(n, 64), 64>>>(n, acceleration)
#pragma kernhone launch nbody_slices<<<dim3(ceil_div(n, 64), 16), 64>>>(n, bodies, acceleration)
__global__ void nbody_clear(int n, float3* acceleration) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {
    acceleration[i] = make_float3(0.0f, 0.0f, 0.0f);
  }
}

__global__ void nbody_slices(int n, const Body* bodies, float3* acceleration) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) {
    return;
  }
  float3 sum = make_float3(0.0f, 0.0f, 0.0f);
  for (int j = blockIdx.y; j < n; j += gridDim.y) {
    pull(bodies[i], bodies[j], sum);
  }
  atomicAdd(&acceleration[i].x, sum.x);
  atomicAdd(&acceleration[i].y, sum.y);
  atomicAdd(&acceleration[i].z, sum.z);
}
