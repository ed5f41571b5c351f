#include "jit/dispatcher.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "jit/job.hpp"
#include "jit/program.hpp"
#include "jit/workload.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace kernhone::jit {
namespace {

constexpr std::size_t most_remembered = 8192;
// Each holds a copy of its launch's buffers on disk.
constexpr std::size_t most_waiting_searches = 4;

class OnStream : public Outlet {
 public:
  OnStream(Runtime& runtime, Code& code, void* stream) : runtime_(runtime), code_(code), stream_(stream) {}
  OnStream(const OnStream&) = delete;
  ~OnStream() override {
    for (const Address address : scratch_) {
      runtime_.release(stream_, address);
    }
  }

  Address scratch(std::size_t size) override {
    return scratch_.emplace_back(runtime_.allocate(stream_, size));
  }
  void launch(const Start& start) override { code_.launch(stream_, start); }

 private:
  Runtime& runtime_;
  Code& code_;
  void* stream_;
  std::vector<Address> scratch_;
};

const Api& api_of(Stream stream) {
  const Api& api = apis()[static_cast<std::size_t>(stream.api)];
  if (api.open == nullptr) {
    throw kernhone::Error(*api.backend().obstacle());
  }
  return api;
}

}  // namespace

std::size_t Dispatcher::KeyHash::operator()(const Key& key) const {
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(key.data()), key.size() * sizeof key[0]});
}

Dispatcher::Dispatcher(const std::string& file, Options options)
    : options_(std::move(options)),
      source_(read_source({file, options_.compiler_options, options_.instance})),
      cache_(source_, usable_folders()) {}

std::vector<fs::path> Dispatcher::usable_folders() {
  std::vector<fs::path> folders = {options_.cache.empty() ? default_cache_folder()
                                                          : fs::path(options_.cache)};
  try {
    prepare_cache(folders[0]);
  } catch (const std::exception& error) {
    log(fmt::format("what is tuned will not be kept: {}", error.what()));
    folders.insert(folders.begin(), spare_.emplace().path());
  }
  folders.insert(folders.end(), options_.shipped.begin(), options_.shipped.end());
  std::vector<fs::path> usable;
  for (const fs::path& folder : folders) {
    try {
      require_known_format(folder);
      usable.push_back(fs::absolute(folder));
    } catch (const std::exception& error) {
      log(fmt::format("a cache is left out: {}", error.what()));
    }
  }
  return usable;
}

void Dispatcher::log(const std::string& line) const {
  if (options_.log) {
    options_.log(source_.kernel.name + ": " + line);
  }
}

Match Dispatcher::launch(Stream stream, const Bytes& arguments) {
  const Shared ready = ready_for(stream, arguments);
  OnStream outlet(*ready->runtime, *ready->code, stream.handle);
  ready->steps.carry_out(arguments, *ready->runtime, outlet);
  return ready->choice.match;
}

Choice Dispatcher::prepare(Stream stream, const Bytes& arguments) {
  return ready_for(stream, arguments)->choice;
}

Dispatcher::Shared Dispatcher::ready_for(Stream stream, const Bytes& arguments) {
  Key key(3 + source_.sizes.size());
  key[0] = static_cast<std::int64_t>(stream.api);
  key[1] = static_cast<std::int64_t>(api_of(stream).place_of(stream.handle));
  std::ranges::transform(source_.sizes, key.begin() + 3,
                         [&](const Part& size) { return load_integer(arguments, size.lane); });
  for (const bool only_reference : {false, true}) {
    key[2] = static_cast<std::int64_t>(only_reference);
    Shared ready = remembered(key, stream, arguments);
    const bool has_addresses = stream.api != Stream::Api::opencl;
    if (!ready->steps.tests_pointers() ||
        (has_addresses ? ready->steps.holds_for(arguments)
                       : ready->steps.holds_for(located(source_, *ready->runtime, arguments)))) {
      return ready;
    }
  }
  throw InputError(fmt::format("{}: a `when` is false for these pointers, in the default configuration too",
                               source_.origin.file));
}

Dispatcher::Shared Dispatcher::remembered(const Key& key, Stream stream, const Bytes& arguments) {
  const auto known = [&] {
    const std::shared_lock lock(remembering_);
    const auto found = ready_.find(key);
    return found != ready_.end() ? found->second : nullptr;
  };
  if (Shared ready = known()) {
    return ready;
  }
  const std::scoped_lock choosing(choosing_);
  if (Shared ready = known()) {
    return ready;
  }
  const std::size_t epoch = epoch_;
  Place& place = place_at(key, stream);
  Shared ready = key[2] != 0 ? reference_for(place, stream, arguments) : choose(place, stream, arguments);
  const std::scoped_lock lock(remembering_);
  if (ready_.size() >= most_remembered) {
    ready_.clear();
  }
  // A launch that goes into a graph cannot be tuned, so the next one may do better.
  if (epoch == epoch_ && place.runtime->runs_now(stream.handle)) {
    ready_[key] = ready;
  }
  return ready;
}

void Dispatcher::forget_all() {
  const std::scoped_lock lock(remembering_);
  ready_.clear();
  ++epoch_;
}

Dispatcher::Place& Dispatcher::place_at(const Key& key, Stream stream) {
  if ((stream.api == Stream::Api::opencl) != (source_.kernel.flags.language == Language::opencl)) {
    throw InputError(fmt::format(
        "{}: it is {}, which this kind of stream cannot run\n  only a .cl file runs on an OpenCL queue",
        source_.origin.file, language_name(source_.kernel.flags.language)));
  }
  Place& place = places_[{key[0], key[1]}];
  if (!place.runtime) {
    place.runtime = api_of(stream).open(stream.handle);
    place.identity = place.runtime->identity();
    // With no compiler here, shipped code is all that can run, whichever made it.
    if (place.identity.compiler.empty()) {
      const std::vector<Result> stored =
          cache_.nearest(place.identity, std::vector<std::int64_t>(source_.lines.shape.size()));
      place.identity.compiler = stored.empty() ? "" : stored[0].compiler;
    }
  }
  return place;
}

Dispatcher::Shared Dispatcher::choose(Place& place, Stream stream, const Bytes& arguments) {
  const Identity& identity = place.identity;
  const std::vector<std::int64_t> shape = source_.shape_of(arguments);
  std::optional<Result> exact = cache_.find(identity, shape);
  if (options_.on_miss != Miss::nearest &&
      (!exact ||
       was_held_back(*exact, source_, identity.device, located(source_, *place.runtime, arguments)))) {
    start_tuning(place, stream, arguments, shape);
    exact = options_.on_miss == Miss::tune ? cache_.find(identity, shape) : exact;
  }
  std::vector<Result> results = exact ? std::vector{*exact} : cache_.nearest(identity, shape);
  // No code can be loaded while a graph is captured, and a search may have ended since `prepare`.
  if (!place.runtime->runs_now(stream.handle)) {
    results = cache_.nearest(identity, shape);
    std::erase_if(results, [&](const Result& result) { return !place.loaded.contains(result.setting); });
  }
  for (const Result& result : results) {
    try {
      // What was validated on another architecture serves only as the tuner's first guess.
      Steps steps(source_, result.setting, identity.device, arguments);
      if (result.architecture == identity.device.architecture() && steps.obstacle().empty()) {
        const Loaded& loaded = load(place, stream, result.setting);
        steps.take_facts(loaded.facts);
        const Match match = !result.is_for(identity) ? Match::another_device
                            : result.shape == shape  ? Match::exact
                                                     : Match::another_shape;
        return std::make_shared<Ready>(Ready{place.runtime.get(),
                                             loaded.code.get(),
                                             std::move(steps),
                                             {result.setting.value_or(Config()), match}});
      }
    } catch (const std::exception& error) {
      log(fmt::format("cannot use {}: {}", setting_text(result.setting), error.what()));
      break;
    }
  }
  return reference_for(place, stream, arguments);
}

Dispatcher::Shared Dispatcher::reference_for(Place& place, Stream stream, const Bytes& arguments) {
  const Setting setting = source_.reference();
  Steps steps(source_, setting, place.identity.device, arguments);
  if (!steps.obstacle().empty()) {
    throw InputError(
        fmt::format("{}: `{}` is false for {}, in the default configuration\n  the first value of each "
                    "`tune` must serve every launch",
                    source_.origin.file, steps.obstacle(), source_.shape_text(source_.shape_of(arguments))));
  }
  const Loaded& loaded = load(place, stream, setting);
  steps.take_facts(loaded.facts);
  return std::make_shared<Ready>(Ready{place.runtime.get(),
                                       loaded.code.get(),
                                       std::move(steps),
                                       {setting.value_or(Config()), Match::untuned}});
}

void Dispatcher::start_tuning(Place& place, Stream stream, const Bytes& arguments,
                              const std::vector<std::int64_t>& shape) {
  if (!place.runtime->runs_now(stream.handle) || background_.count() >= most_waiting_searches ||
      !place.searched.insert(shape).second) {
    return;
  }
  const auto complain = [this, what = source_.shape_text(shape)](const std::exception& error) {
    log(fmt::format("cannot tune for {}: {}", what, error.what()));
  };
  try {
    log("tuning for " + source_.shape_text(shape));
    const auto folder = std::make_shared<TempFolder>();
    Job job = job_for(source_, cache_, place.identity.device.backend);
    job.workload = copy_workload(source_, *place.runtime, stream.handle, arguments, folder->path());
    job.configurations = options_.configurations;
    if (options_.on_miss == Miss::tune) {
      run_job(folder->path(), job, place.runtime->environment());
      return;
    }
    background_.add([=, this, environment = place.runtime->environment()](const std::stop_token& stop) {
      try {
        run_job(folder->path(), job, environment, stop);
      } catch (const std::exception& error) {
        if (!stop.stop_requested()) {
          complain(error);
        }
      }
      forget_all();
    });
  } catch (const std::exception& error) {
    complain(error);
  }
}

Dispatcher::Loaded& Dispatcher::load(Place& place, Stream stream, const Setting& setting) {
  if (const auto known = place.loaded.find(setting); known != place.loaded.end()) {
    return known->second;
  }
  if (!place.runtime->runs_now(stream.handle)) {
    throw InputError(fmt::format(
        "{}: its code cannot be loaded while a graph is captured\n  call `prepare` before the capture begins",
        source_.origin.file));
  }
  std::optional<Binary> binary = cache_.find_code(place.identity, setting);
  if (!binary) {
    log("compiling " + setting_text(setting));
    // The code comes back in a cache of its own, as the usual one may be full.
    const TempFolder folder;
    Job job = job_for(source_, Cache(source_, {folder.path()}), place.identity.device.backend);
    job.compiles_for = place.identity;
    job.setting = setting;
    run_job(folder.path(), job, place.runtime->environment());
    binary = Cache(source_, {folder.path()}).find_code(place.identity, setting);
    if (!binary) {
      throw kernhone::Error(fmt::format("{}: its compiled code is over 4 MiB, or {} is full",
                                        source_.origin.file, folder.path().parent_path().string()));
    }
    cache_.store_code(place.identity, setting, *binary);
  }
  Loaded loaded{place.runtime->load(*binary)};
  loaded.facts = facts_of(source_, setting, loaded.code->module(), [&](void* to, Span from) {
    place.runtime->read(stream.handle, to, from.address, 0, from.size);
  });
  return place.loaded[setting] = std::move(loaded);
}

}  // namespace kernhone::jit
