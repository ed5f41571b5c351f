#pragma once

// out = in + rate * (what each cell loses to its four neighbours). The plate's edges are insulated.
__global__ void conduct(int width, int height, float rate, const float* in, float* out);

// y += exchange * x, for a dense matrix stored by rows.
__global__ void radiate(int cells, const float* exchange, const float* x, float* y);

// *sum += x . y
__global__ void dot_product(int cells, const float* x, const float* y, float* sum);

// y = a * x + b * y
__global__ void combine(int cells, float a, const float* x, float b, float* y);
