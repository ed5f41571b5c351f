// Speeds up a loop whose iterations must run in order. What one iteration stores for the next stays in a
// register, and the other loads are issued many iterations ahead.
//
// Needs: one innermost loop that steps by one and stores to one place of each array in an iteration, and
// arrays that are kept apart. It keeps every bit.

#include <algorithm>

#include "rewrites/dependence.hpp"
#include "rewrites/table.hpp"
#include "rewrites/writer.hpp"

namespace kernhone::rewrites {
namespace {

constexpr const char* loop_form = R"(
$carried
for ($type $chunk = $first; $chunk_test; $chunk $sign= @AHEAD) {
  $arrays
  #pragma unroll
  for (int @item = 0; @item < @AHEAD; ++@item) {
    const $type $counter = $chunk $sign @item;
    if ($test) {
      $loads
    }
  }
  #pragma unroll
  for (int @item = 0; @item < @AHEAD; ++@item) {
    const $type $counter = $chunk $sign @item;
    if ($test) {
      $body
    }
  }
})";

class RecurrenceWriter {
 public:
  RecurrenceWriter(Writer& out, const Loop& loop)
      : out_(out),
        analysis_(out.analysis()),
        loop_(loop),
        body_(loop.node->children[3]),
        accesses_(analysis_.accesses_in(body_)) {}

  // The loop's new text, or "" if nothing can be carried or loaded ahead.
  std::string write() {
    const Node& test = unwrapped(loop_.node->children[1]);
    const Node* counter = &bare(test.children[&test.children[1] == loop_.limit ? 0 : 1]);
    const std::string chunk = out_.name(out_.name_of(loop_.counter) + "_chunk");
    values_ = {{"type", out_.type_of(loop_.counter)},
               {"counter", out_.name_of(loop_.counter)},
               {"chunk", chunk},
               {"first", out_.text(*loop_.start)},
               {"sign", loop_.step == 1 ? "+" : "-"},
               {"test", out_.text(test)},
               {"chunk_test", out_.text(test, {{counter, chunk}})}};
    for (const Access* access : accesses_) {
      const auto age = access->reads && !access->writes && !replacements_.contains(access->node)
                           ? age_of(*access)
                           : std::nullopt;
      if (age == 1) {
        carry(*access);
      } else if (age && *age <= 0) {
        load_ahead(*access);
      }
    }
    if (wanted_.empty()) {
      return "";
    }
    values_["loads"] = lines({out_.statements(slice(loop_.body, wanted_)), values_["loads"]});
    values_["body"] = lines({out_.statements(loop_.body, replacements_), values_["handed_on"]});
    add("carried", "");
    return out_.fill(loop_form, values_);
  }

  std::size_t registers() const { return registers_; }

 private:
  void add(const std::string& key, const std::string& code) { values_[key] = lines({values_[key], code}); }

  Accesses stores_to(const std::string& array) const {
    Accesses stores;
    std::ranges::copy_if(accesses_, std::back_inserter(stores),
                         [&](const Access* each) { return each->writes && each->array == array; });
    return stores;
  }

  // How many iterations ago the loop stored what this reads: 0 or less if it has not yet.
  std::optional<std::int64_t> age_of(const Access& read) {
    const auto stride = read.index.coefficient(loop_.marker);
    Variables wanted = used_in(*read.node);
    const Nodes inputs = slice(loop_.body, wanted);
    if (!stride || *stride == 0 || !stride->uniform() || !is_arithmetic(*read.node) || !read.node->range ||
        !analysis_.tree.always_runs(*read.node, body_) || intersect(wanted, assigned_in(body_)) ||
        !accesses_of(analysis_, inputs).empty() || analysis_.accesses_in(*read.node).size() > 1) {
      return std::nullopt;
    }
    const Accesses stores = stores_to(read.array);
    if (stores.empty()) {
      return 0;
    }
    for (std::int64_t age = -8;
         age <= 1 && stores.size() == 1 && stores[0]->field == read.field && !stores[0]->atomic; ++age) {
      if (stores[0]->index == read.index + *stride * loop_.step * age && (age != 0 || &read < stores[0])) {
        out_.when(stride->constant() ? Guards{} : Guards{stride->text() + " != 0"});
        return age;
      }
    }
    return std::nullopt;
  }

  void replace_all_like(const Access& read, const std::string& value) {
    const Accesses stores = stores_to(read.array);
    for (const Access* other : accesses_) {
      const bool overwritten = !stores.empty() && stores[0]->same_place(read) && other > stores[0];
      if (other->same_place(read) && !other->writes && !overwritten) {
        replacements_[other->node] = value;
      }
    }
  }

  void load_ahead(const Access& read) {
    const std::string name = out_.new_name(*read.node, "ahead");
    add("arrays", out_.type_of(*read.node) + " " + name + out_.fill("[@AHEAD];"));
    add("loads", name + out_.fill("[@item] =") + " " + out_.text(*read.node) + ";");
    wanted_.merge(used_in(*read.node));
    replace_all_like(read, name + out_.fill("[@item]"));
    registers_ += (read.node->type.size + 3) / 4;
  }

  void carry(const Access& read) {
    const Access& store = *stores_to(read.array)[0];
    if (!analysis_.tree.always_runs(*store.node, body_) ||
        intersect(used_in(*read.node), declared_in(body_)) || !loop_.entry().uniform()) {
      return;
    }
    out_.when({fact_text(loop_.entry())});
    const std::string name = out_.new_name(*read.node, "previous");
    Replacements at_start;
    for (const Node* use : find_all(*read.node, [&](const Node& each) {
           return each.kind == Kind::name && each.variable == loop_.counter;
         })) {
      at_start[use] = bare(*loop_.start).children.empty() ? values_["first"] : "(" + values_["first"] + ")";
    }
    add("carried", out_.type_of(*read.node) + " " + name + " = " + out_.text(*read.node, at_start) + ";");
    // The compiler takes this from the store just before it.
    add("handed_on", name + " = " + out_.text(*store.node) + ";");
    replace_all_like(read, name);
  }

  Writer& out_;
  const Analysis& analysis_;
  const Loop& loop_;
  const Node& body_;
  Accesses accesses_;
  Values values_;
  Replacements replacements_;
  Variables wanted_;
  std::size_t registers_ = 0;
};

}  // namespace

Offer carry_recurrence(const Analysis& analysis, const Frame& frame) {
  const auto at = std::ranges::find(frame.work, Kind::loop, &Node::kind);
  if (at == frame.work.end() || frame.indices.empty() ||
      analysis.separation.level == Separation::Level::none) {
    return std::nullopt;
  }
  const Loop& loop = *analysis.flow.loop_at(**at);
  const bool falls = loop.step == -1 && analysis.variable(loop.counter).type.kind == TypeKind::signed_integer;
  const auto moves = [&](int variable) { return assigned_in(loop.node->children[3]).contains(variable); };
  const auto addressed_simply = [&](const Access* each) {
    return !each->writes || std::ranges::none_of(used_in(*each->node), moves);
  };
  if (loop.start == nullptr || (loop.step != 1 && !falls) || !analysis.innermost(loop) ||
      loop.node->value != 0 || jumps_out(loop.node->children[3]) ||
      analysis.tree.live_after(loop.counter, *loop.node) || analysis.trips(loop).value_or(16) < 16 ||
      independence_of(analysis, loop) ||
      !std::ranges::all_of(analysis.accesses_in(*loop.node), addressed_simply)) {
    return std::nullopt;
  }
  Writer out(analysis);
  out.begin(frame);
  out.rely_on_separation();
  RecurrenceWriter recurrence(out, loop);
  const std::string code = recurrence.write();
  if (code.empty()) {
    return std::nullopt;
  }
  using List = std::vector<std::int64_t>;
  const bool few = points_of(analysis, frame) < analysis.device.sms * 64.0;
  const bool strided = std::ranges::any_of(analysis.accesses_in(*loop.node), [&](const Access* each) {
    return each->writes && is_contiguous(*each, loop.marker);
  });
  // A warp's access to 32 rows takes 32 turns, so a few rows go faster in part-filled warps on more
  // processors.
  NewKernel kernel{.suffix = "ahead",
                   .block = {out.tune("BLOCK_X", !few      ? List{128, 64, 256}
                                                 : strided ? List{8, 16, 4, 32}
                                                           : List{32, 64})}};
  out.tune("AHEAD", few && recurrence.registers() <= 4 ? List{32, 16, 8} : List{8, 4, 16});
  kernel.comment = "The operations of " + analysis.kernel.name +
                   " in the same order. The loads of @AHEAD iterations are issued together, and what one "
                   "iteration hands to the next stays in a register.";
  Frame rest = frame;
  const auto is_counter = [&](const Node* each) {
    return each != nullptr && each->kind == Kind::variable && each->variable == loop.counter;
  };
  if (std::ranges::none_of(frame.work, [&](const Node* each) {
        return each != loop.node && used_in(*each).contains(loop.counter);
      })) {
    std::erase_if(rest.work, is_counter);
    std::erase_if(rest.setup, [&](const Step& step) {
      return is_counter(step.statement) && step.statement->children.empty();
    });
  }
  out.add_plain_kernel(rest, kernel, out.point(rest, {{loop.node, code}}));
  return out.finish("carry the recurrence in registers and load ahead");
}

}  // namespace kernhone::rewrites
