#include "devices/emulator/findings.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace kernhone::emulator {
namespace {

constexpr int findings_of_a_kind = 8;

std::string text_of(const Dim3& position) {
  return fmt::format("({},{},{})", position.x, position.y, position.z);
}

}  // namespace

Dim3 position_in(const Dim3& extent, std::uint64_t index) {
  return {static_cast<std::uint32_t>(index % extent.x),
          static_cast<std::uint32_t>(index / extent.x % extent.y),
          static_cast<std::uint32_t>(index / extent.x / extent.y)};
}

std::string Scene::thread(std::uint32_t index) const {
  return "thread " + text_of(position_in(geometry.block, index));
}

std::string Scene::thread(std::uint32_t index, std::uint64_t block) const {
  return thread(index) + " of block " + text_of(position_in(geometry.grid, block));
}

const char* verb_of(const Point& point) {
  if (point.block_scope) {
    return "atomically (for its own block only) updates";
  }
  return point.kind == Point::Kind::load    ? "reads"
         : point.kind == Point::Kind::store ? "writes"
                                            : "atomically updates";
}

void record(std::vector<Finding>& findings, Finding finding) {
  const auto same = std::ranges::find_if(findings, [&](const Finding& other) {
    return other.kind == finding.kind && other.memory == finding.memory;
  });
  if (same != findings.end()) {
    *same = std::move(finding);
  } else if (std::ranges::count(findings, finding.kind, &Finding::kind) < findings_of_a_kind) {
    findings.push_back(std::move(finding));
  }
}

}  // namespace kernhone::emulator
