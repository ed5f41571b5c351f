#pragma once

#include "jit/runtime.hpp"
#include "jit/source.hpp"

namespace kernhone::jit {

// Where Steps are carried out: on an application's stream, or on the worker's device.
class Outlet {
 public:
  virtual ~Outlet() = default;
  // It lasts until the launches have ended.
  virtual Address scratch(std::size_t size) = 0;
  virtual void launch(const Start& start) = 0;
};

// A plan in one Setting, for launches with the same Source::sizes. All that depends only on those is worked
// out beforehand, so that a launch is quick. Its calls throw ExpressionError.
class Steps {
 public:
  Steps(const Source& source, const Setting& setting, const DeviceInfo& device, const Bytes& arguments);

  // The first `require` or `when` that is false whatever the pointers, or "".
  const std::string& obstacle() const { return obstacle_; }
  bool tests_pointers() const { return !guards_.empty(); }
  bool holds_for(const Bytes& arguments) const;

  // Before carry_out. See plan_facts_name.
  void take_facts(const std::vector<std::uint32_t>& facts);
  void carry_out(const Bytes& arguments, Runtime& runtime, Outlet& outlet) const;

 private:
  struct Passed {
    // Of the parameter or field that it names, if it does.
    Lane from;
    // Among the launch's bytes.
    Lane to;
    int tensor_map = -1;
    bool is_unchanged = false;
  };
  struct Step {
    PlannedLaunch launch;
    std::vector<Passed> passed;
    std::vector<std::size_t> sizes;
    std::size_t bytes = 0;
  };
  struct Map {
    TensorMap layout;
    Lane pointer;
  };

  Expression folded(Expression expression) const;
  std::int64_t fixed(const Expression& expression) const;
  Map map_of(const TensorMapLine& line) const;
  Passed passing(const Expression& argument, const Lane& to) const;

  const Source* source_;
  std::map<std::string, std::int64_t> integers_;
  std::string obstacle_;
  std::vector<Expression> guards_;
  std::vector<Scratch> scratch_;
  std::vector<std::size_t> element_sizes_;
  std::vector<Map> maps_;
  std::vector<Step> steps_;
};

}  // namespace kernhone::jit
