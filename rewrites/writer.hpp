#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "kernel/variant.hpp"
#include "rewrites/printer.hpp"

namespace kernhone::rewrites {

// The values of an index in a new kernel. They stop where the original grid stopped, even short of the data.
struct Extent {
  std::string name;
  std::string type;
  // In device code. Threads are numbered from `origin`, which is before `begin` where that keeps rows
  // aligned.
  std::string origin;
  std::string begin;
  std::string end;
  // From the origin to the end, in a directive.
  std::string count;
  bool wide = false;

  std::string contains(const std::string& value) const;
  std::string contains() const { return contains(name); }
  // In device code: "blockIdx.x * ROWS + threadIdx.y", from the origin.
  std::string at(char axis, const std::string& per_block, const std::string& offset = "") const;
  std::string definition(const std::string& value) const {
    return "const " + type + " " + name + " = " + value + ";";
  }
};

struct NewKernel {
  // Added to the original's name.
  std::string suffix;
  std::string comment;
  // The arguments of __launch_bounds__.
  std::string bounds;
  std::string body;
  // One for each axis.
  std::vector<std::string> grid;
  std::vector<std::string> block;
  std::string shared;
  // Arrays through which its threads talk to each other. __restrict__ would let a load move past a barrier.
  std::set<std::string> exchanged;
};

// Puts one variant together.
class Writer : public Printer {
 public:
  using Printer::Printer;

  // Returns the tunable's name. The first value is the default.
  std::string tune(const std::string& wish, const std::vector<std::int64_t>& values);
  void require(const std::string& condition) { add_guards(requirements_, {condition}); }
  void when(const Guards& guards) { add_guards(guards_, guards); }
  // Arrays are kept apart wherever guards can do it. This says that they must be, if only by assumption.
  void rely_on_separation(bool needed = true) { relies_ |= needed; }

  // Gives the next kernel the parameters that this takes.
  Extent extent(const Frame& frame, const Index& index);
  // The number of blocks that cover an extent, guarded where the axis has a low limit.
  std::string blocks(const Extent& extent, char axis, const std::string& per_block);

  // The value that the lane `@distance` away has.
  std::string shuffle(const std::string& value);

  void add_helper(const std::string& code) { add_guards(code_, {code}); }
  void add_kernel(const NewKernel& kernel);
  // One thread for each point of the frame. `block` has a size for each index.
  void add_plain_kernel(const Frame& frame, NewKernel kernel, const std::string& point);
  // The frame's guards and the launches that go before it. `finish` adds those that go after.
  void begin(const Frame& frame);

  Proposal finish(const std::string& strategy);

 private:
  std::string parameter(std::size_t index, const NewKernel& kernel) const;
  std::string pass(const Extent& extent, const std::string& role, const std::string& value);
  void add_side_kernel(const Frame& frame, const std::string& side);

  std::vector<std::string> tunables_;
  std::vector<std::string> requirements_;
  Guards guards_;
  std::vector<std::string> launches_;
  std::vector<std::string> code_;
  // The declarations and values of the next kernel's added parameters.
  std::vector<std::pair<std::string, std::string>> added_;
  std::vector<Frame> after_;
  bool relies_ = false;
};

// The values with `first` in front.
std::vector<std::int64_t> preferring(std::int64_t first, std::vector<std::int64_t> values);

}  // namespace kernhone::rewrites
