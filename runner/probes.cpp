#include "runner/probes.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <set>

#include "kernel/tokens.hpp"
#include "runner/launch_shapes.hpp"
#include "runner/probe_data.hpp"
#include "runner/sizes.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

using Data = Probe::Data;

constexpr std::size_t growth_limit = std::size_t{1} << 30;
constexpr std::size_t far_growth_limit = std::size_t{16} << 20;
constexpr std::uint32_t beyond_a_block = 1025;
constexpr int small_bits = 3;
// So many sizes, and so many flags, are moved one at a time.
constexpr std::size_t lone_sizes = 3;
constexpr std::size_t lone_flags = 8;

// What the original gives after an overflow is nothing that a variant has to match.
int bits_without_overflow(const Role& role, std::size_t terms) {
  if (!role.added && !role.summed && !role.multiplied) {
    return 63;
  }
  const int bits = role.summed ? 30 - static_cast<int>(std::bit_width(terms)) : 26;
  return std::max(role.multiplied ? bits / 2 : bits, small_bits);
}

bool takes_exponentials(const Kernel& kernel) {
  constexpr std::array<std::string_view, 6> names = {"exp", "expf", "__expf", "exp2", "exp2f", "hexp"};
  return std::ranges::any_of(tokenize(kernel.source),
                             [&](const Token& token) { return std::ranges::count(names, token.text) > 0; });
}

bool holds(const Kernel& kernel, const Workload& workload, bool (*is_kind)(TypeKind)) {
  return std::ranges::any_of(workload.allocations, [&](const Allocation& allocation) {
    return std::ranges::any_of(lanes_of(kernel.instances.at(workload.instance).types, allocation), is_kind,
                               &Lane::kind);
  });
}

// Returns whether it did.
bool move_if_small(Bytes& arguments, const Lane& lane, std::int64_t step) {
  const std::int64_t value = is_integer(lane.kind) ? load_integer(arguments, lane) : -1;
  // With a stride of 0, every thread would write to one place.
  const bool is_step = std::ranges::any_of(std::array{"inc", "step", "stride"},
                                           [&](auto word) { return contains(lane.path, word); });
  if (value < 0 || value >= 8 || value + step < (is_step ? 1 : 0)) {
    return false;
  }
  store_integer(arguments, lane, 0, value + step);
  return true;
}

class ProbeList {
 public:
  ProbeList(const Kernel& kernel, const Workload& base, const Workload& real)
      : kernel_(kernel),
        base_(base),
        real_(real),
        has_reals_(holds(kernel, base, is_floating) ||
                   std::ranges::any_of(scalars_of(kernel, base), is_floating, &Lane::kind)) {}

  void add(Workload workload, Data data, bool stands_in = false) {
    constexpr std::array labels = {
        "",          "fresh data",      "positive data", "whole numbers",  "scaled data",   "tiny data",
        "huge data", "crowded indices", "spiked data",   "small integers", "wide integers", "other indices"};
    const std::string changes = changes_text(kernel_, real_, workload);
    const bool is_same_data = !has_reals_ && data < Data::crowded && data != Data::whole_numbers;
    if (!added_.emplace(data, changes).second || (is_same_data && changes.empty())) {
      return;
    }
    const char* label = is_same_data ? "the same data"
                        : !has_reals_ && data == Data::whole_numbers
                            ? "non-zero outputs"
                            : labels.at(static_cast<std::size_t>(data));
    workload.name = label + (changes.empty() ? "" : ", " + changes);
    const bool resized = std::ranges::any_of(sizes_of(kernel_, real_), [&](const Lane& size) {
      return !same_bits(real_.arguments, workload.arguments, size, 0);
    });
    const std::uint64_t seed = 1000 * (probes_.size() + 1);
    Random random(seed);
    for (const Lane& lane : scalars_of(kernel_, workload)) {
      if (is_floating(lane.kind) && data != Data::tiny && data != Data::huge) {
        const double value = made_up(data, load_real(workload.arguments, lane), random);
        // A factor of 0 or 1 would hide what it multiplies, or itself.
        store_real(workload.arguments, lane, 0, data == Data::whole_numbers ? 2 + std::abs(value) : value);
      }
    }
    probes_.push_back({std::move(workload), data, seed, resized, stands_in});
  }

  // Those so far.
  void make_quick() {
    for (Probe& probe : probes_) {
      probe.quick = true;
    }
  }

  void add_integers(Data data) {
    const Types& types = kernel_.instances.at(base_.instance).types;
    std::size_t terms = 1;
    for (const Allocation& allocation : base_.allocations) {
      for (const Region& region : allocation.regions) {
        terms = std::max(terms, region.count);
      }
    }
    const std::vector<Role> roles = roles_of(kernel_, base_);
    std::vector<int> bits(roles.size());
    for (std::size_t i = 0; i < roles.size(); ++i) {
      if (roles[i].plain_data &&
          std::ranges::any_of(lanes_of(types, base_.allocations[i]), is_integer_array)) {
        bits[i] = data == Data::small_integers ? small_bits : bits_without_overflow(roles[i], terms);
      }
    }
    if (std::ranges::any_of(bits, [](int each) { return each > 0; })) {
      add(base_, data);
      probes_.back().integer_bits = std::move(bits);
    }
  }

  void add_other_indices() {
    const Types& types = kernel_.instances.at(base_.instance).types;
    const std::vector<Role> roles = roles_of(kernel_, base_);
    std::vector<Steering> steering(roles.size());
    for (std::size_t i = 0; i < roles.size(); ++i) {
      if (std::ranges::any_of(lanes_of(types, base_.allocations[i]), is_integer_array)) {
        steering[i] = roles[i].steering;
      }
    }
    if (std::ranges::any_of(steering, [](Steering each) { return each != Steering::none; })) {
      add(base_, Data::other_indices);
      probes_.back().steering = std::move(steering);
    }
  }

  // Guards may tie the launch to the sizes, as in `block.x == n`, and then no other smaller probe passes
  // them.
  void add_fitted_launches(const Workload& small) {
    for (const auto& [factor, rounding] : {std::pair(0.5, Rounding::round), {0.61, Rounding::odd}}) {
      const Workload smaller = scaled(kernel_, small, factor, rounding);
      if (const Workload fitted = with_fitted_launch(kernel_, real_, smaller);
          fitted.geometry != smaller.geometry) {
        add(fitted, Data::both_signs);
      }
    }
  }

  // A guard such as `n % 4 == 0` keeps out the odd sizes, and the round ones leave no tail.
  void add_multiples(const Workload& small) {
    const std::vector<Lane> sizes = sizes_of(kernel_, small);
    for (std::int64_t unit = 2; unit <= 64; unit *= 2) {
      if (std::ranges::any_of(
              sizes, [&](const Lane& size) { return load_integer(small.arguments, size) % unit == 0; })) {
        add_shrunk(odd_multiples(kernel_, small, unit));
      }
    }
    // The guard on another size may be a stricter one.
    for (const std::int64_t unit : {4, 16}) {
      const std::vector<Workload> each = each_an_odd_multiple(kernel_, small, unit);
      for (std::size_t i = 0; sizes.size() > 1 && i < std::min(each.size(), lone_sizes); ++i) {
        add_shrunk(each[i]);
      }
    }
  }

  void add_smaller(const Workload& small, bool checked) {
    const Workload round = scaled(kernel_, small, 0.5, Rounding::round);
    const Workload odd = scaled(kernel_, small, 0.61, Rounding::odd);
    add(round, Data::positive);
    add(round, Data::same_order, true);
    Workload fitted = odd;
    // Indices would lead past the end of a buffer that has shrunk, which a GPU may not notice.
    if (!has_fixed_capacity(kernel_, real_) && (checked || !holds(kernel_, base_, is_integer))) {
      refit(kernel_, base_, fitted);
    }
    add(fitted, Data::both_signs);
    add(odd, Data::same_order, true);
    add(odd, Data::whole_numbers);
    add(scaled(kernel_, small, 0.9, Rounding::just_over), Data::both_signs);
    for (const std::int64_t sign : {1, -1}) {
      for (const auto& [equal, step] : {std::pair(&odd, 6), std::pair(&round, 32)}) {
        if (const Workload unequal = made_unequal(kernel_, *equal, sign * step);
            unequal.arguments != equal->arguments) {
          add(unequal, Data::both_signs);
        }
      }
    }
    add(scaled(kernel_, small, 11.0 / static_cast<double>(largest_size(small)), Rounding::odd),
        Data::both_signs);
    // The least that has an interior.
    if (checked) {
      add(scaled(kernel_, small, 3.0 / static_cast<double>(largest_size(small)), Rounding::odd),
          Data::both_signs);
    }
  }

  void add_larger(double factor, Rounding rounding, std::size_t limit = growth_limit) {
    add_grown(scaled(kernel_, base_, factor, rounding), std::pow(factor, 3), limit);
  }

  // A variant's launch can only be wrong in its number of blocks if one block is not enough. So a size that a
  // line of blocks covers is made larger than any block, and the others are made small to pay for it.
  void add_longer() {
    const auto& [grid, block, shared, cooperative] = base_.geometry;
    for (const Lane& size : sizes_of(kernel_, base_)) {
      const std::int64_t value = load_integer(base_.arguments, size);
      if (grid.volume() == grid.x && value < beyond_a_block && (value + block.x - 1) / block.x == grid.x) {
        Workload longer =
            scaled(kernel_, base_, 11.0 / static_cast<double>(largest_size(base_)), Rounding::odd);
        store_integer(longer.arguments, size, 0, beyond_a_block);
        longer.geometry.grid.x = (beyond_a_block + block.x - 1) / block.x;
        add_grown(longer, beyond_a_block / static_cast<double>(value), far_growth_limit);
      }
    }
  }

  // An allocation that is no product of sizes grows by `growth`.
  void add_grown(Workload larger, double growth, std::size_t limit) {
    const std::vector<bool> fitted = refit(kernel_, base_, larger);
    std::size_t bytes = 0;
    for (std::size_t i = 0; i < fitted.size(); ++i) {
      Allocation& allocation = larger.allocations[i];
      if (!fitted[i] && allocation.global < 0) {
        const auto size = static_cast<std::size_t>(static_cast<double>(allocation.size) * std::ceil(growth));
        set_size(kernel_.instances.at(base_.instance).types, allocation, size);
      }
      // Guards are tested on these addresses, where the grown allocations must not run into each other.
      allocation.address += (i + 1) << 48;
      bytes += allocation.size;
    }
    for (const Pointer& pointer : larger.pointers) {
      store(larger.arguments.data() + pointer.at,
            larger.allocations[pointer.allocation].address + pointer.offset);
    }
    if (bytes <= limit) {
      add(larger, Data::both_signs);
    }
  }

  void add_shorter_grid(Workload workload) {
    Dim3& grid = workload.geometry.grid;
    if (grid.volume() > 1) {
      grid = {std::max(grid.x / 2, 1U), std::max(grid.y / 2, 1U), std::max(grid.z / 2, 1U)};
      add(workload, Data::both_signs);
    }
  }

  // Flags, modes, small counts and the first steps of a loop.
  void add_neighbours(const Workload& from, std::int64_t step) {
    Workload workload = from;
    for (const Lane& lane : scalars_of(kernel_, workload)) {
      move_if_small(workload.arguments, lane, step);
    }
    if (workload.arguments != from.arguments) {
      add(with_no_spare_blocks(kernel_, from, workload), Data::both_signs);
    }
  }

  // Two flags that always move together could be taken for each other.
  void add_lone_neighbours(const Workload& from) {
    std::size_t count = 0;
    for (const Lane& lane : scalars_of(kernel_, from)) {
      Workload workload = from;
      const bool is_set = is_integer(lane.kind) && load_integer(from.arguments, lane) == 1;
      if (((is_set && move_if_small(workload.arguments, lane, -1)) ||
           move_if_small(workload.arguments, lane, 1)) &&
          count++ < lone_flags) {
        add(workload, Data::both_signs);
      }
    }
  }

  std::vector<Probe> take() { return std::move(probes_); }

 private:
  // Small buffers make it cheap, but they are a guess, which indices would outrun.
  void add_shrunk(const Workload& workload) {
    Workload fitted = workload;
    if (!has_fixed_capacity(kernel_, real_) && !holds(kernel_, base_, is_integer)) {
      refit(kernel_, base_, fitted);
    }
    const std::size_t before = probes_.size();
    add(fitted, Data::both_signs);
    if (probes_.size() > before) {
      add(workload, Data::same_order, true);
    }
  }

  std::int64_t largest_size(const Workload& workload) const {
    std::int64_t largest = 11;
    for (const Lane& lane : sizes_of(kernel_, workload)) {
      largest = std::max(largest, load_integer(workload.arguments, lane));
    }
    return largest;
  }

  const Kernel& kernel_;
  const Workload& base_;
  const Workload& real_;
  const bool has_reals_;
  // With the text of their changes.
  std::set<std::pair<Data, std::string>> added_;
  std::vector<Probe> probes_;
};

}  // namespace

std::vector<Probe> probes_of(const Kernel& kernel, const Workload& base, const ProbeOptions& options) {
  const Workload& real = options.real != nullptr ? *options.real : base;
  ProbeList list(kernel, base, real);
  list.add(base, Data::both_signs);
  list.add(base, Data::same_order, true);
  if (options.checked) {
    list.add_integers(Data::small_integers);
  }
  if (!options.all) {
    return list.take();
  }
  list.make_quick();
  const bool has_sizes = !sizes_of(kernel, base).empty();
  const Workload small = options.slow && has_sizes ? scaled(kernel, base, 0.25, Rounding::round) : base;
  list.add(small, Data::whole_numbers);
  if (has_sizes) {
    list.add_smaller(small, options.checked);
  } else {
    list.add(base, Data::positive);
  }
  if (has_sizes && !options.slow && !base.needs_addresses && !has_fixed_capacity(kernel, real)) {
    list.add_larger(1.25, Rounding::odd);
    list.add_larger(2, Rounding::round);
    // A small problem fits in one of a variant's blocks, or one turn of its loop, even when doubled.
    if (options.brief) {
      list.add_larger(5, Rounding::just_over, far_growth_limit);
    }
    if (options.checked && (options.brief || sizes_of(kernel, base).size() > 1)) {
      list.add_longer();
    }
  }
  list.add_shorter_grid(small);
  list.add_neighbours(small, 1);
  list.add_neighbours(small, -1);
  if (options.checked && holds(kernel, base, is_floating)) {
    list.add(base, Data::tiny);
    list.add(base, Data::huge);
  }
  if (options.checked && takes_exponentials(kernel)) {
    list.add(base, Data::spiked);
  }
  if (options.checked && kernel.features.atomics && holds(kernel, base, is_integer)) {
    list.add(base, Data::crowded);
  }
  if (options.checked) {
    list.add_integers(Data::wide_integers);
  }
  list.add_multiples(small);
  list.add_lone_neighbours(small);
  list.add_fitted_launches(small);
  // An original that needs its block would read shared memory that nothing wrote, which a GPU does not tell.
  if (const std::optional<Workload> halved = with_half_a_block(kernel, small);
      halved && (options.checked || !kernel.features.shared_memory)) {
    list.add(*halved, Data::both_signs);
  }
  if (options.checked) {
    list.add_other_indices();
  }
  return list.take();
}

}  // namespace kernhone
