#include "agent/prompts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "agent/history.hpp"
#include "kernel/call_operator.hpp"
#include "patch/editor.hpp"
#include "patch/edits.hpp"
#include "repair/diagnose.hpp"
#include "runner/sizes.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

constexpr std::size_t sites_shown = 4;
constexpr std::size_t workloads_shown = 6;
constexpr const char* left_out = "Left out, for lack of room.";

const std::string& title_of(const Kernel& kernel) { return kernel.functor.empty() ? kernel.name : kernel.id; }

std::string sites_text(const fs::path& root, const Kernel& kernel, std::size_t lines_before) {
  std::vector<std::string> parts;
  const auto show = [&](const SourceRange& place, std::size_t end) {
    if (fs::is_regular_file(root / place.file)) {
      const std::string before = read_file(root / place.file).substr(0, end);
      parts.push_back(fmt::format("{}:{}\n\n{}", place.file, place.line,
                                  fenced(last_lines(clean_text(before), lines_before), "cuda")));
    }
  };
  // A generic launch says little of one lambda's sizes and arguments.
  for (const Function& function : kernel.functions) {
    if (function.call && function.call->is_lambda && function.original) {
      show(*function.original, function.original->bytes.begin + 1);
    }
  }
  for (const LaunchSite& site :
       std::span(kernel.launches).first(std::min(kernel.launches.size(), sites_shown))) {
    show(site.range, site.range.bytes.end);
  }
  if (const std::vector<std::string> places = unchecked_sites(kernel); !places.empty()) {
    parts.push_back(fmt::format(
        "The launch at {} must stay on the original kernel, so give yours another name and a launch plan.",
        join(places, ", ")));
  } else if (const auto obstacle = plan_obstacle(kernel); obstacle && kernel.functor.empty()) {
    parts.push_back("Write a variant with no launch plan, as " + lines_of(*obstacle).at(0) + ".");
  }
  return parts.empty() ? "None was found." : join(parts, "\n\n");
}

std::string workload_text(const Kernel& kernel, const Workload& workload) {
  const auto& [grid, block, shared, cooperative] = workload.geometry;
  std::vector<std::string> parts = {
      fmt::format("`{}`, grid ({}, {}, {}), block ({}, {}, {}), {} bytes of dynamic shared memory",
                  kernel.instances.at(workload.instance).expression, grid.x, grid.y, grid.z, block.x, block.y,
                  block.z, shared)};
  if (cooperative) {
    parts.emplace_back("launched cooperatively, so all its blocks must fit on the device at once");
  }
  for (const Lane& lane : scalars_of(kernel, workload)) {
    parts.push_back(is_floating(lane.kind)
                        ? fmt::format("{} = {:g}", lane.path, load_real(workload.arguments, lane))
                        : fmt::format("{} = {}", lane.path, load_integer(workload.arguments, lane)));
  }
  for (std::size_t i = 0; i < workload.allocations.size(); ++i) {
    const auto pointers = std::ranges::count(workload.pointers, i, &Pointer::allocation);
    parts.push_back(fmt::format(
        "`{}` has {} bytes{}{}", workload.allocations[i].name, workload.allocations[i].size,
        workload.allocations[i].on_host ? " of pinned host memory, which the GPU reaches over PCIe" : "",
        pointers > 1 ? fmt::format(", and {} arguments point into it", pointers) : ""));
  }
  return fmt::format("Like {:.0f} of the launches: {}", workload.launches, join(parts, "; "));
}

std::string workloads_text(const Mep& mep, std::size_t most) {
  std::vector<const Workload*> launched;
  for (const Workload& workload : mep.workloads) {
    if (workload.launches > 0) {
      launched.push_back(&workload);
    }
  }
  std::ranges::stable_sort(launched, std::greater(),
                           [](const Workload* workload) { return workload->launches * workload->seconds; });
  std::vector<std::string> lines(std::min(launched.size(), most));
  std::ranges::transform(std::span(launched).first(lines.size()), lines.begin(),
                         [&](const Workload* workload) { return workload_text(mep.kernel, *workload); });
  return bullets(lines);
}

std::string device_text(const DeviceInfo& device, Language language) {
  if (language == Language::opencl) {
    return fmt::format(
        "{}: {} with {} compute units. A work-group has up to {} work-items and {} of local memory.",
        device.name, device.is_cpu ? "a CPU" : "a GPU", device.sms, device.max_threads,
        size_text(device.shared));
  }
  if (!device.amd_target.empty()) {
    return fmt::format(
        "{}: AMD's {}, with warps of {} threads, {} compute units, {} of L2, {:.0f} GB/s at most. A block "
        "has up to {} threads and {} of shared memory (LDS).{}",
        device.name, device.amd_target, device.warp, device.sms, size_text(device.l2), device.bandwidth / 1e9,
        device.max_threads, size_text(device.shared),
        device.measured ? "" : " It runs plain HIP only: no assembly, AMD built-ins or libraries.");
  }
  std::string text = fmt::format(
      "{}: sm_{}, {} multiprocessors, {} of L2, {:.0f} GB/s at most. A block has up to {} threads and {} of "
      "shared memory, which must be dynamic past 48 KiB.",
      device.name, device.arch, device.sms, size_text(device.l2), device.bandwidth / 1e9, device.max_threads,
      size_text(device.shared));
  if (device.sm_threads > 0) {
    text +=
        fmt::format(" A multiprocessor holds {} threads, {} blocks, {} registers and {} of shared memory.",
                    device.sm_threads, device.sm_blocks, device.sm_registers, size_text(device.sm_shared));
  }
  text += language == Language::hip ? fmt::format(" A warp has {} threads.", device.warp) : "";
  return text + (device.measured
                     ? " Guard what only newer GPUs have with `when device.arch` and `#if __CUDA_ARCH__`."
                     : " It runs plain CUDA C++ only: no inline PTX, tensor cores or libraries.");
}

std::string notes_text(const Briefing& briefing) {
  std::vector<std::string> notes = briefing.state.notes;
  if (briefing.accuracy.exact) {
    notes.emplace_back(
        "The user demands the original's bits, so keep every floating-point operation and its order.");
  } else if (briefing.accuracy.lower_precision) {
    notes.emplace_back("For this kernel the user permits narrower types, TF32 and approximate intrinsics.");
  }
  std::set<std::string> fixed;
  for (const Function& helper : briefing.mep.kernel.functions | std::views::drop(1)) {
    if (!helper.call && (helper.shared || helper.on_host || !helper.original)) {
      fixed.insert("`" + helper.name + "`");
    }
  }
  if (!fixed.empty() && briefing.mep.kernel.functor.empty()) {
    notes.push_back(
        fmt::format("Other code uses these helpers too, so to change one, give your copy a new name: {}.",
                    join({fixed.begin(), fixed.end()}, ", ")));
  }
  if (const std::vector<std::string>& options = briefing.mep.kernel.flags.options; !options.empty()) {
    notes.push_back(fmt::format("It is compiled with `{}`, as a variant will be.", join(options, " ")));
  }
  return bullets(notes);
}

std::string functor_text(const Templates& templates, const Kernel& kernel) {
  const auto function =
      std::ranges::find_if(kernel.functions, [](const Function& each) { return each.call.has_value(); });
  if (function == kernel.functions.end()) {
    return "";
  }
  const std::string_view definition = function->extracted.in(kernel.source);
  const OperatorText parts = call_operator_in(definition).value_or(OperatorText());
  std::vector<std::string> limits;
  if (function->call->is_lambda) {
    limits.emplace_back(
        "The body goes back into a lambda. Name the captured variables directly, never through `this` or the "
        "struct's name, and pass them to helpers one by one. Keep using the surrounding code's constants and "
        "macros by name.");
  }
  if (function->on_host) {
    limits.emplace_back(
        "It is compiled for the host too. Mark new helpers `__host__ __device__`, and put intrinsics such as "
        "`__ldg` under `#ifdef __CUDA_ARCH__`, with plain code in the `#else`.");
  }
  if (function->call->in_macro) {
    limits.emplace_back(
        fmt::format("The body is the argument of a macro, so use no directive in it{}.",
                    function->call->commas_split ? ", and no comma outside parentheses" : ""));
  }
  return "\n\n" + std::string(trim(templates.render(
                      "functor", {{"functor", kernel.functor},
                                  {"name", kernel.name},
                                  {"parameters", std::string(parts.parameters.in(definition))},
                                  {"limits", limits.empty() ? "" : bullets(limits)}})));
}

std::string time_text(const Briefing& briefing, double speedup) {
  return duration_text(briefing.state.seconds / speedup) + (briefing.device.measured ? "" : " (an estimate)");
}

// Every prompt about a kernel starts with the same text, which a service can cache.
Request request_of(const std::string& id, const Briefing& briefing, const std::string& name,
                   Templates::Fields fields) {
  const Kernel& kernel = briefing.mep.kernel;
  const std::string& about = fields["kernel"] = briefing.templates.render(
      "kernel", {{"name", title_of(kernel)},
                 {"source", fenced(kernel.source, "cuda") + functor_text(briefing.templates, kernel)},
                 {"sites", briefing.terse ? left_out : sites_text(briefing.root, kernel, 8)},
                 {"workloads", workloads_text(briefing.mep, briefing.terse ? 1 : workloads_shown)},
                 {"device", device_text(briefing.device, kernel.flags.language)},
                 {"time", time_text(briefing, 1)},
                 {"bottleneck", briefing.terse ? "" : bottleneck_text(briefing.state.bottleneck)},
                 {"notes", notes_text(briefing)}});
  const Language language = kernel.flags.language;
  const std::string dialect =
      language == Language::cuda ? "" : "\n" + briefing.templates.render(lower_case(language_name(language)));
  Request request{id, briefing.templates.render("system") + dialect, briefing.templates.render(name, fields)};
  request.shared_bytes = request.prompt.starts_with(about) ? about.size() : 0;
  return request;
}

std::string direction_text(const Templates& templates, std::size_t direction) {
  std::vector<std::string> lines = lines_of(templates.render("directions"));
  std::erase_if(lines, [](const std::string& line) { return trim(line).empty(); });
  if (lines.size() < 2 || direction == 0) {
    return lines.empty() ? "" : lines[0];
  }
  return lines[1 + (direction - 1) % (lines.size() - 1)];
}

}  // namespace

Request proposal_request(const std::string& id, const Briefing& briefing, const Commission& commission) {
  const bool has_parent = commission.parent != nullptr && !briefing.terse;
  return request_of(
      id, briefing, "propose",
      {{"tried", briefing.terse ? left_out : tried_text(briefing.attempts)},
       {"lessons", briefing.terse ? left_out : lessons_text(commission.lessons, commission.direction)},
       {"parent", has_parent ? parent_text(*commission.parent) : "The original."},
       {"target", time_text(briefing, briefing.best_speedup)},
       {"configurations", std::to_string(briefing.configurations)},
       {"direction", direction_text(briefing.templates, commission.direction)}});
}

Request repair_request(const std::string& id, const Briefing& briefing, const Attempt& failed,
                       bool repeated) {
  const std::string& text = failed.proposal.text;
  return request_of(
      id, briefing, "repair",
      {{"strategy", failed.proposal.strategy},
       {"variant", text.empty() ? "No code could be taken from the reply." : fenced(text, "cuda")},
       {"diagnosis", diagnose(briefing.mep.kernel, text, failed.standing())},
       {"task", briefing.templates.render(repeated ? "repeated" : "mend")}});
}

Request workload_request(const std::string& id, const Templates& templates, const fs::path& root,
                         const Kernel& kernel, const std::string& stanza, const std::string& complaint) {
  return {id, "",
          templates.render("workload", {{"name", title_of(kernel)},
                                        {"source", fenced(kernel.source, "cuda")},
                                        {"sites", sites_text(root, kernel, 40)},
                                        {"stanza", fenced(stanza, "toml")},
                                        {"complaint", complaint}})};
}

}  // namespace kernhone
