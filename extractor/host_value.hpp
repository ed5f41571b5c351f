#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "extractor/host_code.hpp"

namespace kernhone {

// A variable and the steps into it: "grid;.x;", "table;[2]". The index `*` is one that is not known.
struct HostAddress {
  std::string path;
  bool operator==(const HostAddress&) const = default;
};

// The start of an allocation on the device.
struct DevicePointer {
  int allocation = 0;
  std::optional<std::uint64_t> bytes;
  bool operator==(const DevicePointer&) const = default;
};

using HostScalar = std::variant<std::int64_t, double, HostAddress, DevicePointer>;

// The known scalars of a value by their steps, so a value that is one scalar has the key "". Memory is such a
// value too.
using HostValue = std::map<std::string, HostScalar>;

template <class Scalar>
const Scalar* scalar_in(const HostValue& value, const std::string& path = "") {
  const auto found = value.find(path);
  return found != value.end() ? std::get_if<Scalar>(&found->second) : nullptr;
}

HostValue part_of(const HostValue& whole, const std::string& path);
void replace_part(HostValue& whole, const std::string& path, const HostValue& part);

// What holds on both of two paths. An allocation made on only one counts, as a launch needs it.
HostValue common_to(const HostValue& first, const HostValue& second);

// See HostNode::Kind::operation.
HostValue compute(std::string_view operation, const std::vector<HostValue>& operands, HostNode::Type type);

}  // namespace kernhone
