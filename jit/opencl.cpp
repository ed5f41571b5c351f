#include "devices/opencl/backend.hpp"
#include "jit/runtime.hpp"

#ifdef KERNHONE_WITH_OPENCL

#include <algorithm>
#include <array>
#include <mutex>

#include "devices/opencl/compile.hpp"
#include "devices/opencl/device.hpp"
#include "replay/lanes.hpp"
#include "support/error.hpp"

namespace kernhone::jit {
namespace {

// Each buffer of a launch gets a made-up stretch of addresses.
constexpr Address stretch = Address{1} << 40;

cl_command_queue queue_of(void* stream) { return static_cast<cl_command_queue>(stream); }

class OpenClCode : public Code {
 public:
  OpenClCode(const OpenClContext& context, const Binary& binary) : module_(context, binary) {}

  const Module& module() const override { return module_; }

  void launch(void* stream, const Start& start) override {
    // A kernel object holds its arguments until it is enqueued.
    const std::scoped_lock lock(setting_);
    cl_kernel kernel = module_.kernel(start.entry);
    for (cl_uint i = 0; i < start.sizes.size(); ++i) {
      const bool is_local =
          static_cast<OpenClArgument>(module_.kinds(start.entry).at(i)) == OpenClArgument::local;
      const auto* value = static_cast<const std::uint8_t*>(start.arguments[i]);
      check_opencl(cl_.clSetKernelArg(kernel, i, is_local ? load<std::size_t>(value) : start.sizes[i],
                                      is_local ? nullptr : value),
                   "set an argument");
    }
    // A queue may run out of order.
    if (start.entry > 0) {
      check_opencl(cl_.clEnqueueBarrierWithWaitList(queue_of(stream), 0, nullptr, nullptr),
                   "order the launches");
    }
    const auto& [grid, block, shared, cooperative] = start.geometry;
    const std::array<std::size_t, 3> local = {block.x, block.y, block.z};
    const std::array global = {local[0] * grid.x, local[1] * grid.y, local[2] * grid.z};
    check_opencl(cl_.clEnqueueNDRangeKernel(queue_of(stream), kernel, 3, nullptr, global.data(), local.data(),
                                            0, nullptr, nullptr),
                 "launch the kernel");
  }

 private:
  const OpenCl& cl_ = opencl();
  OpenClModule module_;
  std::mutex setting_;
};

class OpenClRuntime : public Runtime {
 public:
  explicit OpenClRuntime(void* stream)
      : context_(stream != nullptr ? OpenClContext(queue_of(stream)) : OpenClContext()) {
    const std::string driver = opencl_text(cl_.clGetDeviceInfo, context_.device, CL_DRIVER_VERSION);
    identity_ = {describe_opencl_device(context_.device), driver, "OpenCL driver " + driver};
  }

  const Identity& identity() const override { return identity_; }
  std::map<std::string, std::string> environment() const override {
    return {{"KERNHONE_OPENCL_DEVICE", identity_.device.name}};
  }
  std::unique_ptr<Code> load(const Binary& binary) override {
    return std::make_unique<OpenClCode>(context_, binary);
  }

  Address allocate(void* /*stream*/, std::size_t size) override {
    cl_int status = CL_SUCCESS;
    cl_mem buffer = cl_.clCreateBuffer(context_.handle.get(), CL_MEM_READ_WRITE, size, nullptr, &status);
    check_opencl(status, "allocate scratch memory");
    return reinterpret_cast<Address>(buffer);
  }
  // It lives on until the launches that use it have ended.
  void release(void* /*stream*/, Address address) override {
    cl_.clReleaseMemObject(reinterpret_cast<cl_mem>(address));
  }

  Address locate(Address pointer, std::vector<Address>& buffers) override {
    if (pointer == 0) {
      return 0;
    }
    const auto parent = ask<Address>(pointer, CL_MEM_ASSOCIATED_MEMOBJECT);
    buffers.push_back(parent != 0 ? parent : pointer);
    return (std::ranges::find(buffers, buffers.back()) - buffers.begin() + 1) * stretch +
           ask<std::size_t>(pointer, CL_MEM_OFFSET);
  }

  std::pair<std::size_t, std::size_t> reach_of(Address pointer) override {
    return {0, ask<std::size_t>(pointer, CL_MEM_SIZE)};
  }

  void read(void* stream, void* to, Address pointer, std::ptrdiff_t offset, std::size_t size) override {
    check_opencl(cl_.clFinish(queue_of(stream)), "finish its work");
    check_opencl(cl_.clEnqueueReadBuffer(queue_of(stream), reinterpret_cast<cl_mem>(pointer), CL_TRUE,
                                         static_cast<std::size_t>(offset), size, to, 0, nullptr, nullptr),
                 "copy a buffer");
  }

 private:
  template <class Value>
  Value ask(Address pointer, cl_mem_info question) const {
    return opencl_value<Value>(cl_.clGetMemObjectInfo, reinterpret_cast<cl_mem>(pointer), question);
  }

  const OpenCl& cl_ = opencl();
  OpenClContext context_;
  Identity identity_;
};

// The Runtime retains the context, so no other can get its handle.
std::uint64_t place_of(void* stream) {
  const auto ask = [&](cl_command_queue_info question) {
    return opencl_value<std::uint64_t>(opencl().clGetCommandQueueInfo, queue_of(stream), question);
  };
  const std::uint64_t context = ask(CL_QUEUE_CONTEXT);
  if (context == 0) {
    throw InputError("the stream is no OpenCL queue");
  }
  return Random(context).next() ^ ask(CL_QUEUE_DEVICE);
}

}  // namespace

Api opencl_api() {
  return {opencl_backend, place_of,
          [](void* stream) -> std::unique_ptr<Runtime> { return std::make_unique<OpenClRuntime>(stream); }};
}

}  // namespace kernhone::jit

#else

kernhone::jit::Api kernhone::jit::opencl_api() { return {opencl_backend}; }

#endif
