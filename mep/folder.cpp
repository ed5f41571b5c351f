#include "mep/folder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "kernel/json.hpp"
#include "mep/integrity.hpp"
#include "mep/standalone.hpp"
#include "support/error.hpp"
#include "support/hash.hpp"
#include "support/json.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

// Format 2 added compressed snapshots and cooperative launches.
constexpr int format = 2;
constexpr const char* description_file = "mep.json";

void take_snapshots(const fs::path& from, const fs::path& to, const std::vector<Workload>& workloads) {
  fs::create_directories(to);
  for (const Workload& workload : workloads) {
    for (const Allocation& allocation : workload.allocations) {
      for (const std::string& name : {allocation.before, allocation.after}) {
        // Snapshots are never written to, so kernels that share one can share its file.
        std::error_code unlinkable;
        if (!name.empty() && !fs::exists(to / name)) {
          fs::create_hard_link(from / name, to / name, unlinkable);
        }
        if (unlinkable) {
          fs::copy_file(from / name, to / name);
        }
      }
    }
  }
}

// JSON's strings are UTF-8, but a source's comments need not be, and offsets into it count its bytes.
constexpr const char* raw_key = "not_utf8";

void encode_strings(Json& json) {
  if (json.is_structured()) {
    for (Json& part : json) {
      encode_strings(part);
    }
  } else if (json.is_string() && Json::parse(json_text(json)) != json) {
    const auto text = json.get<std::string>();
    json = {{raw_key, Bytes(text.begin(), text.end())}};
  }
}

InputError damaged(const std::string& file, std::string_view cause) {
  return InputError(fmt::format("{}: it is damaged: {}\n  extract the kernel again", file, cause));
}

// The JSON library would cast any other real number to an integer, whether or not it fits.
constexpr std::array real_keys = {"launches", "real", "repeats", "seconds"};

Json parse_description(const std::string& file) {
  std::string key;
  return Json::parse(read_text(file), [&](int /*depth*/, Json::parse_event_t event, Json& value) {
    if (event != Json::parse_event_t::value) {
      key = event == Json::parse_event_t::key ? value.get<std::string>() : "";
    } else if (value.is_number_float() && std::ranges::count(real_keys, key) == 0) {
      throw damaged(file, value.dump() + " is no whole number");
    }
    if (event == Json::parse_event_t::object_end && value.contains(raw_key)) {
      const auto bytes = value[raw_key].get<Bytes>();
      value = std::string(bytes.begin(), bytes.end());
    }
    return true;
  });
}

}  // namespace

bool is_mep(const fs::path& folder) { return fs::exists(folder / description_file); }

void write_mep(const fs::path& folder, const Mep& mep, const std::vector<std::string>& gaps) {
  for (const char* part : {"build", "harness", "snapshots"}) {
    fs::remove_all(folder / part);
  }
  take_snapshots(mep.snapshots, folder / "snapshots", mep.workloads);
  write_standalone(folder, mep);
  write_file(folder / "kernel.cu", mep.kernel.source);
  Kernel kernel = mep.kernel;
  kernel.source.clear();
  Json json = {{"format", format},
               {"source_digest", digest(mep.kernel.source)},
               {"kernel", kernel},
               {"workloads", mep.workloads},
               {"gaps", gaps}};
  encode_strings(json);
  write_file(folder / description_file, json_text(json));
}

std::vector<std::string> read_gaps(const fs::path& folder) {
  const std::string file = (folder / description_file).string();
  try {
    return parse_description(file).value("gaps", std::vector<std::string>());
  } catch (const Json::exception& error) {
    throw damaged(file, error.what());
  }
}

Mep read_mep(const fs::path& folder) {
  const std::string file = (folder / description_file).string();
  if (!is_mep(folder)) {
    throw InputError(
        fmt::format("{}: this is no MEP\n  make one with `kernhone extract`, or name one of RUN/kernels/",
                    folder.string()));
  }
  try {
    const Json json = parse_description(file);
    if (json.at("format").get<int>() > format) {
      throw InputError(fmt::format("{}: a newer kernhone wrote it\n  open it with that release", file));
    }
    Mep mep{json.at("kernel"), json.at("workloads"), fs::absolute(folder / "snapshots").string()};
    mep.kernel.source = read_text(folder / "kernel.cu");
    if (digest(mep.kernel.source) != json.at("source_digest").get<std::string>()) {
      throw InputError(fmt::format(
          "{}: it has been edited, and it is the reference\n  extract it again, and put changes in a variant",
          (folder / "kernel.cu").string()));
    }
    if (const std::optional<std::string> flaw = flaw_of(mep)) {
      throw damaged(file, *flaw);
    }
    return mep;
  } catch (const Json::exception& error) {
    throw damaged(file, error.what());
  }
}

}  // namespace kernhone
