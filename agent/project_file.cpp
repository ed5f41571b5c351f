#include "agent/project_file.hpp"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <charconv>
#include <functional>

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
auto into(T& field, const char* wanted) {
  return [&field, wanted](const toml::node& node) {
    const std::optional<T> value = node.value<T>();
    if (!value || std::is_same_v<T, bool> != node.is_boolean() || *value < T()) {
      refuse(node.source(), fmt::format("this should be {}", wanted));
    }
    field = *value;
  };
}

auto into_list(std::vector<std::string>& field) {
  return [&field](const toml::node& node) {
    if (!node.is_array()) {
      refuse(node.source(), R"(this should be a list of strings, as in ["a", "b"])");
    }
    field.clear();
    for (const toml::node& item : *node.as_array()) {
      into(field.emplace_back(), "a string")(item);
    }
  };
}

Tolerance tolerance_of(const toml::node& node) {
  Tolerance tolerance;
  read_table(node, {{"relative", into(tolerance.relative, "a number from 0 up")},
                    {"absolute", into(tolerance.absolute, "a number from 0 up")}});
  return tolerance;
}

Readers accuracy_readers(Accuracy& accuracy) {
  return {{"exact", into(accuracy.exact, "true or false")},
          {"lower_precision", into(accuracy.lower_precision, "true or false")},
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
           fmt::format("{}\n  this is not TOML; see docs/settings.md for the form", error.description()));
  }
  Settings& settings = file.settings;
  std::string time_limit;
  Readers readers = accuracy_readers(file.accuracy);
  readers.insert({{"build", into(settings.build, "a string")},
                  {"check", into(settings.check, "a string")},
                  {"sources", into_list(settings.sources)},
                  {"extra_args", into_list(settings.extra_args)},
                  {"kernels", into_list(settings.kernels)},
                  {"device", into(settings.device, "a string")},
                  {"target_gpu", into(settings.target_gpu, "a string")},
                  {"rounds", into(settings.rounds, "a whole number from 0 up")},
                  {"candidates", into(settings.candidates, "a whole number from 0 up")},
                  {"configurations", into(settings.configurations, "a whole number from 0 up")},
                  {"time_limit", into(time_limit, "a string such as \"8h\"")},
                  {"kernel", [](const toml::node&) {}}});
  readers["model"] = [&](const toml::node& node) {
    if (!is_users) {
      refuse(node.source(),
             "a project cannot choose where its source is sent\n  give --model, or set it in your own "
             "config.toml");
    }
    into(settings.model, "a string")(node);
  };
  read_table(document, readers);
  settings.time_limit = time_limit.empty() ? settings.time_limit : parse_duration(time_limit);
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

double parse_duration(const std::string& text) {
  const std::map<std::string, double> units = {{"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86400}};
  double amount = 0;
  const auto unit = units.find(std::from_chars(text.data(), text.data() + text.size(), amount).ptr);
  if (unit == units.end() || !(amount > 0)) {
    throw InputError(fmt::format("`{}` is not a length of time\n  write it as 90s, 30m, 8h or 2d", text));
  }
  return amount * unit->second;
}

}  // namespace kernhone
