#include "kernel/description.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "kernel/json.hpp"
#include "support/hash.hpp"
#include "support/json.hpp"

namespace kernhone {
namespace {

// Format 2 added compressed snapshots and cooperative launches.
constexpr int format = 2;
constexpr const char* description_file = "mep.json";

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

// The JSON library would cast any other real number to an integer, whether or not it fits.
constexpr std::array real_keys = {"launches", "real", "repeats", "seconds"};

Json parse_description(const fs::path& folder) {
  std::string key;
  return Json::parse(read_text(folder / description_file),
                     [&](int /*depth*/, Json::parse_event_t event, Json& value) {
                       if (event != Json::parse_event_t::value) {
                         key = event == Json::parse_event_t::key ? value.get<std::string>() : "";
                       } else if (value.is_number_float() && std::ranges::count(real_keys, key) == 0) {
                         throw damaged_mep(folder, value.dump() + " is no whole number");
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

InputError damaged_mep(const fs::path& folder, std::string_view cause) {
  return InputError(fmt::format("{}: it is damaged: {}\n  extract the kernel again",
                                (folder / description_file).string(), cause));
}

void write_description(const fs::path& folder, const Description& description) {
  write_file(folder / "kernel.cu", description.kernel.source);
  Kernel kernel = description.kernel;
  kernel.source.clear();
  Json json = {{"format", format},
               {"source_digest", digest(description.kernel.source)},
               {"kernel", kernel},
               {"workloads", description.workloads},
               {"gaps", description.gaps}};
  encode_strings(json);
  write_file(folder / description_file, json_text(json));
}

Description read_description(const fs::path& folder) {
  if (!is_mep(folder)) {
    throw InputError(
        fmt::format("{}: this is no MEP\n  make one with `kernhone extract`, or name one of RUN/kernels/",
                    folder.string()));
  }
  try {
    const Json json = parse_description(folder);
    if (json.at("format").get<int>() > format) {
      throw InputError(fmt::format("{}: a newer kernhone wrote it\n  open it with that release",
                                   (folder / description_file).string()));
    }
    Description description{json.at("kernel"), json.at("workloads"),
                            json.value("gaps", std::vector<std::string>())};
    description.kernel.source = read_text(folder / "kernel.cu");
    if (digest(description.kernel.source) != json.at("source_digest").get<std::string>()) {
      throw InputError(fmt::format(
          "{}: it has been edited, and it is the reference\n  extract it again, and put changes in a variant",
          (folder / "kernel.cu").string()));
    }
    return description;
  } catch (const Json::exception& error) {
    throw damaged_mep(folder, error.what());
  }
}

}  // namespace kernhone
