#include "agent/project_file.hpp"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <charconv>
#include <cmath>
#include <functional>

#include "devices/backends.hpp"
#include "devices/emulator/gpus.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

using Readers = std::map<std::string, std::function<void(const toml::node&)>, std::less<>>;

[[noreturn]] void refuse(const toml::source_region& place, const std::string& what) {
  throw InputError(
      fmt::format("{}:{}: {}", place.path ? *place.path : project_file_name, place.begin.line, what));
}

const toml::table& table_of(const toml::node& node) {
  if (!node.is_table()) {
    refuse(node.source(), "this should be a table\n  see docs/settings.md for the form");
  }
  return *node.as_table();
}

void read_table(const toml::node& node, const Readers& readers) {
  for (const auto& [key, value] : table_of(node)) {
    const auto reader = readers.find(key.str());
    if (reader == readers.end()) {
      std::vector<std::string> keys;
      for (const auto& known : readers) {
        keys.push_back(known.first);
      }
      refuse(key.source(), fmt::format("there is no setting `{}` here\n  the closest is `{}`", key.str(),
                                       closest(key.str(), keys)));
    }
    reader->second(value);
  }
}

template <class T>
T value_of(const toml::node& node, const std::string& wanted) {
  const std::optional<T> value = node.value<T>();
  if (!value || std::is_same_v<T, bool> != node.is_boolean()) {
    refuse(node.source(), fmt::format("this should be {}\n  see docs/settings.md for the form", wanted));
  }
  return *value;
}

auto into(bool& field) {
  return [&field](const toml::node& node) { field = value_of<bool>(node, "true or false"); };
}

auto into(std::string& field) {
  return [&field](const toml::node& node) { field = value_of<std::string>(node, "a string"); };
}

template <class T>
auto into(T& field, T least, T most) {
  return [=, &field](const toml::node& node) {
    const std::string wanted =
        fmt::format("a {}number from {} to {}", std::is_integral_v<T> ? "whole " : "", least, most);
    field = value_of<T>(node, wanted);
    if (!(field >= least && field <= most)) {
      refuse(node.source(), fmt::format("{} is out of range\n  write {}", field, wanted));
    }
  };
}

template <class T>
auto parsed_into(T& field, T (*parse)(const std::string&), const char* example) {
  return [=, &field](const toml::node& node) {
    const auto text = value_of<std::string>(node, fmt::format(R"(a string such as "{}")", example));
    try {
      field = parse(text);
    } catch (const InputError& error) {
      refuse(node.source(), error.what());
    }
  };
}

auto into(std::vector<std::string>& field) {
  return [&field](const toml::node& node) {
    if (!node.is_array()) {
      refuse(node.source(), "this should be a list of strings\n  write it as [\"a\", \"b\"]");
    }
    field.clear();
    for (const toml::node& item : *node.as_array()) {
      into(field.emplace_back())(item);
    }
  };
}

std::string parse_device(const std::string& name) {
  return name.empty() ? name : std::string(backend_named(name).name);
}

std::string parse_gpu(const std::string& name) {
  emulator::gpu_named(name);
  return name;
}

Tolerance tolerance_of(const toml::node& node) {
  Tolerance tolerance;
  read_table(node, {{"relative", into(tolerance.relative, 0.0, 1.0)},
                    {"absolute", into(tolerance.absolute, 0.0, 1e300)}});
  return tolerance;
}

Readers accuracy_readers(Accuracy& accuracy) {
  return {{"exact", into(accuracy.exact)},
          {"lower_precision", into(accuracy.lower_precision)},
          {"tolerance", [&](const toml::node& node) { accuracy.tolerances[""] = tolerance_of(node); }}};
}

Accuracy read_kernel(const toml::node& node, Accuracy accuracy) {
  Readers readers = accuracy_readers(accuracy);
  readers["workload"] = [](const toml::node&) {};
  readers["buffer"] = [&](const toml::node& buffers) {
    for (const auto& [name, tolerance] : table_of(buffers)) {
      accuracy.tolerances[std::string(name.str())] = tolerance_of(tolerance);
    }
  };
  read_table(node, readers);
  return accuracy;
}

void read_into(ProjectFile& file, const fs::path& path, bool is_users) {
  toml::table document;
  try {
    document = toml::parse(fs::exists(path) ? read_text(path, std::size_t{1} << 20) : "", path.string());
  } catch (const toml::parse_error& error) {
    refuse(error.source(),
           fmt::format("{}\n  write TOML as docs/settings.md shows, with a number in place of any `?`",
                       error.description()));
  }
  Settings& settings = file.settings;
  Readers readers = accuracy_readers(file.accuracy);
  readers.insert({{"build", into(settings.build)},
                  {"check", into(settings.check)},
                  {"sources", into(settings.sources)},
                  {"extra_args", into(settings.extra_args)},
                  {"kernels", into(settings.kernels)},
                  {"device", parsed_into(settings.device, parse_device, "cuda")},
                  {"target_gpu", parsed_into(settings.target_gpu, parse_gpu, "h100")},
                  {"rounds", into(settings.rounds, 0, most_rounds)},
                  {"candidates", into(settings.candidates, 1, most_candidates)},
                  {"configurations", into(settings.configurations, 1, most_configurations)},
                  {"time_limit", parsed_into(settings.time_limit, parse_duration, "8h")},
                  {"app_time_limit", parsed_into(settings.app_time_limit, parse_duration, "2m")},
                  {"snapshot_gib", into(settings.snapshot_gib, 0.0, most_snapshot_gib)},
                  {"jobs", into(settings.jobs, 1, most_jobs)},
                  {"repairs", into(settings.repairs, 0, most_repairs)},
                  {"kernel", [](const toml::node&) {}}});
  // A project that was cloned from anywhere must not choose where its source goes, or what the user pays.
  const Readers users_own = {
      {"model", into(settings.model)},
      {"share_code", into(settings.share_code)},
      {"prompts", into(settings.prompts)},
      {"prices", parsed_into(settings.prices, parse_prices, "3,15")},
      {"max_tokens", into(settings.max_tokens, std::int64_t{0}, most_tokens)},
      {"max_cost", into(settings.max_cost, 0.0, most_cost)},
      {"reply_tokens", into(settings.reply_tokens, 0, most_reply_tokens)},
      {"requests", into(settings.requests, 1, most_requests)},
      {"slurm", [&](const toml::node& node) { into(settings.slurm.emplace())(node); }}};
  for (const auto& [key, reader] : users_own) {
    const std::string refusal =
        fmt::format("a project cannot choose {}\n  give --{}, or set it in your own config.toml",
                    key == "model"   ? "where its source is sent"
                    : key == "slurm" ? "what jobs you submit"
                                     : "how your model is used",
                    replace_all(key, "_", "-"));
    readers[key] = is_users ? reader : [refusal](const toml::node& node) { refuse(node.source(), refusal); };
  }
  read_table(document, readers);
  if (const toml::node* kernels = document.get("kernel")) {
    for (const auto& [id, table] : table_of(*kernels)) {
      file.kernels[std::string(id.str())] = read_kernel(table, file.accuracy);
    }
  }
}

}  // namespace

Accuracy ProjectFile::accuracy_of(const std::string& kernel, bool exact) const {
  Accuracy chosen = kernels.contains(kernel) ? kernels.at(kernel) : accuracy;
  chosen.exact = chosen.exact || exact;
  return chosen;
}

ProjectFile read_project_file(const fs::path& root) {
  ProjectFile file;
  read_into(file, config_folder() / "config.toml", true);
  read_into(file, root / project_file_name, false);
  return file;
}

std::vector<double> parse_prices(const std::string& text) {
  std::vector<double> prices;
  bool is_sound = true;
  for (const std::string& part : split(text, ',')) {
    const std::string_view number = trim(part);
    double& price = prices.emplace_back(-1);
    is_sound &= std::from_chars(number.begin(), number.end(), price).ptr == number.end() && price >= 0 &&
                price <= most_cost;
  }
  if (!is_sound || prices.size() < 2 || prices.size() > 3) {
    throw InputError(
        fmt::format("`{}` is no list of prices\n  write INPUT,OUTPUT or INPUT,OUTPUT,CACHED, for a million "
                    "tokens, as in 3,15,0.3",
                    text));
  }
  return prices;
}

double parse_duration(const std::string& text) {
  const std::map<std::string, double> units = {{"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86400}};
  double amount = 0;
  const auto unit = units.find(std::from_chars(text.data(), text.data() + text.size(), amount).ptr);
  if (unit == units.end() || !(amount > 0) || std::isinf(amount)) {
    throw InputError(fmt::format("`{}` is not a length of time\n  write it as 90s, 30m, 8h or 2d", text));
  }
  return amount * unit->second;
}

}  // namespace kernhone
