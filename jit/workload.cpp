#include "jit/workload.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>

#include "support/error.hpp"

namespace kernhone::jit {
namespace {

constexpr std::size_t copied_at_once = std::size_t{32} << 20;
constexpr Address made_up_stretch = Address{1} << 40;

// What one pointer reaches.
struct Reach {
  const Part* part = nullptr;
  Address pointer = 0;
  Span span;
};

std::size_t declared_size(const Source& source, const Part& part, const Bytes& arguments) {
  const Expression& count =
      *std::ranges::find(source.lines.parameters, part.name, &EntryParameter::name)->count;
  const Value value =
      evaluate(count, [&](const std::string& name) { return source.value_in(arguments, name); });
  if (value.number < 0 || value.number >= static_cast<std::int64_t>(made_up_stretch / part.element_size)) {
    throw InputError(fmt::format("`{}` cannot have {} elements", part.name, value.number));
  }
  return static_cast<std::size_t>(value.number) * part.element_size;
}

// Pointers that overlap share an allocation. It has a type only if they agree on one.
Workload workload_of(const Source& source, Bytes arguments, std::vector<Reach> reaches) {
  Workload workload{.name = "the launch", .arguments = std::move(arguments)};
  std::ranges::sort(reaches, {}, [](const Reach& reach) { return reach.span.address; });
  for (const auto& [part, pointer, span] : reaches) {
    const bool is_new = workload.allocations.empty() || span.address >= workload.allocations.back().address +
                                                                            workload.allocations.back().size;
    Allocation& allocation = is_new ? workload.allocations.emplace_back(Allocation{part->name, span.address})
                                    : workload.allocations.back();
    allocation.size = std::max(allocation.size, span.end() - allocation.address);
    workload.pointers.push_back(
        {part->lane.offset, workload.allocations.size() - 1, pointer - allocation.address});
    const std::size_t offset = (pointer - allocation.address) % part->element_size;
    const Types& types = source.instance.types;
    const bool agrees =
        part->element != no_type && types.at(part->element).size > 0 &&
        (is_new || (!allocation.regions.empty() && allocation.regions[0].offset == offset &&
                    types.at(allocation.regions[0].type).spelling == types.at(part->element).spelling));
    allocation.regions.assign(agrees && offset <= allocation.size ? 1 : 0,
                              {offset, (allocation.size - offset) / part->element_size, part->element});
  }
  return workload;
}

void copy_reach(Runtime& runtime, void* stream, Address handle, const Reach& reach, std::size_t from,
                std::ostream& file) {
  std::string chunk;
  for (std::size_t done = from; done < reach.span.size; done += chunk.size()) {
    chunk.resize(std::min(reach.span.size - done, copied_at_once));
    runtime.read(stream, chunk.data(), handle,
                 static_cast<std::ptrdiff_t>(reach.span.address + done - reach.pointer), chunk.size());
    file << chunk;
  }
}

}  // namespace

Bytes located(const Source& source, Runtime& runtime, Bytes arguments) {
  std::vector<Address> buffers;
  for (const Part& part : source.parts) {
    if (part.element_size > 0) {
      store(&arguments[part.lane.offset],
            runtime.locate(load<Address>(&arguments[part.lane.offset]), buffers));
    }
  }
  return arguments;
}

Workload copy_workload(const Source& source, Runtime& runtime, void* stream, const Bytes& arguments,
                       const fs::path& folder) {
  const Bytes addresses = located(source, runtime, arguments);
  std::vector<Reach> reaches;
  for (const Part& part : source.parts) {
    if (const Address handle = part.element_size > 0 ? load<Address>(&arguments[part.lane.offset]) : 0) {
      const auto pointer = load<Address>(&addresses[part.lane.offset]);
      const auto [before, after] = source.has_original() ? runtime.reach_of(handle)
                                                         : std::pair<std::size_t, std::size_t>(
                                                               0, declared_size(source, part, arguments));
      reaches.push_back({&part, pointer, {pointer - before, before + after}});
    }
  }
  Workload workload = workload_of(source, addresses, reaches);
  std::ranges::sort(reaches, {}, [](const Reach& reach) { return reach.span.address; });
  for (Allocation& allocation : workload.allocations) {
    allocation.before = fmt::format("buffer-{}", &allocation - workload.allocations.data());
    std::ofstream file(folder / allocation.before, std::ios::binary);
    Address done = allocation.address;
    for (const Reach& reach : reaches) {
      if (reach.span.address <= done && done < reach.span.end() &&
          done < allocation.address + allocation.size) {
        copy_reach(runtime, stream, load<Address>(&arguments[reach.part->lane.offset]), reach,
                   done - reach.span.address, file);
        done = reach.span.end();
      }
    }
    if (!file.flush()) {
      throw Error(fmt::format("{}: there is no room for a copy of `{}`\n  set TMPDIR to a larger disk",
                              folder.string(), allocation.name));
    }
  }
  return workload;
}

Workload made_up_workload(const Source& source, Bytes arguments) {
  std::vector<Reach> reaches;
  for (const Part& part : source.parts) {
    if (part.element_size > 0) {
      const Address pointer = (reaches.size() + 1) * made_up_stretch;
      store(&arguments[part.lane.offset], pointer);
      reaches.push_back({&part, pointer, {pointer, declared_size(source, part, arguments)}});
    }
  }
  return workload_of(source, std::move(arguments), std::move(reaches));
}

}  // namespace kernhone::jit
