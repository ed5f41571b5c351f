#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include "agent/task.hpp"
#include "cli/commands.hpp"
#include "cli/stop.hpp"
#include "runner/serve.hpp"
#include "support/children.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

void add_source_options(CLI::App& command, Settings& settings) {
  command.add_option("SOURCE", settings.sources, "CUDA, HIP or OpenCL sources, or folders of them");
  command.add_option("-p", settings.database, "The folder of a compile_commands.json")->type_name("DIR");
  command.add_option("--build", settings.build, "The command that builds the project")->type_name("CMD");
  command.add_option("--extra-arg", settings.extra_args, "A compiler flag for the sources")
      ->type_name("FLAG")
      ->allow_extra_args(false);
  command.add_option("-k,--kernel", settings.kernels, "A kernel's id, or regex:RE")
      ->type_name("ID")
      ->allow_extra_args(false);
}

void add_snapshot_option(CLI::App& command, Settings& settings) {
  command
      .add_option("--snapshot-gib", settings.snapshot_gib, "The most disk that captured launches may take")
      ->check(CLI::Range(0.0, most_snapshot_gib));
}

void add_recording_options(CLI::App& command, Settings& settings) {
  command.add_option_function<std::string>(
      "--app-time-limit", [&](const std::string& text) { settings.app_time_limit = parse_duration(text); },
      "End each run of the application after this long, as in 2m");
  add_snapshot_option(command, settings);
}

void add_device_options(CLI::App& command, Settings& settings) {
  command.add_option("--device", settings.device,
                     "cuda, hip, opencl or emulator; by default the best that is present");
  command.add_option("--target-gpu", settings.target_gpu, "The GPU that the emulator estimates for");
}

void add_judging_options(CLI::App& command, Settings& settings) {
  add_device_options(command, settings);
  command.add_flag("--exact", settings.exact, "Demand the same bits as the original gives");
}

void add_model_option(CLI::App& command, Settings& settings) {
  command.add_option("--model", settings.model, "openai/NAME, anthropic/NAME, command:CMD, folder or none");
}

void add_configurations_option(CLI::App& command, Settings& settings) {
  command.add_option("--configurations", settings.configurations, "The most to try for one variant")
      ->check(CLI::Range(1, most_configurations));
}

void add_budget_options(CLI::App& command, Settings& settings) {
  command
      .add_option("--max-tokens", settings.max_tokens, "Stop asking the model after this many; 0 is no limit")
      ->check(CLI::Range(std::int64_t{0}, most_tokens));
  command.add_option("--max-cost", settings.max_cost, "Stop asking at this cost; it needs --prices")
      ->check(CLI::Range(0.0, most_cost));
  command
      .add_option_function<std::string>(
          "--prices", [&](const std::string& text) { settings.prices = parse_prices(text); },
          "Of a million tokens")
      ->type_name("INPUT,OUTPUT[,CACHED]");
  command.add_option("--reply-tokens", settings.reply_tokens, "The most in one reply, thinking included")
      ->check(CLI::Range(0, most_reply_tokens));
  command.add_option("--requests", settings.requests, "How many go to the model at once")
      ->check(CLI::Range(1, most_requests));
}

void add_search_options(CLI::App& command, Settings& settings) {
  add_model_option(command, settings);
  command.add_option("--rounds", settings.rounds, "Rounds of proposals from the model")
      ->check(CLI::Range(0, most_rounds));
  command.add_option("--candidates", settings.candidates, "Proposals for each kernel in a round")
      ->check(CLI::Range(1, most_candidates));
  command.add_option("--repairs", settings.repairs, "How often a failed proposal goes back to the model")
      ->check(CLI::Range(0, most_repairs));
  command.add_option("--prompts", settings.prompts, "A folder of your own prompts; see `kernhone prompts`")
      ->type_name("DIR");
  command.add_flag("--share-code", settings.share_code,
                   "Let prompts hold other projects' code from the patterns");
  add_budget_options(command, settings);
  add_configurations_option(command, settings);
  command.add_option("--jobs", settings.jobs, "Kernels to search at once on each GPU")
      ->check(CLI::Range(1, most_jobs));
  command.add_option_function<std::string>(
      "--time-limit", [&](const std::string& text) { settings.time_limit = parse_duration(text); },
      "As in 30m or 8h");
  command
      .add_option_function<std::string>(
          "--slurm",
          [&](const std::string& options) {
            settings.slurm = options == "off" ? std::nullopt : std::optional(options);
          },
          "Send the work that needs a GPU out as jobs, with these options of sbatch; or off")
      ->type_name("'OPTIONS'");
}

// CLI11's own `envname` would let a subcommand that was not chosen overwrite the flag of the one that was.
void take_environment(Settings& settings) {
  settings.model = environment_value("KERNHONE_MODEL").value_or(settings.model);
  settings.device = environment_value("KERNHONE_DEVICE").value_or(settings.device);
  settings.target_gpu = environment_value("KERNHONE_TARGET_GPU").value_or(settings.target_gpu);
}

// Whatever was not given again stays as the run has it.
void take_given(const CLI::App& command, const Settings& given, Settings& settings) {
  const auto take = [&](const char* option, auto field) {
    settings.*field = command.count(option) > 0 ? given.*field : settings.*field;
  };
  take("--model", &Settings::model);
  take("--device", &Settings::device);
  take("--target-gpu", &Settings::target_gpu);
  take("--rounds", &Settings::rounds);
  take("--candidates", &Settings::candidates);
  take("--configurations", &Settings::configurations);
  take("--time-limit", &Settings::time_limit);
  take("--repairs", &Settings::repairs);
  take("--prompts", &Settings::prompts);
  take("--share-code", &Settings::share_code);
  take("--max-tokens", &Settings::max_tokens);
  take("--max-cost", &Settings::max_cost);
  take("--prices", &Settings::prices);
  take("--reply-tokens", &Settings::reply_tokens);
  take("--requests", &Settings::requests);
  take("--snapshot-gib", &Settings::snapshot_gib);
  take("--jobs", &Settings::jobs);
  take("--slurm", &Settings::slurm);
}

class Interface {
 public:
  Interface() {
    app_.set_version_flag("--version", "kernhone " KERNHONE_VERSION);
    app_.require_subcommand(1);
    add_jobs();
    add_tools();
    refuse_empty_paths();
  }

  int run(std::vector<std::string> words) {
    // A broken settings file must not stand in the way of --help.
    std::exception_ptr bad_settings;
    try {
      arguments_.settings = read_project_file(fs::current_path()).settings;
    } catch (const InputError&) {
      bad_settings = std::current_exception();
    }
    take_environment(arguments_.settings);
    const auto dashes = std::ranges::find(words, "--");
    arguments_.settings.application.assign(dashes + (dashes != words.end() ? 1 : 0), words.end());
    words.erase(dashes, words.end());
    if (words.empty()) {
      fmt::print(stderr, "{}", app_.help());
      return Exit::bad_input;
    }
    if (words[0] == "help") {
      words.erase(words.begin());
      words.emplace_back("--help");
    }
    try {
      app_.parse(std::vector(words.rbegin(), words.rend()));
    } catch (const CLI::Success& request) {
      return app_.exit(request);
    } catch (const CLI::ParseError& error) {
      throw InputError(usage_message(words, error));
    }
    const CLI::App* command = app_.get_subcommands().at(0);
    if (const std::string& name = command->get_name();
        !arguments_.settings.application.empty() && name != "optimize" && name != "extract") {
      throw InputError(fmt::format(
          "`kernhone {}` runs no application\n  only `optimize` and `extract` take `-- APP ARGS`", name));
    }
    if (bad_settings) {
      std::rethrow_exception(bad_settings);
    }
    return actions_.at(command)();
  }

 private:
  std::string usage_message(const std::vector<std::string>& words, const CLI::ParseError& error) const {
    std::vector<std::string> names;
    if (words[0].starts_with('-')) {
      return fmt::format(
          "`{}` is no command\n  name a command before any option; `kernhone --help` lists them", words[0]);
    }
    if (app_.get_subcommands().empty()) {
      for (const CLI::App* command : app_.get_subcommands({})) {
        names.push_back(command->get_name());
      }
      return fmt::format("there is no command `{}`\n  the closest is `{}`; `kernhone --help` lists them all",
                         words[0], closest(words[0], names));
    }
    const CLI::App& command = *app_.get_subcommands()[0];
    const std::string help = fmt::format("`kernhone {} --help` shows its usage", command.get_name());
    for (const CLI::Option* option : command.get_options()) {
      for (const std::string& name : option->get_lnames()) {
        names.push_back("--" + name);
      }
    }
    for (const std::string& word : command.remaining()) {
      if (word.starts_with("--")) {
        const std::string name = word.substr(0, word.find('='));
        return fmt::format("`kernhone {}` has no option `{}`\n  the closest is `{}`; {}", command.get_name(),
                           name, closest(name, names), help);
      }
      if (word.starts_with('-') && command.get_option_no_throw("--extra-arg") != nullptr) {
        return fmt::format(
            "`kernhone {0}` has no option `{1}`\n  give a compiler's flag as --extra-arg={1}; {2}",
            command.get_name(), word, help);
      }
    }
    return fmt::format("{}\n  {}", error.what(), help);
  }

  // An unset shell variable gives an empty word, and files under that path would be the project's own.
  void refuse_empty_paths() {
    const auto fault = [](const std::string& path) {
      return std::string(path.empty() ? "the path is empty" : "");
    };
    for (CLI::App* command : app_.get_subcommands({})) {
      for (const char* name :
           {"--output", "--t4", "--cache", "--export", "-p", "DIR", "RUN", "MEP", "VARIANT", "SOURCE"}) {
        if (CLI::Option* option = command->get_option_no_throw(name)) {
          option->check(fault);
        }
      }
    }
  }

  CLI::App& add(const char* name, const char* description, int (*action)(const Arguments&)) {
    CLI::App* command = app_.add_subcommand(name, description);
    actions_[command] = [this, action] { return action(arguments_); };
    return *command;
  }

  void add_jobs() {
    Settings& settings = arguments_.settings;
    CLI::App& optimize =
        add("optimize", "Find faster kernels and write patches; end with `-- APP ARGS` to record a real run",
            optimize_command);
    add_source_options(optimize, settings);
    optimize.add_option("--check", settings.check, "The application's own test")->type_name("CMD");
    add_recording_options(optimize, settings);
    add_search_options(optimize, settings);
    add_judging_options(optimize, settings);
    optimize.add_flag("--dry-run", arguments_.is_dry, "Stop once the plan is shown");
    optimize.add_option("-o,--output", arguments_.run, "The run folder")
        ->type_name("RUN")
        ->capture_default_str();

    CLI::App& resume = add("resume", "Go on with a run, here or on another machine", nullptr);
    resume.add_option("RUN", arguments_.run, "The run folder")->capture_default_str();
    add_search_options(resume, settings);
    add_device_options(resume, settings);
    resume.add_flag("--add-device", arguments_.adds_device,
                    "Keep a finished run's patches for its device, and add code for this one");
    add_snapshot_option(resume, settings);
    actions_[&resume] = [&] {
      return resume_command(arguments_, [&](Settings& stored) { take_given(resume, settings, stored); });
    };

    CLI::App& report = add("report", "Write a run's report again, and print its table", report_command);
    report.add_option("RUN", arguments_.run, "The run folder")->capture_default_str();
    report.add_option("--only", arguments_.only, "Leave a series with just these kernels' patches")
        ->type_name("ID");
  }

  CLI::App& add_tune() {
    CLI::App& tune = add("tune", "Search a variant's configurations, or fill the JIT library's cache",
                         [](const Arguments& given) {
                           return given.variant.empty() ? tune_ahead_command(given) : tune_command(given);
                         });
    tune.add_option("MEP", arguments_.mep, "The MEP's folder, or a file for the JIT library")->required();
    CLI::Option* variant = tune.add_option("VARIANT", arguments_.variant, "With an MEP: the variant's file");
    add_judging_options(tune, arguments_.settings);
    add_configurations_option(tune, arguments_.settings);
    tune.add_option("--t4", arguments_.output, "Write every trial to this file, as T4 JSON")
        ->type_name("FILE")
        ->needs(variant);
    tune.get_option("--exact")->needs(variant);
    for (CLI::Option* option :
         {tune.add_option("--shape", arguments_.shapes, "A launch to tune a JIT file for; it can be repeated")
              ->type_name("NAME=VALUE,..."),
          tune.add_option("--extra-arg", arguments_.jit_options,
                          "One of the application's Options::compiler_options")
              ->type_name("FLAG"),
          tune.add_option("--cache", arguments_.cache, "The JIT library's cache")->type_name("DIR"),
          tune.add_option("--export", arguments_.exported, "Copy the file's results and code there, to ship")
              ->type_name("DIR")}) {
      option->allow_extra_args(false)->excludes(variant);
    }
    return tune;
  }

  void add_tools() {
    Settings& settings = arguments_.settings;
    CLI::App& list = add("list", "List kernels and their launch sites", list_command);
    add_source_options(list, settings);

    CLI::App& extract =
        add("extract",
            "Write one kernel as a program of its own (an MEP); end with `-- APP ARGS` to capture its inputs",
            extract_command);
    add_source_options(extract, settings);
    add_recording_options(extract, settings);
    add_device_options(extract, settings);
    add_model_option(extract, settings);
    extract.get_option("-k")->required();
    extract.add_option("-o,--output", arguments_.output, "The MEP's folder")->type_name("MEP")->required();

    CLI::App& check = add("check", "Check and time one variant", check_command);
    check.add_option("MEP", arguments_.mep, "The MEP's folder")->required();
    check.add_option("VARIANT", arguments_.variant, "The variant's file")->required();
    add_judging_options(check, settings);
    for (CLI::App* command : {&list, &check, &add_tune()}) {
      command->add_flag("--json", arguments_.json, "Print JSON");
    }

    CLI::App& patterns =
        add("patterns", "Look after the store of lessons from earlier runs", patterns_command);
    patterns.add_option("ACTION", arguments_.action)
        ->check(CLI::IsMember({"list", "show", "forget", "export", "import"}))
        ->capture_default_str();
    patterns.add_option("OPERAND", arguments_.operand, "A pattern's number, or the file to import");
    patterns.add_flag("--with-code", arguments_.with_code, "Export the projects' code too");

    add("prompts", "Write the built-in prompts to a folder, to edit and give to --prompts", prompts_command)
        .add_option("DIR", arguments_.output, "The folder")
        ->required();

    CLI::App& doctor = add(
        "doctor", "Say what is present, what is missing, and how to get it",
        [](const Arguments& given) { return given.self_test ? self_test_command(given) : doctor_command(); });
    doctor.add_flag("--self-test", arguments_.self_test,
                    "Take a small example through the whole job on a device");
    doctor.add_option("--device", settings.device, "For the self-test: cuda, hip or opencl");
  }

  CLI::App app_{"kernhone makes a codebase's hot GPU kernels faster, and leaves patches with their evidence.",
                "kernhone"};
  Arguments arguments_;
  std::map<const CLI::App*, std::function<int()>> actions_;
};

int fail(const std::exception& error, Exit status) {
  fmt::print(stderr, "{}\n", printable(error.what()));
  return status;
}

}  // namespace
}  // namespace kernhone

int main(int count, char** words) {
  using namespace kernhone;
  const std::string_view first = count > 1 ? words[1] : "";
  try {
    // These three are not for users.
    if (first == "stopped" && count == 4) {
      return stopped_command(std::stoi(words[2]), words[3]);
    }
    if (first == "worker") {
      return count > 2 ? serve_compilation() : serve_questions();
    }
    const Janitor janitor;
    stop_on_signals();
    if (first == "task" && count == 3) {
      do_task(words[2]);
      return Exit::done;
    }
    return Interface().run({words + 1, words + count});
  } catch (const InputError& error) {
    return fail(error, Exit::bad_input);
  } catch (const Waiting& error) {
    return fail(error, Exit::waiting);
  } catch (const fs::filesystem_error& error) {
    return fail(Error(fmt::format("{}: {}\n  check the path, its permissions, and the room on its disk",
                                  error.path1().string(), error.code().message())),
                Exit::failed);
  } catch (const std::exception& error) {
    return fail(error, Exit::failed);
  }
}
