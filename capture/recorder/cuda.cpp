// The driver loads this library into any process whose CUDA_INJECTION64_PATH names it.

#include <cupti.h>
#include <dlfcn.h>

#include <cstdlib>

#include "capture/recorder/graph.hpp"
#include "capture/recorder/recorder.hpp"
#include "support/error.hpp"

namespace kernhone::recording {
namespace {

constexpr std::size_t activity_buffer_size = std::size_t{8} << 20;

void* cupti = nullptr;
Recorder* recorder = nullptr;

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define KERNHONE_CUPTI(name) reinterpret_cast<decltype(&name)>(dlsym(cupti, #name))

void check(CUptiResult result) {
  if (const char* text = "unknown error"; result != CUPTI_SUCCESS) {
    KERNHONE_CUPTI(cuptiGetResultString)(result, &text);
    throw Error(std::string("CUPTI says ") + text);
  }
}

void CUPTIAPI give_buffer(std::uint8_t** buffer, std::size_t* size, std::size_t* records) {
  *buffer = static_cast<std::uint8_t*>(std::malloc(activity_buffer_size));
  *size = activity_buffer_size;
  *records = 0;
}

Way way_of(const CUpti_ActivityKernel9& kernel) {
  if (kernel.launchType == CUPTI_ACTIVITY_LAUNCH_TYPE_COOPERATIVE_SINGLE_DEVICE ||
      kernel.launchType == CUPTI_ACTIVITY_LAUNCH_TYPE_COOPERATIVE_MULTI_DEVICE) {
    return Way::cooperative;
  }
  return kernel.graphId != 0 ? Way::graph : Way::plain;
}

void CUPTIAPI take_buffer(CUcontext /*context*/, std::uint32_t /*stream*/, std::uint8_t* buffer,
                          std::size_t /*size*/, std::size_t used) {
  std::vector<Timed> launches;
  const auto next = KERNHONE_CUPTI(cuptiActivityGetNextRecord);
  for (CUpti_Activity* record = nullptr; next(buffer, used, &record) == CUPTI_SUCCESS;) {
    // Later versions of the record only add to its end.
    const auto* kernel = reinterpret_cast<const CUpti_ActivityKernel9*>(record);
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && kernel->name != nullptr &&
        kernel->end > kernel->start) {
      const auto size = [](std::int32_t axis) { return static_cast<std::uint32_t>(axis); };
      launches.push_back({kernel->correlationId,
                          kernel->start,
                          kernel->end,
                          kernel->name,
                          std::uint64_t{size(kernel->gridX)} * size(kernel->gridY) * size(kernel->gridZ),
                          {size(kernel->blockX), size(kernel->blockY), size(kernel->blockZ)},
                          way_of(*kernel)});
    }
  }
  recorder->write(launches);
  std::free(buffer);
}

template <class Parameters>
Call plain_call(const CUpti_CallbackData& data) {
  const auto& p = *static_cast<const Parameters*>(data.functionParams);
  Call call{data.symbolName,
            p.f,
            {p.gridDimX, p.gridDimY, p.gridDimZ, p.blockDimX, p.blockDimY, p.blockDimZ, p.sharedMemBytes},
            p.hStream,
            p.kernelParams};
  if constexpr (requires { p.extra; }) {
    call.packed = packed_in(p.extra);
  }
  return call;
}

Call configured_call(const CUpti_CallbackData& data) {
  const auto& p = *static_cast<const cuLaunchKernelEx_params*>(data.functionParams);
  const CUlaunchConfig& c = *p.config;
  return {data.symbolName,
          p.f,
          {c.gridDimX, c.gridDimY, c.gridDimZ, c.blockDimX, c.blockDimY, c.blockDimZ, c.sharedMemBytes},
          c.hStream,
          p.kernelParams,
          packed_in(p.extra)};
}

struct Hook {
  CUpti_CallbackId id;
  Call (*read)(const CUpti_CallbackData&);
};

constexpr Hook hooks[] = {
    {CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, plain_call<cuLaunchKernel_params>},
    {CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz, plain_call<cuLaunchKernel_ptsz_params>},
    {CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx, configured_call},
    {CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz, configured_call},
    {CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel, plain_call<cuLaunchCooperativeKernel_params>},
    {CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel_ptsz,
     plain_call<cuLaunchCooperativeKernel_ptsz_params>},
};

template <class Parameters>
void graph_made(const void* parameters) {
  const auto& p = *static_cast<const Parameters*>(parameters);
  recorder->camera()->saw_graph(*p.phGraphExec, calls_in(p.hGraph));
}

void graph_updated(const void* parameters) {
  const auto& p = *static_cast<const cuGraphExecUpdate_v2_params*>(parameters);
  recorder->camera()->saw_graph(p.hGraphExec, calls_in(p.hGraph));
}

void node_updated(const void* parameters) {
  const auto& p = *static_cast<const cuGraphExecKernelNodeSetParams_v2_params*>(parameters);
  recorder->camera()->saw_node(p.hGraphExec, call_of(p.hNode, *p.nodeParams));
}

template <class Parameters>
void graph_launched(const void* parameters) {
  const auto& [graph, stream] = *static_cast<const Parameters*>(parameters);
  recorder->camera()->after_graph(graph, stream);
}

// Each is called when its function has succeeded.
struct GraphHook {
  CUpti_CallbackId id;
  void (*note)(const void* parameters);
};

constexpr GraphHook graph_hooks[] = {
    {CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithFlags, graph_made<cuGraphInstantiateWithFlags_params>},
    {CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithParams, graph_made<cuGraphInstantiateWithParams_params>},
    {CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithParams_ptsz,
     graph_made<cuGraphInstantiateWithParams_ptsz_params>},
    {CUPTI_DRIVER_TRACE_CBID_cuGraphExecUpdate_v2, graph_updated},
    {CUPTI_DRIVER_TRACE_CBID_cuGraphExecKernelNodeSetParams_v2, node_updated},
    {CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch, graph_launched<cuGraphLaunch_params>},
    {CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch_ptsz, graph_launched<cuGraphLaunch_ptsz_params>},
};

bool has_succeeded(const CUpti_CallbackData& data) {
  return data.callbackSite == CUPTI_API_EXIT &&
         *static_cast<const CUresult*>(data.functionReturnValue) == CUDA_SUCCESS;
}

void CUPTIAPI on_callback(void* /*user*/, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                          const void* details) {
  recorder->guard([&] {
    if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
      const auto* module = static_cast<const CUpti_ModuleResourceData*>(
          static_cast<const CUpti_ResourceData*>(details)->resourceDescriptor);
      recorder->camera()->saw_module({module->pCubin, module->cubinSize});
      return;
    }
    const auto& data = *static_cast<const CUpti_CallbackData*>(details);
    if (const auto* hook = std::ranges::find(graph_hooks, id, &GraphHook::id);
        hook != std::end(graph_hooks)) {
      if (has_succeeded(data)) {
        hook->note(data.functionParams);
      }
      return;
    }
    const Call call = std::ranges::find(hooks, id, &Hook::id)->read(data);
    if (data.callbackSite == CUPTI_API_ENTER) {
      recorder->camera()->before(call);
    } else {
      recorder->camera()->after(call, has_succeeded(data));
    }
  });
}

void start_capturing() {
  CUpti_SubscriberHandle subscriber = nullptr;
  check(KERNHONE_CUPTI(cuptiSubscribe)(&subscriber, on_callback, nullptr));
  check(KERNHONE_CUPTI(cuptiEnableCallback)(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                                            CUPTI_CBID_RESOURCE_MODULE_LOADED));
  const auto enable = [&](const auto& hook) {
    check(KERNHONE_CUPTI(cuptiEnableCallback)(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, hook.id));
  };
  std::ranges::for_each(hooks, enable);
  std::ranges::for_each(graph_hooks, enable);
}

void flush() { KERNHONE_CUPTI(cuptiActivityFlushAll)(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED); }

void start_profiling() {
  check(KERNHONE_CUPTI(cuptiActivityRegisterCallbacks)(give_buffer, take_buffer));
  check(KERNHONE_CUPTI(cuptiActivityEnable)(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
  std::atexit(flush);
}

}  // namespace
}  // namespace kernhone::recording

extern "C" __attribute__((visibility("default"))) int InitializeInjection() {
  using namespace kernhone::recording;
  const char* file = std::getenv(cupti_variable);
  if (file == nullptr || recorder != nullptr) {
    return 1;
  }
  cupti = dlopen(file, RTLD_NOW);
  const std::string trouble = cupti == nullptr ? dlerror() : "";
  recorder = start_recorder(cupti != nullptr ? flush : [] {});
  if (recorder != nullptr) {
    recorder->guard([&] {
      if (cupti == nullptr) {
        throw kernhone::Error(trouble);
      }
      recorder->camera() != nullptr ? start_capturing() : start_profiling();
    });
  }
  return 1;
}
