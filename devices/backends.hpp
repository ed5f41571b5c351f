#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "devices/device.hpp"
#include "kernel/program.hpp"

namespace kernhone {

struct DeviceOptions {
  // The GPU that an estimate is for; "" is the default one.
  std::string target_gpu;
  // The only folder that the process may write to, once it is confined.
  std::string scratch_folder;
};

// The quickest compiler that can do it, or the one that the project itself is built with.
enum class Compiler { quickest, project };

struct Backend {
  std::string_view name;
  // The kernels that it runs. If it is hardware, it also runs applications that are built for the first.
  std::vector<Language> languages;
  // Why it cannot be used on this machine and how to change that, or nothing if it can.
  std::optional<std::string> (*obstacle)();
  // Needs no device, and may be called from several threads.
  Binary (*compile)(const Program& program, const DeviceInfo& device, Compiler compiler);
  // Throws InputError for bad options.
  std::unique_ptr<Device> (*open)(const DeviceOptions& options);
  // For a device that runs kernels on the host: locks the calling process in, for good, after `open`.
  // Returns a sentence for each protection that this system could not give.
  std::vector<std::string> (*confine)(const DeviceOptions& options) = nullptr;
  // What Compiler::project is, for a person.
  std::string_view compiler = "the device's driver";
  // Whether compute-sanitizer and Nsight Compute can watch it.
  bool has_nvidia_tools = false;
  // The names of the GPUs that are visible, in the order of their numbers, if a process can choose among
  // them.
  std::vector<std::string> (*gpus)() = nullptr;
};

// The best first.
std::span<const Backend> backends();

// Throws InputError, naming the ones that there are.
const Backend& backend_named(std::string_view name);

}  // namespace kernhone
