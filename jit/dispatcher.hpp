#pragma once

#include <kernhone/jit.hpp>

#include <atomic>
#include <set>
#include <shared_mutex>
#include <unordered_map>

#include "jit/background.hpp"
#include "jit/cache.hpp"
#include "jit/steps.hpp"

namespace kernhone::jit {

// Finds the code for each launch, and remembers it for the next with the same sizes.
class Dispatcher {
 public:
  Dispatcher(const std::string& file, Options options);

  const Source& source() const { return source_; }
  const Cache& cache() const { return cache_; }
  Match launch(Stream stream, const Bytes& arguments);
  Choice prepare(Stream stream, const Bytes& arguments);
  void wait() const { background_.wait(); }

 private:
  struct Loaded {
    std::unique_ptr<Code> code;
    std::vector<std::uint32_t> facts;
  };
  // One of the application's contexts. Its code stays loaded, as launches may still be running.
  struct Place {
    std::unique_ptr<Runtime> runtime;
    Identity identity;
    std::map<Setting, Loaded> loaded;
    // The shapes for which tuning has been started.
    std::set<std::vector<std::int64_t>> searched;
  };
  struct Ready {
    Runtime* runtime;
    Code* code;
    Steps steps;
    Choice choice;
  };
  // The API, the place, whether only the reference will do, and the sizes.
  using Key = std::vector<std::int64_t>;
  struct KeyHash {
    std::size_t operator()(const Key& key) const;
  };
  using Shared = std::shared_ptr<const Ready>;

  std::vector<fs::path> usable_folders();
  void log(const std::string& line) const;
  Shared ready_for(Stream stream, const Bytes& arguments);
  Shared remembered(const Key& key, Stream stream, const Bytes& arguments);
  Place& place_at(const Key& key, Stream stream);
  Shared choose(Place& place, Stream stream, const Bytes& arguments);
  Shared reference_for(Place& place, Stream stream, const Bytes& arguments);
  void start_tuning(Place& place, Stream stream, const Bytes& arguments,
                    const std::vector<std::int64_t>& shape);
  Loaded& load(Place& place, Stream stream, const Setting& setting);
  void forget_all();

  const Options options_;
  const Source source_;
  // In place of a cache that cannot be written to.
  std::optional<TempFolder> spare_;
  const Cache cache_;

  // Held for all that a miss does. Launches that are remembered do not wait for it.
  std::mutex choosing_;
  std::map<std::pair<std::int64_t, std::int64_t>, Place> places_;

  std::shared_mutex remembering_;
  std::unordered_map<Key, Shared, KeyHash> ready_;
  // How often all was forgotten. A choice that was made before then may be out of date.
  std::atomic<std::size_t> epoch_ = 0;

  Background background_;
};

}  // namespace kernhone::jit
