#pragma kernhone when disjoint(a, n, b, n) && disjoint(a, n, c, n)
#pragma kernhone launch triad_chunks<<<ceil_div(n, 64 * 32), 64>>>(n, scale, b, c, a)
__global__ void triad_chunks(int n, double scale, const double* b, const double* c, double* a) {
  int first = 32 * (blockIdx.x * blockDim.x + threadIdx.x);
  int end = min(n, first + 32);
  for (int i = first; i < end; i++) {
    a[i] = b[i] + scale * c[i];
  }
}
