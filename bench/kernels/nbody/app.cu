// Particles: softened gravity between all pairs, one thread a body.
#include "harness.cuh"

struct Body {
  float x, y, z, mass;
};

__device__ void pull(Body self, Body other, float3& sum) {
  float dx = other.x - self.x, dy = other.y - self.y, dz = other.z - self.z;
  float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f);
  float strength = other.mass * inverse * inverse * inverse;
  sum.x += strength * dx;
  sum.y += strength * dy;
  sum.z += strength * dz;
}

__global__ void nbody(int n, const Body* bodies, float3* acceleration) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {
    float3 sum = make_float3(0.0f, 0.0f, 0.0f);
    for (int j = 0; j < n; j++) {
      pull(bodies[i], bodies[j], sum);
    }
    acceleration[i] = sum;
  }
}

int main() {
  const int n = SIZE(8192, 96);
  std::vector<Body> bodies(n);
  for (Body& body : bodies) {
    body = {float(uniform()), float(uniform()), float(uniform()), float(uniform() / n)};
  }
  Body* d_bodies = to_device(bodies);
  float3* d_acceleration = zeros_on_device<float3>(n);
  for (int r = 0; r < repeats; r++) {
    nbody<<<(n + 63) / 64, 64>>>(n, d_bodies, d_acceleration);
  }

  const auto acceleration = to_host(d_acceleration, n);
  for (int i = n - 1; i >= 0; i -= 19) {
    double x = 0, y = 0, z = 0;
    for (const Body& other : bodies) {
      const double dx = other.x - bodies[i].x, dy = other.y - bodies[i].y, dz = other.z - bodies[i].z;
      const double squared = dx * dx + dy * dy + dz * dz + 0.01;
      const double strength = other.mass / (squared * std::sqrt(squared));
      x += strength * dx;
      y += strength * dy;
      z += strength * dz;
    }
    expect_near(acceleration[i].x, x, 1e-4);
    expect_near(acceleration[i].y, y, 1e-4);
    expect_near(acceleration[i].z, z, 1e-4);
  }
}
