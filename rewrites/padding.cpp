// Lengthens the rows of shared arrays by one element, so that a warp which walks down a column meets every
// bank.
//
// Needs: an array of several dimensions that is only ever indexed in full, and an access whose stride between
// neighbouring threads is a multiple of eight banks. It keeps the launch, and every bit.

#include <algorithm>

#include "rewrites/table.hpp"

namespace kernhone::rewrites {
namespace {

bool indexed_in_full(const Analysis& analysis, const Node& use) {
  const Node* part = &use;
  int subscripts = 0;
  for (; part->type.kind == TypeKind::array; ++subscripts) {
    part = analysis.tree.user(*part);
    if (part->kind != Kind::subscript) {
      return false;
    }
  }
  return subscripts > 1 && analysis.tree.user(*part)->text != "&";
}

bool conflicts(const Analysis& analysis, const Access& access) {
  std::string across = position_marker(false, 'x');
  for (const ThreadIndex& index : analysis.flow.indices) {
    across =
        index.axis == 'x' && index.uses_thread && access.index.mentions(index.marker) ? index.marker : across;
  }
  const std::int64_t stride = access.index.coefficient(across).value_or(0).constant().value_or(0);
  return stride != 0 && stride * static_cast<std::int64_t>(access.node->type.size) % 32 == 0;
}

}  // namespace

std::vector<Edit> padding_edits(const Analysis& analysis, const std::string& extra) {
  std::vector<Edit> edits;
  for (const int variable : declared_in(analysis.body.root)) {
    const Variable& array = analysis.variable(variable);
    const auto slow = [&](const Access& access) {
      return access.variable == variable && conflicts(analysis, access);
    };
    const auto safe = [&](const Node* use) {
      return use->variable != variable || indexed_in_full(analysis, *use);
    };
    if (array.storage == Variable::Storage::shared && array.last_extent &&
        std::ranges::any_of(analysis.flow.accesses, slow) &&
        std::ranges::all_of(find_all(analysis.body.root, Kind::name), safe)) {
      const std::string length(array.last_extent->in(analysis.body.text));
      edits.push_back({*array.last_extent,
                       (length.find_first_of("<>?&|^") == std::string::npos ? length : "(" + length + ")") +
                           " + " + extra + " /* against bank conflicts */"});
    }
  }
  return edits;
}

Offer pad_shared_arrays(const Analysis& analysis) {
  const std::string_view definition = definition_of(analysis.kernel);
  const std::string_view head = definition.substr(0, definition.size() - analysis.body.text.size());
  const std::vector<Edit> edits = padding_edits(analysis, "1");
  if (edits.empty() || !definition.ends_with(analysis.body.text)) {
    return std::nullopt;
  }
  return Proposal{Origin::rewrite, "pad shared arrays against bank conflicts",
                  std::string(head) + apply_edits(analysis.body.text, edits) + "\n"};
}

}  // namespace kernhone::rewrites
