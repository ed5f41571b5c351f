/* Takes a Markov chain 16 steps by squaring its matrix, and checks one state's chances on the host. */

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { STATES = 256, SQUARINGS = 4 };

static float chances[STATES * STATES];
static float result[STATES * STATES];

static void require(cl_int status, const char* doing) {
  if (status != CL_SUCCESS) {
    fprintf(stderr, "cannot %s: error %d\n", doing, status);
    exit(1);
  }
}

/* A GPU if there is one. */
static cl_device_id find_device(void) {
  const cl_device_type types[] = {CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_ALL};
  cl_platform_id platforms[8];
  cl_uint count = 0;
  cl_device_id device = NULL;
  require(clGetPlatformIDs(8, platforms, &count), "find a platform");
  for (cl_uint i = 0; i < 2 * count && device == NULL; ++i) {
    clGetDeviceIDs(platforms[i % count], types[i / count], 1, &device, NULL);
  }
  return device;
}

static cl_program build_program(cl_context context, const char* path) {
  static char source[1 << 16];
  const char* text = source;
  FILE* file = fopen(path, "rb");
  require(file != NULL && fread(source, 1, sizeof source - 1, file) > 0 ? CL_SUCCESS : -1,
          "read the program");
  fclose(file);
  cl_program program = clCreateProgramWithSource(context, 1, &text, NULL, NULL);
  require(clBuildProgram(program, 0, NULL, "", NULL, NULL), "build the program");
  return program;
}

static void fill_chances(void) {
  for (int from = 0; from < STATES; ++from) {
    float total = 0;
    for (int to = 0; to < STATES; ++to) {
      total += chances[from * STATES + to] = 1.0f / (float)(1 + (to - from) * (to - from) + to % 3);
    }
    for (int to = 0; to < STATES; ++to) {
      chances[from * STATES + to] /= total;
    }
  }
}

static int count_wrong(int start) {
  double now[STATES] = {0};
  int wrong = 0;
  now[start] = 1;
  for (int step = 0; step < 1 << SQUARINGS; ++step) {
    double next[STATES] = {0};
    for (int i = 0; i < STATES * STATES; ++i) {
      next[i % STATES] += now[i / STATES] * chances[i];
    }
    memcpy(now, next, sizeof now);
  }
  for (int to = 0; to < STATES; ++to) {
    wrong += fabs(result[start * STATES + to] - now[to]) < 1e-4 * now[to] ? 0 : 1;
  }
  return wrong;
}

int main(void) {
  const cl_int states = STATES;
  const size_t global[2] = {STATES, STATES};
  const size_t local[2] = {16, 16};
  cl_int status = CL_SUCCESS;
  cl_device_id device = find_device();
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
  require(status, "use the device");
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
  cl_kernel kernel = clCreateKernel(build_program(context, "markov.cl"), "two_steps", &status);
  require(status, "find the kernel");

  fill_chances();
  cl_mem buffers[2];
  buffers[0] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof chances, chances, NULL);
  buffers[1] = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof chances, NULL, NULL);
  for (int i = 0; i < SQUARINGS; ++i) {
    clSetKernelArg(kernel, 0, sizeof states, &states);
    clSetKernelArg(kernel, 1, sizeof(cl_mem), &buffers[i % 2]);
    clSetKernelArg(kernel, 2, sizeof(cl_mem), &buffers[1 - i % 2]);
    require(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, global, local, 0, NULL, NULL), "start the kernel");
  }
  require(
      clEnqueueReadBuffer(queue, buffers[SQUARINGS % 2], CL_TRUE, 0, sizeof result, result, 0, NULL, NULL),
      "read the result");
  clReleaseKernel(kernel);

  const int wrong = count_wrong(0) + count_wrong(STATES - 1);
  printf("%d of %d chances are wrong\n", wrong, 2 * STATES);
  return wrong == 0 ? 0 : 1;
}
