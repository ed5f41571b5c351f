#pragma kernhone when aligned(a, 16) && aligned(b, 16) && aligned(c, 16)
#pragma kernhone when disjoint(a, n, b, n) && disjoint(a, n, c, n)
#pragma kernhone launch triad_pairs<<<ceil_div(n, 512), 256>>>(n, scale, b, c, a)
__global__ void triad_pairs(int n, double scale, const double* b, const double* c, double* a) {
  int i = 2 * (blockIdx.x * blockDim.x + threadIdx.x);
  if (i + 1 < n) {
    double2 p = *reinterpret_cast<const double2*>(b + i);
    double2 q = *reinterpret_cast<const double2*>(c + i);
    *reinterpret_cast<double2*>(a + i) = make_double2(p.x + scale * q.x, p.y + scale * q.y);
  } else if (i < n) {
    a[i] = b[i] + scale * c[i];
  }
}
