#include "agent/run.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "extractor/commands.hpp"
#include "extractor/options.hpp"
#include "kernel/toolkit.hpp"
#include "runner/scheduler.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

constexpr const char* lock_name = "lock";

fs::path lock_file(const fs::path& folder) {
  Record::open(folder);
  return folder / lock_name;
}

void require_lock(const FileLock& lock, const fs::path& folder) {
  if (!lock.held()) {
    throw InputError(
        fmt::format("{}: another kernhone is working there\n  wait for it, or choose another folder with -o",
                    folder.string()));
  }
}

fs::path root_of(const fs::path& folder, const Settings& settings) {
  if (!fs::is_directory(folder / settings.root)) {
    throw InputError(
        fmt::format("{}: its project should be at {}, and is not\n  move a run together with its project",
                    folder.string(), (folder / settings.root).lexically_normal().string()));
  }
  return fs::canonical(folder / settings.root);
}

Templates templates_of(const fs::path& root, const Settings& settings) {
  if (settings.prompts.starts_with("~/")) {
    return Templates(fs::path(environment_value("HOME").value_or("~")) / settings.prompts.substr(2));
  }
  return Templates(settings.prompts.empty() ? fs::path() : root / settings.prompts);
}

void require_known_device(const Settings& settings, Language platform) {
  try {
    describe_device({choose_backend(settings.device, platform), settings.target_gpu});
  } catch (const Waiting&) {
    // The run may be bound for another machine.
    return;
  }
}

// But for what a run leaves if it is killed before it has a record.
bool is_unused(const fs::path& folder) {
  return std::ranges::all_of(fs::directory_iterator(folder), [](const fs::path& file) {
    const std::string name = file.filename();
    return name == lock_name ? fs::is_empty(file)
           : name == ".gitignore"
               ? read_file(file) == "*\n"
               : name.ends_with(".part") && (name.starts_with(record_file) || name.starts_with(".gitignore"));
  });
}

void clear(const fs::path& folder) {
  // Prompts about workloads are asked before any kernel is ranked, and their replies cost time or money.
  if (const RunState state = Record::open(folder).state();
      !state.is_only_planned &&
      (state.discovered || !state.commands.empty() || fs::exists(folder / "exchange"))) {
    throw InputError(
        fmt::format("{0}: it holds an earlier run\n  go on with `kernhone resume {0}`, remove it, or choose "
                    "another folder with -o",
                    shell_word(fs::proximate(folder).string())));
  }
  if (!cancel_slurm_jobs(folder / tasks_name, cancelling_time)) {
    throw Waiting(
        fmt::format("{}: Slurm has not yet ended its earlier jobs\n  try again soon", folder.string()));
  }
  for (const fs::path& entry : std::vector<fs::path>(fs::directory_iterator(folder), {})) {
    if (entry.filename() != lock_name) {
      fs::remove_all(entry);
    }
  }
}

// Without a compiler the build can only fail, and named sources can be read without it.
std::string usable_build(const fs::path& root, const Settings& settings, const Progress& progress) {
  if (settings.build.empty() || (settings.sources.empty() && settings.database.empty()) || find_toolkit()) {
    return settings.build;
  }
  const auto has_compiler = [](const CompileCommand& command) {
    const std::string& compiler = command.words.at(0);
    return compiler == opencl_compiler || find_toolkit(compiler) ||
           (read_options(command.folder, command.words).flags.language == Language::hip && find_hipcc());
  };
  std::vector<std::string> sources = settings.sources;
  std::ranges::transform(sources, sources.begin(),
                         [&](const std::string& each) { return fs::proximate(root / each); });
  if (std::ranges::any_of(settings.database.empty() ? bare_commands(sources, {})
                                                    : read_compile_commands(root / settings.database),
                          has_compiler)) {
    return settings.build;
  }
  progress(fmt::format(
      "warning: there is no CUDA Toolkit, so the build `{}` is not run, and patches are marked as not built",
      settings.build));
  return "";
}

}  // namespace

bool is_run_folder(const fs::path& folder) { return fs::exists(folder / record_file); }

std::shared_ptr<FileLock> Run::start(const fs::path& folder, const fs::path& root, Settings settings) {
  // Another process may give the folder its record at any moment, so that is asked last.
  if (is_within(root, fs::weakly_canonical(folder)) ||
      (fs::exists(folder) && (!fs::is_directory(folder) || (!is_unused(folder) && !is_run_folder(folder))))) {
    throw InputError(fmt::format("{}: it is not an empty folder\n  choose a new folder for the run with -o",
                                 folder.string()));
  }
  auto lock = std::make_shared<FileLock>(folder / lock_name, FileLock::Mode::try_once);
  require_lock(*lock, folder);
  if (is_run_folder(folder)) {
    clear(folder);
  }
  write_file(folder / ".gitignore", "*\n");
  settings.root = fs::relative(root, folder).string();
  Record::create(folder, settings);
  return lock;
}

void Run::change(const fs::path& folder, const std::function<void(Settings&)>& changes) {
  const FileLock lock(lock_file(folder), FileLock::Mode::try_once);
  require_lock(lock, folder);
  Record record = Record::open(folder);
  const Settings before = record.settings();
  Settings settings = before;
  changes(settings);
  if (settings == before) {
    return;
  }
  // A machine with no network can still judge the replies that the run has.
  if (const auto model = model_of(settings); model && settings.model != before.model) {
    model->check();
  }
  templates_of(root_of(folder, settings), settings);
  if (settings.device != before.device || settings.target_gpu != before.target_gpu) {
    require_known_device(settings, record.state().platform);
  }
  RunState state = record.state();
  state.finished = false;
  record.store(state);
  record.store(settings);
}

Run::Run(const fs::path& run_folder, Progress on_progress, std::shared_ptr<FileLock> held)
    : Run(run_folder, std::move(on_progress), run_folder, nullptr, std::move(held)) {}

Run::Run(const fs::path& run_folder, Progress on_progress, const fs::path& record_folder,
         std::unique_ptr<Model> model, std::shared_ptr<FileLock> held)
    : folder(fs::weakly_canonical(fs::absolute(run_folder))),
      progress(std::move(on_progress)),
      lock(held ? std::move(held)
                : std::make_shared<FileLock>(lock_file(record_folder), FileLock::Mode::try_once)),
      record(Record::open(fs::absolute(record_folder))),
      settings(record.settings()),
      state(record.state()),
      root(root_of(folder, settings)),
      project_file(read_project_file(root)),
      templates(templates_of(root, settings)),
      exchanges(fs::weakly_canonical(fs::absolute(record_folder)), settings, std::move(model)),
      workspace({root, usable_build(root, settings, progress), settings.check, settings.application,
                 settings.app_time_limit},
                folder / "work", is_run_folder, progress) {
  require_lock(*lock, run_folder);
}

void Run::save() {
  state.usage = exchanges.usage();
  record.store(state);
}

RunnerOptions Run::runner_options(const std::string& kernel) const {
  return {state.device.backend, target_gpu(), project_file.accuracy_of(kernel, settings.exact),
          settings.jobs};
}

void Run::choose_device() {
  const DeviceInfo device = describe_device({choose_backend(settings.device, state.platform), target_gpu()});
  workspace.set_platform(backend_named(device.backend).languages.front());
  if (device.name != state.device.name) {
    state.finished = false;
    for (KernelState& kernel : state.kernels) {
      kernel.bottleneck.reset();
    }
  }
  state.device = device;
  progress(fmt::format("device: {}{}", device.name, device.measured ? "" : "; every time is an estimate"));
}

// HIP with no build to tell by is taken to be built for the GPU that is here.
bool Run::can_run_application() const {
  return has_gpu() && (workspace.project().build.empty() ||
                       backend_named(state.device.backend).languages.front() == state.platform);
}

void Run::limit_time(double start, double seconds) {
  began = start;
  time_limit = seconds;
  workspace.set_deadline(deadline());
}

double Run::search_end() const {
  return time_limit > 0
             ? began + time_limit - std::clamp(state.verifying_time, 0.2 * time_limit, 0.8 * time_limit)
             : never;
}

double Run::deadline() const {
  return time_limit >= least_hard_limit ? began + time_limit - std::min(0.1 * time_limit, 60.0) : never;
}

}  // namespace kernhone
