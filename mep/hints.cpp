#include "mep/hints.hpp"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "support/error.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

class HintReader {
 public:
  HintReader(std::string_view source_name, const Kernel& kernel)
      : source_name_(source_name), kernel_(kernel) {
    for (const Instance& instance : kernel.instances) {
      for (std::size_t i = 0; i < instance.slots.size(); ++i) {
        add_names(instance.types, kernel.parameters.at(i).name, instance.slots[i].type);
      }
      for (const Global& global : instance.globals) {
        add_names(instance.types, global.name, global.type);
        types_.emplace(global.name, instance.types.at(global.type));
      }
    }
  }

  Hints read(const toml::table& table) {
    for (const auto& [key, node] : table) {
      if (key == "grid") {
        hints_.grid = extent(node, "grid");
      } else if (key == "block") {
        hints_.block = extent(node, "block");
        if (hints_.block->x > 1024 || hints_.block->volume() > 1024) {
          fail(node, "`block` has more than 1024 threads", "write the block of the application's launch");
        }
      } else if (key == "shared") {
        hints_.shared = whole_number(node, "shared", 0, 1 << 20);
      } else {
        read_argument(key == "arguments" && !types_.contains("arguments") ? "" : std::string(key.str()),
                      node);
      }
    }
    return hints_;
  }

 private:
  [[noreturn]] void fail(const toml::node& node, std::string_view what, std::string_view advice) const {
    throw InputError(fmt::format("{}:{}: {}\n  {}", source_name_, node.source().begin.line, what, advice));
  }

  void add_names(const Types& types, const std::string& name, TypeId type) {
    for (const Leaf& leaf : leaves_of(types, type)) {
      types_.emplace(name + leaf.path, types.at(leaf.type));
    }
  }

  std::int64_t whole_number(const toml::node& node, std::string_view name, std::int64_t least,
                            std::int64_t most) const {
    const auto value = node.value_exact<std::int64_t>();
    if (!value || *value < least || *value > most) {
      fail(node, fmt::format("`{}` is not a whole number from {} to {}", name, least, most),
           "write the number itself, with no quotes or arithmetic");
    }
    return *value;
  }

  Dim3 extent(const toml::node& node, std::string_view name) const {
    const toml::array* axes = node.as_array();
    if (axes != nullptr && (axes->empty() || axes->size() > 3)) {
      fail(node, fmt::format("`{}` does not have one to three axes", name),
           fmt::format("write it as `{} = [16, 16]`", name));
    }
    std::array<std::uint32_t, 3> sizes = {1, 1, 1};
    for (std::size_t i = 0; i < (axes != nullptr ? axes->size() : 1); ++i) {
      sizes.at(i) = whole_number(axes != nullptr ? (*axes)[i] : node, name, 1,
                                 i == 0 ? std::numeric_limits<int>::max() : 65535);
    }
    return {sizes[0], sizes[1], sizes[2]};
  }

  void read_argument(const std::string& path, const toml::node& node) {
    const auto found = types_.find(path);
    const toml::table* table = node.as_table();
    if (table != nullptr && (found == types_.end() || found->second.kind == TypeKind::record)) {
      for (const auto& [key, inner] : *table) {
        read_argument(path + (path.empty() ? "" : ".") + std::string(key.str()), inner);
      }
    } else if (found == types_.end()) {
      std::vector<std::string> names = {"grid", "block", "shared"};
      std::ranges::transform(types_, std::back_inserter(names),
                             [](const auto& entry) { return entry.first; });
      fail(node, fmt::format("`{}` is no parameter or global of {}", path, kernel_.name),
           fmt::format("the closest is `{}`", closest(path, names)));
    } else if (is_integer(found->second.kind) || is_floating(found->second.kind)) {
      hints_.arguments[path] = scalar(node, path, found->second);
    } else if (table != nullptr) {
      hints_.arguments[path] = buffer(*table, path);
    } else {
      fail(node, fmt::format("`{}` is a {}, not a number", path, found->second.spelling),
           fmt::format("write it as `{} = {{ count = 1024 }}`", path));
    }
  }

  Hints::Argument scalar(const toml::node& node, const std::string& path, const Type& type) const {
    if (is_floating(type.kind)) {
      if (!node.is_number()) {
        fail(node, fmt::format("`{}` is not a number", path), fmt::format("write it as `{} = 0.5`", path));
      }
      return {.real = node.value<double>()};
    }
    if (type.kind == TypeKind::boolean) {
      return {.integer = node.is_boolean() ? static_cast<std::int64_t>(*node.value<bool>())
                                           : whole_number(node, path, 0, 1)};
    }
    const bool is_signed = type.kind == TypeKind::signed_integer;
    const std::size_t bits = std::min<std::size_t>(63, type.size * 8 - (is_signed ? 1 : 0));
    const std::int64_t most = std::numeric_limits<std::int64_t>::max() >> (63 - bits);
    return {.integer = whole_number(node, path, is_signed ? -most - 1 : 0, most)};
  }

  Hints::Argument buffer(const toml::table& table, const std::string& path) const {
    Hints::Argument argument;
    for (const auto& [key, node] : table) {
      if (key == "count") {
        argument.count = whole_number(node, path + ".count", 1, std::int64_t{1} << 32);
      } else if (key == "ascending" && node.is_boolean()) {
        argument.ascending = *node.value<bool>();
      } else if (key == "values") {
        const toml::array* ends = node.as_array();
        const auto end = [&](std::size_t i) {
          return ends != nullptr && ends->size() == 2 ? (*ends)[i].value_or<double>(NAN) : NAN;
        };
        if (!(-0x1p53 <= end(0) && end(0) <= end(1) && end(1) <= 0x1p53)) {
          fail(node, fmt::format("`{}.values` is not a least and a greatest value", path),
               "write it as `values = [0, 4095]`");
        }
        argument.values = {end(0), end(1)};
      } else {
        fail(node, fmt::format("`{}.{}` is not understood", path, key.str()),
             "a buffer takes `count = N`, `values = [LEAST, GREATEST]` and `ascending = true`");
      }
    }
    return argument;
  }

  std::string_view source_name_;
  const Kernel& kernel_;
  std::map<std::string, Type> types_;
  Hints hints_;
};

toml::table parsed(std::string_view text, std::string_view source_name) {
  try {
    return toml::parse(clean_text(text));
  } catch (const toml::parse_error& error) {
    throw InputError(fmt::format("{}:{}: {}\n  write TOML, with a number in place of each `?`", source_name,
                                 error.source().begin.line, error.description()));
  }
}

const toml::table* workload_table(const toml::table& file, const Kernel& kernel) {
  return file["kernel"][kernel.id]["workload"].as_table();
}

}  // namespace

Hints parse_hints(std::string_view toml_text, std::string_view source_name, const Kernel& kernel) {
  const toml::table table = parsed(toml_text, source_name);
  // Models copy the stanza's header even when asked not to.
  const toml::table* under_header = workload_table(table, kernel);
  return HintReader(source_name, kernel).read(under_header != nullptr ? *under_header : table);
}

Hints hints_in_file(const fs::path& path, const Kernel& kernel) {
  const std::string name = path.filename().string();
  const toml::table file = parsed(fs::exists(path) ? read_text(path) : "", name);
  const toml::table* table = workload_table(file, kernel);
  return table != nullptr ? HintReader(name, kernel).read(*table) : Hints();
}

}  // namespace kernhone
