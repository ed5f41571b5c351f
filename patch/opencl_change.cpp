#include <fmt/core.h>

#include <algorithm>

#include "kernel/literals.hpp"
#include "kernel/opencl_plan.hpp"
#include "patch/editor.hpp"
#include "patch/fence.hpp"
#include "patch/opencl_host.hpp"
#include "patch/portability.hpp"
#include "patch/shield.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

// The host has the values that these macros had. With others, it finds no new kernel and starts the original.
void pin_macros_of_plan(Editor& editor) {
  const auto& constants = editor.kernel.instances.at(0).constants;
  for (const std::string& name : names_in_opencl_plan(editor.kernel, editor.variant)) {
    if (constants.contains(name) && !editor.config.contains(name)) {
      editor.demands.macros.insert(fmt::format("({}) == {}", name, constants.at(name)));
    }
  }
}

void add_device_code(Editor& editor) {
  const SourceRange& original = *editor.kernel.functions.at(0).original;
  editor.text_of(editor.kernel.functions[0]);
  if (!editor.variant.defines(editor.variant.plan[0].kernel)) {
    return;
  }
  const std::string& piece = editor.placement.pieces.at(0).text;
  const Editor::MacroFence fence = editor.macro_fence(original.file);
  const std::string code =
      shielded(tidy(fence.before + editor.constants_for(piece) + "\n" + piece + "\n" + fence.after),
               editor.kernel, editor.variant);
  editor.add(original.file,
             editor.file(original.file)
                 .insert_after(original.bytes.end, "\n" + fenced(editor.demands.build_condition(), code)));
}

void move_edits_into_literal(Editor& editor) {
  const std::string bytes = read_file(editor.root / editor.kernel.file);
  const Literal literal = literal_at(bytes, *editor.kernel.literal);
  for (Edit& edit : editor.change.edits[editor.kernel.file]) {
    edit = in_file(literal, bytes, edit);
  }
}

// `sites` are all in one file. Each of their cl_kernel variables gets a state of its own.
void add_host_code(Editor& editor, const std::string& name, const std::vector<const LaunchSite*>& sites) {
  const SourceFile file(read_file(editor.root / name));
  const std::string& space = editor.placement.space;
  std::map<std::size_t, std::string> states;
  const auto is_release = [&](const TextRange& callee) {
    return callee.end <= file.bytes().size() && callee.in(file.bytes()) == "clReleaseKernel";
  };
  const bool releases = std::ranges::any_of(
      sites, [&](const LaunchSite* site) { return std::ranges::any_of(site->setters, is_release); });
  std::string code = opencl_host_code(editor.winner, editor.variant, editor.chain.next, releases) + "\n\n";
  const std::size_t first = std::ranges::min(sites, {}, [](const LaunchSite* site) {
                              return site->declaration->bytes.begin;
                            })->declaration->bytes.begin;
  const auto redirect = [&](TextRange callee, const char* expected, const char* function,
                            const std::string& state) {
    if (callee.end > file.bytes().size() || callee.in(file.bytes()) != expected) {
      throw InputError(fmt::format(
          "{}: a call of {} is no longer there\n  start a new run, or put back the file as it was", name,
          expected));
    }
    callee.end = file.bytes().find('(', callee.end) + 1;
    const bool has_gap = contains(" \t\r\n", file.bytes().substr(callee.end, 1));
    editor.add(name, {callee, fmt::format("{}_{}(&{},{}", space, function, state, has_gap ? "" : " ")});
  };
  for (const LaunchSite* site : editor.chain.is_first ? sites : std::vector<const LaunchSite*>()) {
    const TextRange& declaration = site->declaration->bytes;
    const auto [state, is_new] = states.try_emplace(
        declaration.end, space + "_launch" + (states.empty() ? "" : std::to_string(states.size() + 1)));
    if (is_new) {
      // A local variable's kernel is one thread's.
      code += fmt::format("static {}{}_state {};\n",
                          file.is_inside_function(declaration.end) ? "__thread " : "", space, state->second);

      for (const TextRange& setter : site->setters) {
        is_release(setter) ? redirect(setter, "clReleaseKernel", "release", state->second)
                           : redirect(setter, "clSetKernelArg", "set_arg", state->second);
      }
    }
    redirect(site->syntax->callee, "clEnqueueNDRangeKernel", "enqueue", state->second);
  }
  editor.add(name, file.insert_before(first, code));
}

}  // namespace

void add_opencl_change(Editor& editor, std::string_view added_before) {
  if (editor.variant.plan.empty() && editor.winner.exclusive) {
    throw InputError("with no launch plan, OpenCL code cannot be kept to one device");
  }
  // An application chooses its options as it runs.
  if (!editor.demands.types.empty()) {
    throw InputError(
        fmt::format("it is written for one type as `{}`, which the host cannot test\n  use that name",
                    editor.demands.types.begin()->first));
  }
  if (editor.variant.plan.empty()) {
    add_splices(editor, added_before);
    fence_splices(editor);
  } else {
    pin_macros_of_plan(editor);
    add_device_code(editor);
    editor.change.launcher = editor.placement.space;
  }
  if (editor.kernel.literal) {
    move_edits_into_literal(editor);
  }
  std::map<std::string, std::vector<const LaunchSite*>> sites;
  for (const LaunchSite& site :
       editor.variant.plan.empty() ? std::span<const LaunchSite>() : editor.kernel.launches) {
    if (site.syntax) {
      sites[site.range.file].push_back(&site);
    } else {
      editor.change.sites_left.push_back(
          fmt::format("{}:{}: {}", site.range.file, site.range.line, site.obstacle));
    }
  }
  for (const auto& [file, in_file] : sites) {
    add_host_code(editor, file, in_file);
  }
}

}  // namespace kernhone
