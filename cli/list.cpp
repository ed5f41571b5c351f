#include <fmt/core.h>

#include "agent/commands.hpp"
#include "agent/sources.hpp"
#include "cli/commands.hpp"
#include "extractor/extract.hpp"
#include "support/json.hpp"

namespace kernhone {

int list_command(const Arguments& arguments) {
  const TempFolder scratch;
  Settings settings = arguments.settings;
  settings.model = "none";
  settings.prompts.clear();
  settings.device = settings.device == "opencl" ? settings.device : "";
  Run::start(scratch.path(), fs::current_path(), settings);
  Run run(scratch.path(), show_progress);
  run.state.platform = find_platform(run);
  Json json = Json::array();
  std::string text;
  for (const Kernel& kernel : select_kernels(list_kernels(run), settings.kernels)) {
    Json launches = Json::array();
    text += fmt::format("{}  {}:{}\n", kernel.id, kernel.file, kernel.line);
    for (const LaunchSite& site : kernel.launches) {
      launches.push_back({{"file", site.range.file}, {"line", site.range.line}});
      text += fmt::format("  launched at {}:{}\n", site.range.file, site.range.line);
    }
    json.push_back({{"id", kernel.id},
                    {"name", kernel.name},
                    {"file", kernel.file},
                    {"line", kernel.line},
                    {"launches", launches}});
  }
  fmt::print("{}", arguments.json ? json_text(json) : printable(text));
  return Exit::done;
}

}  // namespace kernhone
