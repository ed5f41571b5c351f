#pragma kernhone when disjoint(density, cells, position, particles)
#pragma kernhone when disjoint(density, cells, charge, particles)
#pragma kernhone scratch float copies[8 * cells]
#pragma kernhone launch clear_copies<<<ceil_div(8 * cells, 64), 64>>>(cells, copies)
#pragma kernhone launch spread<<<ceil_div(particles, 256), 256>>>(particles, position, charge, cells, copies)
#pragma kernhone launch merge_copies<<<ceil_div(cells, 64), 64>>>(cells, copies, density)
__global__ void clear_copies(int cells, float* copies) {
  int c = blockIdx.x * blockDim.x + threadIdx.x;
  if (c < 8 * cells) {
    copies[c] = 0.0f;
  }
}

__global__ void spread(int particles, const float* position, const float* charge, int cells, float* copies) {
  int p = blockIdx.x * blockDim.x + threadIdx.x;
  if (p >= particles) {
    return;
  }
  float* copy = copies + blockIdx.x % 8 * cells;
  float place = (position[p] - floorf(position[p])) * cells;
  int left = min(int(place), cells - 1);
  float share = place - left;
  atomicAdd(&copy[left], charge[p] * (1.0f - share));
  atomicAdd(&copy[(left + 1) % cells], charge[p] * share);
}

__global__ void merge_copies(int cells, const float* copies, float* density) {
  int c = blockIdx.x * blockDim.x + threadIdx.x;
  if (c >= cells) {
    return;
  }
  float sum = 0.0f;
  for (int copy = 0; copy < 8; copy++) {
    sum += copies[copy * cells + c];
  }
  density[c] += sum;
}
