#pragma kernhone when cells <= 4096
#pragma kernhone when disjoint(density, cells, position, particles)
#pragma kernhone when disjoint(density, cells, charge, particles)
#pragma kernhone launch own<<<min(256, ceil_div(particles, 1024)), 256, 4 * cells>>>( \
    particles, position, charge, cells, density)
__global__ void own(int particles, const float* position, const float* charge, int cells, float* density) {
  extern __shared__ float local[];
  for (int c = threadIdx.x; c < cells; c += blockDim.x) {
    local[c] = 0.0f;
  }
  __syncthreads();
  for (int p = blockIdx.x * blockDim.x + threadIdx.x; p < particles; p += gridDim.x * blockDim.x) {
    float place = (position[p] - floorf(position[p])) * cells;
    int left = min(int(place), cells - 1);
    float share = place - left;
    atomicAdd(&local[left], charge[p] * (1.0f - share));
    atomicAdd(&local[(left + 1) % cells], charge[p] * share);
  }
  __syncthreads();
  for (int c = threadIdx.x; c < cells; c += blockDim.x) {
    atomicAdd(&density[c], local[c]);
  }
}
