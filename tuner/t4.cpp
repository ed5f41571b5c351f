#include "tuner/t4.hpp"

#include "support/json.hpp"

namespace kernhone {
namespace {

const char* invalidity_of(Outcome outcome) {
  switch (outcome) {
    case Outcome::passed:
      return "correct";
    case Outcome::malformed:
    case Outcome::compile_error:
      return "compile";
    case Outcome::broken_rule:
    case Outcome::never_ran:
      return "constraints";
    case Outcome::hang:
      return "timeout";
    case Outcome::wrong_result:
    case Outcome::unclean:
      return "correctness";
    case Outcome::bad_launch:
    case Outcome::fault:
    case Outcome::unsupported:
      break;
  }
  return "runtime";
}

}  // namespace

std::string t4_json(std::span<const Trial> trials, const DeviceInfo& device) {
  const std::string time = device.measured ? "time" : "estimated_time";
  Json results = Json::array();
  for (const Trial& trial : trials) {
    Json result = {{"configuration", trial.config},
                   {"objectives", Json::array({time})},
                   {"times", Json::object()},
                   {"invalidity", invalidity_of(trial.outcome)},
                   {"correctness", trial.passed() ? 1 : 0},
                   {"measurements", Json::array()}};
    if (trial.passed()) {
      result["measurements"].push_back(
          {{"name", time}, {"value", trial.timing.variant * 1e3}, {"unit", "ms"}});
    }
    results.push_back(std::move(result));
  }
  return json_text({{"schema_version", "1.0.0"},
                    {"metadata", {{"device", device.name}, {"measured", device.measured}}},
                    {"results", results}});
}

}  // namespace kernhone
