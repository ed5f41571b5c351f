// Any mep.json is refused, or describes snapshots that can be read and compared within their bounds.

#include <array>

#include "mep/folder.hpp"
#include "mep/standalone.hpp"
#include "replay/expectation.hpp"
#include "replay/snapshots.hpp"
#include "support/error.hpp"
#include "support/json.hpp"
#include "tests/kernel/sample.hpp"

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);

namespace kernhone {

// The harness is never read back, and would bring the devices into this build.
void write_standalone(const fs::path& /*folder*/, const Mep& /*mep*/) {}

namespace {

// Larger allocations are valid, and only slow the search.
constexpr std::size_t largest_size = 1 << 16;

struct Sample {
  Sample() {
    write_file(home.path() / "ab", std::string(96, 'A'));
    write_file(home.path() / "cd", std::string(50, 'B'));
    const Allocation allocation{.name = "x",
                                .size = 96,
                                .before = "ab",
                                .after = "cd",
                                .regions = {{0, 8, float_type}, {32, 2, span_type}, {64, 1, table_type}}};
    write_mep(folder, {sample_kernel(),
                       {{.arguments = Bytes(32), .pointers = {{8, 0, 0}}, .allocations = {allocation}}},
                       home.path()});
    description = Json::parse(read_file(folder / "mep.json"));
  }

  TempFolder home;
  fs::path folder = home.path() / "mep";
  Json description;
};

const Sample& sample() {
  static const Sample one;
  return one;
}

void compare_snapshots(const Mep& mep) {
  Snapshots snapshots(mep.snapshots, mep.workloads);
  for (const Workload& workload : mep.workloads) {
    const Instance& instance = mep.kernel.instances[workload.instance];
    for (const Slot& slot : instance.slots) {
      for (const Lane& lane : lanes_of(instance.types, slot)) {
        same_bits(workload.arguments, workload.arguments, lane, 0);
      }
    }
    for (const Allocation& allocation : workload.allocations) {
      Bytes before = snapshots.read(allocation.before, allocation.size);
      Bytes after = snapshots.read(allocation.after, allocation.size);
      if (allocation.size <= largest_size) {
        before.resize(allocation.size);
        after.resize(allocation.size);
        Expectation(allocation.name, lanes_of(instance.types, allocation), before, after)
            .compare(after, before);
      }
    }
  }
}

// Changing bytes seldom leaves JSON, let alone a telling number.
void change_a_number(Json& json, Random& random) {
  std::vector<Json*> numbers;
  for (std::vector<Json*> open = {&json}; !open.empty();) {
    Json& next = *open.back();
    open.pop_back();
    if (next.is_number()) {
      numbers.push_back(&next);
    } else if (next.is_structured()) {
      for (Json& part : next) {
        open.push_back(&part);
      }
    }
  }
  if (!numbers.empty()) {
    const std::uint64_t power = std::uint64_t{1} << random.next() % 64;
    const std::array<std::uint64_t, 5> values = {0, random.next() % 10, power, power - 1, -power};
    *numbers[random.next() % numbers.size()] =
        static_cast<std::int64_t>(values.at(random.next() % values.size()));
  }
}

}  // namespace
}  // namespace kernhone

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t most,
                                               unsigned seed) {
  using namespace kernhone;
  Random random(seed);
  if (random.next() % 4 == 0) {
    return LLVMFuzzerMutate(data, size, most);
  }
  Json json = Json::parse(data, data + size, nullptr, false);
  if (json.is_discarded() || random.next() % 8 == 0) {
    json = sample().description;
  }
  change_a_number(json, random);
  const std::string text = json.dump().substr(0, most);
  std::copy(text.begin(), text.end(), data);
  return text.size();
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace kernhone;
  write_file(sample().folder / "mep.json", {reinterpret_cast<const char*>(data), size});
  try {
    compare_snapshots(read_mep(sample().folder));
  } catch (const InputError&) {
    return 0;
  }
  return 0;
}
