#pragma kernhone when grid.x * block.x >= rows
#pragma kernhone when disjoint(y, rows, a, rows * cols) && disjoint(y, rows, x, cols)
#pragma kernhone when cols % 4 == 0
#pragma kernhone when aligned(a, 16) && aligned(x, 16)
#pragma kernhone launch gemv_block<<<rows, 64>>>(cols, alpha, a, x, beta, y)
__global__ void gemv_block(int cols, float alpha, const float* a, const float* x, float beta, float* y) {
  __shared__ float partial[64];
  const float4* row = reinterpret_cast<const float4*>(a + blockIdx.x * cols);
  float sum = 0.0f;
  for (int j = threadIdx.x; j < cols / 4; j += blockDim.x) {
    float4 p = row[j];
    float4 q = reinterpret_cast<const float4*>(x)[j];
    sum += p.x * q.x + p.y * q.y + p.z * q.z + p.w * q.w;
  }
  partial[threadIdx.x] = sum;
  for (int step = 32; step > 0; step /= 2) {
    __syncthreads();
    if (threadIdx.x < step) {
      partial[threadIdx.x] += partial[threadIdx.x + step];
    }
  }
  if (threadIdx.x == 0) {
    y[blockIdx.x] = alpha * partial[0] + beta * y[blockIdx.x];
  }
}
