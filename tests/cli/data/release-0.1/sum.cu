__global__ void total(int n, const unsigned* seed_of, unsigned* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) {
    return;
  }
  unsigned seed = seed_of[i], sum = 0, k = 512;
  while (k--) {
    sum += (seed ^ k) & 511;
  }
  out[i] = sum + seed;
}

int main() {
  const int n = 128;
  unsigned *seed_of, *out;
  cudaMalloc(&seed_of, n * sizeof(unsigned));
  cudaMalloc(&out, n * sizeof(unsigned));
  total<<<n / 64, 64>>>(n, seed_of, out);
}
