#include "jit/cache.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <fstream>

#include "devices/cuda/cache.hpp"
#include "jit/steps.hpp"
#include "support/error.hpp"
#include "support/hash.hpp"
#include "support/json.hpp"

namespace kernhone::jit {

KERNHONE_JSON_DEFINE(Result, device, architecture, driver, compiler, shape, setting, seconds,
                     reference_seconds, budget, left_out)

namespace {

constexpr int format = 1;
constexpr std::size_t most_result_bytes = std::size_t{1} << 20;
// Whatever was shipped must stay.
constexpr std::uintmax_t no_limit = std::uintmax_t{1} << 60;

// Sizes count by their ratio.
double distance(const std::vector<std::int64_t>& one, const std::vector<std::int64_t>& other) {
  double sum = 0;
  for (std::size_t i = 0; i < one.size(); ++i) {
    sum += std::abs(std::asinh(static_cast<double>(one[i])) - std::asinh(static_cast<double>(other[i])));
  }
  return sum;
}

}  // namespace

bool Result::is_for(const Identity& identity) const {
  return device == identity.device.name && architecture == identity.device.architecture() &&
         driver == identity.driver && compiler == identity.compiler;
}

bool was_held_back(const Result& result, const Source& source, const DeviceInfo& device,
                   const Bytes& located_arguments) {
  if (!result.left_out || !source.offers(result.left_out)) {
    return false;
  }
  const Steps steps(source, result.left_out, device, located_arguments);
  return steps.obstacle().empty() && steps.holds_for(located_arguments);
}

Result result_for(const Identity& identity, const std::vector<std::int64_t>& shape) {
  return {identity.device.name, identity.device.architecture(), identity.driver, identity.compiler, shape};
}

fs::path Cache::name_of(const Result& result) const {
  return fs::path("results") / source_.key /
         (digest(pack({result.device, result.architecture, result.driver, result.compiler, result.shape})) +
          ".json");
}

std::optional<Result> Cache::read(const fs::path& file) const {
  try {
    const Json json = Json::parse(read_text(file, most_result_bytes));
    auto result = json.get<Result>();
    const bool is_sound = json.contains("setting") && source_.offers(result.setting) &&
                          result.shape.size() == source_.lines.shape.size() &&
                          name_of(result).filename() == file.filename();
    return is_sound ? std::optional(std::move(result)) : std::nullopt;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

std::optional<Result> Cache::find(const Identity& identity, const std::vector<std::int64_t>& shape) const {
  for (const fs::path& folder : folders_) {
    if (std::optional<Result> result = read(folder / name_of(result_for(identity, shape)))) {
      return result;
    }
  }
  return std::nullopt;
}

std::vector<Result> Cache::all() const {
  std::vector<Result> results;
  for (const fs::path& folder : folders_) {
    std::error_code unreadable;
    for (fs::directory_iterator file(folder / "results" / source_.key, unreadable);
         file != fs::directory_iterator(); file.increment(unreadable)) {
      if (std::optional<Result> result = read(file->path())) {
        results.push_back(std::move(*result));
      }
    }
  }
  return results;
}

std::vector<Result> Cache::nearest(const Identity& identity, const std::vector<std::int64_t>& shape) const {
  std::vector<Result> results = all();
  std::ranges::stable_sort(results, {}, [&](const Result& result) {
    return std::tuple(!result.is_for(identity), result.architecture != identity.device.architecture(),
                      distance(shape, result.shape), std::cref(result.shape).get());
  });
  return results;
}

void Cache::store(const Result& result) const {
  write_file(folders_.at(0) / name_of(result), json_text(result));
}

fs::path Cache::lock_file(const Result& wanted) const {
  return (folders_.at(0) / name_of(wanted)).replace_extension(".lock");
}

std::string Cache::code_key(const Result& where, const Setting& setting) const {
  return digest(pack({source_.key, where.architecture, where.compiler, setting_text(setting)}));
}

std::optional<Binary> Cache::find_code(const std::string& key) const {
  for (const fs::path& folder : folders_) {
    if (std::optional<Binary> binary = CodeCache(folder / "code").find(key)) {
      return binary;
    }
  }
  return std::nullopt;
}

std::optional<Binary> Cache::find_code(const Identity& identity, const Setting& setting) const {
  return find_code(code_key(result_for(identity, {}), setting));
}

void Cache::store_code(const Identity& identity, const Setting& setting, const Binary& binary) const {
  CodeCache(folders_.at(0) / "code").store(code_key(result_for(identity, {}), setting), binary);
}

std::size_t Cache::export_to(const fs::path& folder) const {
  prepare_cache(folder);
  std::vector<Result> results = all();
  // Where two folders have one result, the first's is the one in use, so it is written last.
  std::ranges::reverse(results);
  for (const Result& result : results) {
    for (const Setting& setting : {result.setting, source_.reference()}) {
      if (const std::optional<Binary> binary = find_code(code_key(result, setting))) {
        CodeCache(folder / "code", no_limit).store(code_key(result, setting), *binary);
      }
    }
    Cache(source_, {folder}).store(result);
  }
  return results.size();
}

fs::path default_cache_folder() {
  return environment_value("KERNHONE_JIT_CACHE").value_or(cache_folder() / "jit");
}

void require_known_format(const fs::path& folder) {
  if (int found = 0; std::ifstream(folder / "format") >> found && found > format) {
    throw InputError(
        fmt::format("{}: a newer kernhone wrote this tuning cache\n  upgrade, or choose another folder",
                    folder.string()));
  }
}

void prepare_cache(const fs::path& folder) {
  require_known_format(folder);
  write_file(folder / "format", fmt::format("{}\n", format));
}

}  // namespace kernhone::jit
