#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "cli/commands.hpp"
#include "jit/job.hpp"
#include "jit/workload.hpp"
#include "support/error.hpp"
#include "support/json.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

constexpr std::size_t default_configurations = 64;

using Values = std::map<std::string, std::string>;

// A shape keeps the values of the one before it, where it gives none.
void take_values(const jit::Source& source, const std::string& shape, Values& values) {
  std::vector<std::string> names(source.parts.size());
  std::ranges::transform(source.parts, names.begin(), &jit::Part::name);
  for (const std::string& item : split(shape, ',')) {
    const std::string name(trim(item.substr(0, item.find('='))));
    if (!contains(item, "=") || source.part(name) == nullptr) {
      throw InputError(
          fmt::format("--shape {}: `{}` does not set a parameter\n  write NAME=VALUE, with one of: {}", shape,
                      item, join(names, ", ")));
    }
    values[name] = trim(item.substr(item.find('=') + 1));
  }
}

template <class Number>
bool parse(const std::string& text, Number& number) {
  const auto [end, fault] = std::from_chars(text.data(), text.data() + text.size(), number);
  return fault == std::errc() && end == text.data() + text.size();
}

void put_number(Bytes& arguments, const jit::Part& part, const Values& values) {
  if (!values.contains(part.name)) {
    throw InputError(fmt::format("--shape gives no value for `{0}`\n  add {0}=VALUE", part.name));
  }
  const std::string& text = values.at(part.name);
  double real = 0;
  std::int64_t integer = 0;
  if (is_floating(part.lane.kind) && parse(text, real)) {
    store_real(arguments, part.lane, 0, real);
    return;
  }
  const bool is_whole = is_integer(part.lane.kind) && parse(text, integer);
  store_integer(arguments, part.lane, 0, integer);
  if (!is_whole || load_integer(arguments, part.lane) != integer) {
    throw InputError(fmt::format("--shape: `{}` does not fit the parameter `{}`", text, part.name));
  }
}

Workload workload_of(const jit::Source& source, const Values& values) {
  Bytes arguments(source.argument_bytes);
  for (const jit::Part& part : source.parts) {
    if (part.element_size == 0) {
      put_number(arguments, part, values);
    }
  }
  Workload workload = jit::made_up_workload(source, std::move(arguments));
  for (Allocation& allocation : workload.allocations) {
    if (values.contains(allocation.name)) {
      allocation.before = fs::absolute(values.at(allocation.name));
      if (std::error_code missing; fs::file_size(allocation.before, missing) != allocation.size) {
        throw InputError(fmt::format("{}: it is not a file of {} bytes, as `{}` has",
                                     values.at(allocation.name), allocation.size, allocation.name));
      }
    }
  }
  for (const jit::EntryParameter& parameter : source.lines.parameters) {
    if (parameter.count && is_integer(parameter.type.kind) && contains(parameter.spelling, "const") &&
        !values.contains(parameter.name)) {
      throw InputError(fmt::format(
          "--shape: the integers of `{0}` cannot be made up\n  add {0}=FILE, with the bytes of a real one",
          parameter.name));
    }
  }
  return workload;
}

Json describe(const jit::Source& source, const jit::Result& result, const std::vector<jit::Tried>& trials) {
  Json json = {{"shape", source.shape_text(result.shape)},
               {"device", result.device},
               {"config", result.setting},
               {"seconds", result.seconds},
               {"default_seconds", result.reference_seconds},
               {"trials", Json::array()}};
  for (const jit::Tried& tried : trials) {
    json["trials"].push_back({{"config", tried.setting},
                              {"outcome", outcome_name(tried.outcome)},
                              {"detail", tried.detail},
                              {"seconds", tried.seconds},
                              {"binary", tried.binary}});
  }
  return json;
}

void show(const jit::Source& source, const jit::Result& result, const std::vector<jit::Tried>& trials) {
  std::string text = fmt::format("{}: {}, {:.2f}x the default, with {}\n", source.shape_text(result.shape),
                                 duration_text(result.seconds), result.reference_seconds / result.seconds,
                                 jit::setting_text(result.setting));
  text += trials.empty() ? "  it was in the cache\n"
                         : fmt::format("  tried {}\n", count_text(trials.size(), "configuration"));
  std::set<Outcome> told = {Outcome::passed};
  for (const jit::Tried& tried : trials) {
    if (told.insert(tried.outcome).second) {
      text += fmt::format("  {}: {}, such as {}: {}\n", outcome_name(tried.outcome),
                          std::ranges::count(trials, tried.outcome, &jit::Tried::outcome),
                          jit::setting_text(tried.setting), trim(first_lines(tried.detail, 1)));
    }
  }
  fmt::print("{}", printable(text));
}

std::string backend_for(const jit::Source& source, const std::string& wanted) {
  const Language language = source.kernel.flags.language;
  // A .cu file with an entry runs on AMD too.
  std::string name = choose_backend(wanted, language == Language::cuda ? Language::hip : language);
  if (name == "emulator") {
    throw Waiting(
        "tuning ahead of time needs the device that the kernel will run on\n  `kernhone doctor` says what "
        "each lacks");
  }
  return name;
}

}  // namespace

int tune_ahead_command(const Arguments& arguments) {
  if (arguments.shapes.empty() && arguments.exported.empty()) {
    throw InputError(
        "`kernhone tune` needs an MEP and a variant, or a JIT file and --shape\n  `kernhone tune --help` "
        "shows its usage");
  }
  const jit::Source source = jit::read_source({arguments.mep, arguments.jit_options});
  if (source.has_original() && !arguments.shapes.empty()) {
    throw InputError(fmt::format(
        "{}: it has no `entry` line to make up buffers from\n  let the application tune it", arguments.mep));
  }
  const fs::path folder =
      fs::absolute(arguments.cache.empty() ? jit::default_cache_folder() : fs::path(arguments.cache));
  std::vector<Workload> workloads;
  for (Values values; const std::string& shape : arguments.shapes) {
    take_values(source, shape, values);
    workloads.push_back(workload_of(source, values));
  }
  jit::prepare_cache(folder);
  const jit::Cache cache(source, {folder});
  Json results = Json::array();
  for (const Workload& workload : workloads) {
    const std::vector<std::int64_t> shape = source.shape_of(workload.arguments);
    jit::Job job = jit::job_for(source, cache, backend_for(source, arguments.settings.device));
    job.workload = workload;
    job.configurations =
        arguments.settings.configurations > 0 ? arguments.settings.configurations : default_configurations;
    show_progress("tuning for " + source.shape_text(shape));
    const TempFolder work;
    jit::run_job(work.path(), job);
    const jit::Result result = cache.find(jit::identity_in(work.path()), shape).value();
    const std::vector<jit::Tried> trials = jit::trials_in(work.path());
    results.push_back(describe(source, result, trials));
    if (!arguments.json) {
      show(source, result, trials);
    }
  }
  if (!arguments.exported.empty()) {
    show_progress(fmt::format("exported {} to {}", count_text(cache.export_to(arguments.exported), "result"),
                              arguments.exported));
  }
  fmt::print("{}", arguments.json ? json_text(results) : "");
  return Exit::done;
}

}  // namespace kernhone
