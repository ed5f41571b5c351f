#include "runner/aliasing.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace kernhone {
namespace {

bool lies_in(const Span& span, Address address) { return span.address <= address && address < span.end(); }

// Whether a byte that one side writes is touched by the other, whose memory lies `shift` further on.
bool interfere(const Execution::Touched& a, const Execution::Touched& b, Address shift) {
  const auto meet = [&](const std::vector<Span>& ours, const std::vector<Span>& theirs) {
    return std::ranges::any_of(ours, [&](const Span& span) {
      const auto next = std::ranges::upper_bound(theirs, span.address + shift, {}, &Span::end);
      return next != theirs.end() && next->address < span.end() + shift;
    });
  };
  for (const auto* ours : {&a.loaded, &a.stored, &a.updated}) {
    if (meet(*ours, b.stored) || meet(*ours, b.updated) || (ours != &a.loaded && meet(*ours, b.loaded))) {
      return true;
    }
  }
  return false;
}

bool mentions(const Expression& expression, const std::string& name) {
  return std::ranges::count(names_in(expression), name) > 0;
}

bool says_disjoint(const Expression& guard, const std::string& a, const std::string& b) {
  if (guard.kind == Expression::Kind::binary && guard.text == "&&") {
    return says_disjoint(guard.operands[0], a, b) || says_disjoint(guard.operands[1], a, b);
  }
  return guard.kind == Expression::Kind::call && guard.text == "disjoint" && mentions(guard, a) &&
         mentions(guard, b);
}

// Tests one launch's `__restrict__` parameters against the arguments that a case gives it.
class Aliasing {
 public:
  Aliasing(Device& device, const Case& each, const Kernel& kernel, const Variant& variant,
           const Plan::Ready& ready, const Restrictions& restrictions, std::size_t launch)
      : device_(device),
        case_(each),
        kernel_(kernel),
        variant_(variant),
        ready_(ready),
        restrictions_(restrictions),
        earlier_(std::span(ready.launches).first(launch)),
        launch_(ready.launches[launch]),
        arguments_(plan_of(kernel, variant).at(launch_.entry).arguments) {}

  std::optional<std::string> fault() const {
    for (const PointerParameter& pointer : restrictions_.variant) {
      if (!is_ours(pointer) || !pointer.restricted || original_promises(pointer)) {
        continue;
      }
      const auto buffer = std::ranges::find_if(
          ready_.buffers, [&](const Buffer& each) { return lies_in(each.span, address_of(pointer)); });
      if (buffer != ready_.buffers.end() &&
          (device_.observes() ? is_seen_shared(pointer, buffer - ready_.buffers.begin())
                              : has_twin(pointer, *buffer))) {
        return fmt::format(
            "`{}` is `__restrict__` in the variant and not in the original, but the launch reaches the same "
            "written memory through another pointer; remove `__restrict__`, or exclude the overlap with "
            "`when disjoint(...)`",
            print(arguments_.at(pointer.index)));
      }
    }
    return std::nullopt;
  }

 private:
  bool is_ours(const PointerParameter& pointer) const {
    return pointer.entry == launch_.entry && pointer.index < launch_.arguments.size();
  }
  Address address_of(const PointerParameter& pointer) const {
    return load<Address>(launch_.arguments.at(pointer.index).data());
  }

  // About this argument, or about another that is the same pointer.
  bool original_promises(const PointerParameter& pointer) const {
    const Workload& workload = case_.workload();
    const Bytes arguments = case_.arena->relocate(*launch_.module, workload.arguments);
    const bool all = std::ranges::count(kernel_.flags.options, "--restrict") > 0;
    return std::ranges::any_of(restrictions_.original, [&](const PointerParameter& theirs) {
      const Slot& slot = kernel_.instances.at(workload.instance).slots.at(theirs.index);
      return (all || theirs.restricted) &&
             (load<Address>(&arguments.at(slot.offset)) == address_of(pointer) ||
              mentions(arguments_.at(pointer.index), kernel_.parameters.at(theirs.index).name));
    });
  }

  // All that a device which sees no accesses can tell. Two pointers into one allocation are often two arrays.
  bool has_twin(const PointerParameter& pointer, const Buffer& buffer) const {
    const std::vector<Allocation>& allocations = case_.workload().allocations;
    bool is_output = false;
    for (std::size_t i = 0; i < allocations.size(); ++i) {
      is_output = is_output || (case_.arena->address(*launch_.module, i) == buffer.span.address &&
                                case_.reference->is_output(i));
    }
    return is_output && std::ranges::any_of(restrictions_.variant, [&](const PointerParameter& other) {
             const auto separates = [&](const Expression& guard) {
               return says_disjoint(guard, print(arguments_.at(pointer.index)),
                                    print(arguments_.at(other.index)));
             };
             return is_ours(other) && other.index != pointer.index &&
                    address_of(other) == address_of(pointer) && !(pointer.to_const && other.to_const) &&
                    std::ranges::none_of(variant_.guards, separates);
           });
  }

  bool has_another_way(const PointerParameter& pointer, const Span& span) const {
    for (std::size_t i = 0; i < launch_.arguments.size(); ++i) {
      const Bytes& argument = launch_.arguments[i];
      for (std::size_t at = 0; i != pointer.index && at + sizeof(Address) <= argument.size();
           at += sizeof(Address)) {
        if (lies_in(span, load<Address>(&argument[at]))) {
          return true;
        }
      }
    }
    return case_.workload().needs_addresses;
  }

  // The pointer gets a copy of its buffer, so that its accesses can be told from all the others.
  bool is_seen_shared(const PointerParameter& pointer, std::size_t buffer) const {
    constexpr std::size_t alignment = 256;
    const Span span = ready_.buffers[buffer].span;
    if (!has_another_way(pointer, span)) {
      return false;
    }
    case_.arena->restore(*launch_.module);
    device_.run(earlier_, {.buffers = ready_.buffers});
    const std::unique_ptr<Memory> memory = device_.allocate(span.size + alignment);
    const Address copy = memory->address() + span.address % alignment;
    device_.copy(copy, span.address, span.size);
    std::vector<Buffer> buffers = ready_.buffers;
    buffers.push_back({"the copy", {copy, span.size}});
    Launch launch = launch_;
    store(launch.arguments[pointer.index].data(), address_of(pointer) + (copy - span.address));
    // A run that fails, as one that compares the two pointers may, still shows what it touched until then.
    const Execution run = device_.run(
        {&launch, 1}, {.purpose = RunOptions::Purpose::inspect, .buffers = buffers, .lists_loads = true});
    return interfere(run.touched.at(buffer), run.touched.back(), copy - span.address);
  }

  Device& device_;
  const Case& case_;
  const Kernel& kernel_;
  const Variant& variant_;
  const Plan::Ready& ready_;
  const Restrictions& restrictions_;
  const std::span<const Launch> earlier_;
  const Launch& launch_;
  const std::vector<Expression> arguments_;
};

}  // namespace

std::optional<std::string> false_restriction(Device& device, const Case& each, const Kernel& kernel,
                                             const Variant& variant, const Plan::Ready& ready,
                                             const Restrictions& restrictions) {
  for (std::size_t i = 0; i < ready.launches.size(); ++i) {
    if (auto fault = Aliasing(device, each, kernel, variant, ready, restrictions, i).fault()) {
      return fault;
    }
  }
  return std::nullopt;
}

}  // namespace kernhone
