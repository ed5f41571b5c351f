#include "mep/standalone.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "devices/cuda/anchors.hpp"
#include "devices/hip/compile.hpp"
#include "kernel/program.hpp"
#include "kernel/toolkit.hpp"
#include "support/embedded.hpp"
#include "support/text.hpp"

namespace kernhone {

EmbeddedFiles harness_files();

namespace {

std::string literal(std::string_view text) {
  return "\"" + replace_all(replace_all(text, "\\", "\\\\"), "\"", "\\\"") + "\"";
}

template <class T, class Print>
std::string list(const std::vector<T>& items, Print print, std::string_view separator = ", ") {
  std::vector<std::string> parts(items.size());
  std::ranges::transform(items, parts.begin(), print);
  return "{" + join(parts, separator) + "}";
}

std::string type_text(const Type& type) {
  const auto field = [](const Field& each) {
    return fmt::format("{{{}, {}, {}}}", literal(each.name), each.offset, each.type);
  };
  return fmt::format("{{TypeKind({}), {}, {}, {}, {}, {}}}", static_cast<int>(type.kind),
                     literal(type.spelling), type.size, type.element, type.count, list(type.fields, field));
}

std::string form_text(const Instance& instance) {
  const auto slot = [](const Slot& each) { return fmt::format("{{{}, {}}}", each.offset, each.type); };
  return fmt::format("Form{{{},\n         {}}}", list(instance.types, type_text, ",\n          "),
                     list(instance.slots, slot));
}

std::string allocation_text(const Allocation& allocation) {
  const auto region = [](const Region& each) {
    return fmt::format("{{{}, {}, {}}}", each.offset, each.count, each.type);
  };
  return fmt::format("{{{}, {:#x}, {}, {}, {}, {}, {}, {}}}", literal(allocation.name), allocation.address,
                     allocation.size, allocation.global, literal(allocation.before),
                     literal(allocation.after), list(allocation.regions, region), allocation.on_host);
}

std::string workload_text(const Workload& workload) {
  const auto& [grid, block, shared, cooperative] = workload.geometry;
  const auto pointer = [](const Pointer& each) {
    return fmt::format("{{{}, {}, {}}}", each.at, each.allocation, each.offset);
  };
  return fmt::format(
      "Workload{{.name = {}, .synthesised = {}, .instance = {},\n      .geometry = {{{{{}, {}, {}}}, {{{}, "
      "{}, {}}}, {}, {}}},\n"
      "      .arguments = {},\n      .pointers = {},\n      .allocations = {},\n      .needs_addresses = "
      "{}}}",
      literal(workload.name), workload.synthesised, workload.instance, grid.x, grid.y, grid.z, block.x,
      block.y, block.z, shared, cooperative,
      list(workload.arguments, [](int byte) { return std::to_string(byte); }),
      list(workload.pointers, pointer),
      list(workload.allocations, allocation_text, ",\n                      "), workload.needs_addresses);
}

std::string for_make(const std::vector<std::string>& words) {
  return replace_all(replace_all(shell_line(words), "$", "$$"), "#", "\\#");
}

std::vector<std::string> nvcc_options(const Flags& flags) {
  std::vector<std::string> words = flags.options;
  if (!flags.standard.empty()) {
    words.push_back("--std=" + flags.standard);
  }
  for (const std::string& folder : flags.include_folders) {
    words.push_back("-I" + folder);
  }
  return words;
}

std::string entry_text(const Program& program) {
  if (program.flags.language == Language::opencl) {
    return program.entries.at(0) + " " + opencl_options(program.flags) + "\n";
  }
  return "#include KERNEL_FILE" + anchor_lines(program.entries, program.globals);
}

}  // namespace

void write_standalone(const fs::path& folder, const Mep& mep) {
  for (const auto& [path, text] : harness_files()) {
    write_file(path.ends_with("Makefile") ? folder / "Makefile" : folder / "harness" / path, text);
  }
  write_file(folder / "harness/workloads.cpp",
             fmt::format("#include \"mep/harness/recorded.hpp\"\n\nnamespace kernhone {{\n\n"
                         "std::vector<Form> recorded_forms() {{\n  return {};\n}}\n\n"
                         "std::vector<Workload> recorded_workloads() {{\n  return {};\n}}\n\n}}\n",
                         list(mep.kernel.instances, form_text, ",\n    "),
                         list(mep.workloads, workload_text, ",\n    ")));
  std::vector<std::string> entries;
  for (std::size_t i = 0; i < mep.kernel.instances.size(); ++i) {
    if (std::ranges::count(mep.workloads, i, &Workload::instance) > 0) {
      entries.push_back(fmt::format("entry_{}", i));
      write_file(folder / "harness" / (entries.back() + ".cu"),
                 entry_text(original_program(mep.kernel, mep.kernel.instances[i])));
    }
  }
  const Flags& flags = mep.kernel.flags;
  std::string settings = fmt::format("PLATFORM := {}\nENTRIES := {}\nKERNEL_FLAGS := {}\n",
                                     lower_case(language_name(platform_of(flags))), join(entries, " "),
                                     for_make(nvcc_options(flags)));
  if (flags.language == Language::hip) {
    settings += fmt::format("HIP_FLAGS := {}\n", for_make(hip_options(flags)));
    fs::copy(hip_mapping_folder(), folder / "harness/mapping",
             fs::copy_options::recursive | fs::copy_options::overwrite_existing);
  }
  write_file(folder / "kernel.mk", settings);
}

}  // namespace kernhone
