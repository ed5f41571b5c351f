#include "patch/opencl_host.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "kernel/opencl_plan.hpp"
#include "kernel/tokens.hpp"
#include "patch/host_code.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

using Kind = Expression::Kind;

constexpr std::pair<const char*, const char*> helpers[] = {
    {"ceil_div",
     "static cl_long SPACE_ceil_div(cl_long count, cl_long size) { return (count + size - 1) / size; }"},
    {"min", "static cl_long SPACE_min(cl_long one, cl_long other) { return one < other ? one : other; }"},
    {"max", "static cl_long SPACE_max(cl_long one, cl_long other) { return one < other ? other : one; }"},
    {"address",
     R"(/* Stands in for a buffer's address: parts of one buffer lie as they do in it, and others far apart. */
static cl_long SPACE_address(const SPACE_state* state, int which) {
  cl_mem wholes[2] = {NULL, NULL};
  size_t offset = 0;
  void* on_host = NULL;
  int first = -1;
  if (state->buffers[which] == NULL) {
    return 0;
  }
  clGetMemObjectInfo(state->buffers[which], CL_MEM_OFFSET, sizeof offset, &offset, NULL);
  clGetMemObjectInfo(state->buffers[which], CL_MEM_HOST_PTR, sizeof on_host, &on_host, NULL);
  clGetMemObjectInfo(state->buffers[which], CL_MEM_ASSOCIATED_MEMOBJECT, sizeof(cl_mem), &wholes[0], NULL);
  wholes[0] = wholes[0] != NULL ? wholes[0] : state->buffers[which];
  while (wholes[1] != wholes[0] && state->buffers[++first] != wholes[0]) {
    if (state->buffers[first] != NULL) {
      clGetMemObjectInfo(state->buffers[first], CL_MEM_ASSOCIATED_MEMOBJECT, sizeof(cl_mem), &wholes[1], NULL);
    }
  }
  return on_host != NULL ? (cl_long)(size_t)on_host : ((cl_long)(first + 1) << 52) + (cl_long)offset;
})"},
    {"device_value", R"(static cl_long SPACE_device_value(cl_command_queue queue, cl_device_info which) {
  cl_device_id device = NULL;
  cl_ulong value = 0;
  clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof device, &device, NULL);
  clGetDeviceInfo(device, which, sizeof value, &value, NULL);
  return (cl_long)value;
})"},
    {"is_on", R"(static int SPACE_is_on(cl_command_queue queue, const char* device_name) {
  cl_device_id device = NULL;
  char name[256] = "";
  clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof device, &device, NULL);
  clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL);
  return strcmp(name, device_name) == 0;
})"},
};

constexpr const char* form = R"(/* Starts NEW in place of OLD where that is faster, and OLD as before where it
   does not apply. OpenCL cannot be asked for a kernel's arguments, so they are noted as they are set. */
#include <string.h>

typedef struct {
  cl_kernel original;
  cl_kernel tuned;
FIELDS} SPACE_state;

HELPERSstatic void SPACE_detach(SPACE_state* state) {
  if (state->original != NULL) {
    clReleaseKernel(state->original);
  }
  if (state->tuned != NULL) {
    clReleaseKernel(state->tuned);
  }
  memset(state, 0, OWN_SIZE);
}
RELEASE
/* The original is retained, so that no other kernel can get its handle. */
static void SPACE_attach(SPACE_state* state, cl_kernel kernel) {
  char name[sizeof "OLD"] = "";
  cl_program program = NULL;
  SPACE_detach(state);
  clRetainKernel(state->original = kernel);
  clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof program, &program, NULL);
  if (clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL) == CL_SUCCESS &&
      strcmp(name, "OLD") == 0) {
    state->tuned = clCreateKernel(program, "NEW", NULL);
  }
}

static cl_int SPACE_set_arg(SPACE_state* state, cl_kernel kernel, cl_uint index, size_t size,
    const void* value) {
  const cl_int status = PASS_ARGUMENTkernel, index, size, value);
  if (status == CL_SUCCESS && kernel != state->original) {
    SPACE_attach(state, kernel);
  }
  if (status != CL_SUCCESS || state->tuned == NULL) {
    return status;
  }
  if (FITSclSetKernelArg(state->tuned, index, size, value) != CL_SUCCESS) {
    clReleaseKernel(state->tuned);
    state->tuned = NULL;
  }NOTES
  return status;
}

static cl_int SPACE_enqueue(SPACE_state* state, cl_command_queue queue, cl_kernel kernel,
    cl_uint dimensions, const size_t* offset, const size_t* global, const size_t* local,
    cl_uint wait_count, const cl_event* waits, cl_event* event) {
  cl_long grid[3] = {1, 1, 1};
  cl_long block[3] = {1, 1, 1};
  int applies = kernel == state->original && state->tuned != NULL && global != NULL &&
                dimensions >= 1 && dimensions <= 3;
  cl_uint axis;
  for (axis = 0; applies && axis < dimensions; ++axis) {
    const size_t even = axis > 0 ? 1 : global[0] % 256 == 0 ? 256 : global[0] & (~global[0] + 1);
    const size_t size = local != NULL ? local[axis] : even;
    applies = size > 0 && global[axis] > 0 && global[axis] % size == 0 && (offset == NULL || offset[axis] == 0);
    block[axis] = (cl_long)size;
    grid[axis] = applies ? (cl_long)(global[axis] / size) : 0;
  }
  if (applies) {
ADDRESSES    if (GUARDS) {
      const cl_long groups[3] = {GROUPS};
      const cl_long items[3] = {ITEMS};
ADDED      size_t new_global[3];
      size_t new_local[3];
      for (axis = 0; axis < 3; ++axis) {
        applies = applies && groups[axis] > 0 && items[axis] > 0;
        new_global[axis] = (size_t)(groups[axis] * items[axis]);
        new_local[axis] = (size_t)items[axis];
      }
      if (applies &&SETTERS
          clEnqueueNDRangeKernel(queue, state->tuned, 3, NULL, new_global, new_local, wait_count, waits,
                                 event) == CL_SUCCESS) {
        return CL_SUCCESS;
      }
    }
  }
  return PASS_LAUNCHqueue, kernel, dimensions, offset, global, local, wait_count, waits, event);
})";

// A program cannot be built again while it has kernels.
constexpr const char* release_form = R"(
static cl_int SPACE_release(SPACE_state* state, cl_kernel kernel) {
  if (kernel == state->original) {
    SPACE_detach(state);
  }
  return PASS_RELEASEkernel);
}
)";

std::string host_type(const Type& type) {
  const char* name = type.size == 1 ? "char" : type.size == 2 ? "short" : type.size == 4 ? "int" : "long";
  return fmt::format("cl_{}{}", type.kind == TypeKind::signed_integer ? "" : "u", name);
}

// One pass, so that no name in a value is taken for a key.
std::string filled(std::string_view text, const std::map<std::string, std::string>& values) {
  std::string result;
  while (!text.empty()) {
    const auto key =
        std::ranges::find_if(values, [&](const auto& each) { return text.starts_with(each.first); });
    result += key != values.end() ? std::string_view(key->second) : text.substr(0, 1);
    text.remove_prefix(key != values.end() ? key->first.size() : 1);
  }
  return result;
}

// Every value is a cl_long, and a pointer is a number of bytes.
class Printer {
 public:
  Printer(const Winner& winner, const Variant& variant)
      : kernel_(winner.kernel),
        instance_(kernel_.instances.at(0)),
        variant_(variant),
        placement_(place(kernel_, variant, winner.trial.config)),
        known_({}) {
    Config constants = winner.trial.config;
    constants.insert(instance_.constants.begin(), instance_.constants.end());
    for (const auto& [name, value] : constants) {
      known_.declare(name, {.constant = value});
    }
    for (const char* key : {"FIELDS", "FITS", "NOTES", "ADDRESSES", "ADDED", "SETTERS", "HELPERS"}) {
      values_[key] = "";
    }
    std::ranges::for_each(names_in_opencl_plan(kernel_, variant),
                          [&](const std::string& name) { declare(name); });
    // What suits a GPU can be many times slower on a CPU, and the other way round.
    guards_.push_back(winner.exclusive
                          ? fmt::format("{}(queue, {:?})", helper("is_on"), winner.device.name)
                          : fmt::format("({}(queue, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) {} 0",
                                        helper("device_value"), winner.device.is_cpu ? "!=" : "=="));
  }

  std::string text(const std::string& next, bool releases) {
    const PlannedLaunch& launch = variant_.plan.at(0);
    for (const auto* conditions : {&variant_.requirements, &variant_.guards}) {
      std::ranges::for_each(*conditions,
                            [&](const Expression& condition) { add_guard(prepared(condition)); });
    }
    values_["GROUPS"] = list(launch.grid);
    values_["ITEMS"] = list(launch.block);
    add_arguments(launch);
    values_["FIELDS"] += buffers_ > 0 ? fmt::format("  cl_mem buffers[{}];\n", buffers_) : "";
    values_["FIELDS"] += next.empty() ? "" : fmt::format("  {}_state next;\n", next);
    values_["OWN_SIZE"] = next.empty() ? "sizeof *state" : "(size_t)((char*)&state->next - (char*)state)";
    values_["PASS_ARGUMENT"] = next.empty() ? "clSetKernelArg(" : next + "_set_arg(&state->next, ";
    values_["PASS_LAUNCH"] = next.empty() ? "clEnqueueNDRangeKernel(" : next + "_enqueue(&state->next, ";
    values_["GUARDS"] = join(guards_, " &&\n        ");
    values_["SPACE"] = placement_.space;
    values_["OLD"] = kernel_.name;
    values_["NEW"] = rename_identifiers(launch.kernel, placement_.names);
    values_["PASS_RELEASE"] = next.empty() ? "clReleaseKernel(" : next + "_release(&state->next, ";
    values_["RELEASE"] = releases ? filled(release_form, values_) : "";
    for (const auto& [name, definition] : helpers) {
      values_["HELPERS"] +=
          used_.contains(name) ? replace_all(definition, "SPACE", placement_.space) + "\n\n" : "";
    }
    return filled(form, values_);
  }

 private:
  struct Term {
    Expression code;
    // For a pointer.
    std::size_t element_size = 0;
  };

  std::string helper(const std::string& name) {
    used_.insert(name);
    return placement_.space + "_" + name;
  }

  void declare(const std::string& name) {
    const auto parameter = std::ranges::find(kernel_.parameters, name, &Parameter::name);
    if (name.starts_with("grid.") || name.starts_with("block.")) {
      names_[name] = {
          name_expression(fmt::format("{}[{}]", name.substr(0, name.size() - 2), name.back() - 'x'))};
      known_.declare(name, {.positive = true});
    } else if (name.starts_with("device.")) {
      names_[name] = {name_expression(
          fmt::format("{}(queue, {})", helper("device_value"),
                      name == "device.sms" ? "CL_DEVICE_MAX_COMPUTE_UNITS" : "CL_DEVICE_LOCAL_MEM_SIZE"))};
    } else if (parameter != kernel_.parameters.end()) {
      declare_parameter(name, parameter - kernel_.parameters.begin());
    }
  }

  void declare_parameter(const std::string& name, std::size_t index) {
    const Type& type = instance_.types.at(instance_.slots.at(index).type);
    std::string note;
    if (type.kind == TypeKind::pointer) {
      names_[name] = {name_expression(name + "_at"),
                      std::max<std::size_t>(instance_.types.at(type.element).size, 1)};
      values_["ADDRESSES"] +=
          fmt::format("    const cl_long {}_at = {}(state, {});\n", name, helper("address"), buffers_);
      note = fmt::format("buffers[{}] = value != NULL ? *(const cl_mem*)value : NULL", buffers_++);
    } else {
      names_[name] = {name_expression("state->arg_" + name)};
      values_["FIELDS"] += fmt::format("  cl_long arg_{};\n", name);
      values_["FITS"] +=
          fmt::format("(index == {} && size != sizeof({})) ||\n      ", index, host_type(type));
      note = fmt::format("arg_{} = (cl_long)*(const {}*)value", name, host_type(type));
    }
    values_["NOTES"] += fmt::format(" else if (index == {}) {{\n    state->{};\n  }}", index, note);
  }

  Term offset(const Term& pointer, const std::string& sign, const Expression& count) {
    const Expression size{.number = static_cast<std::int64_t>(pointer.element_size)};
    return {binary_expression(pointer.code, sign, translate(binary_expression(count, "*", size)).code),
            pointer.element_size};
  }

  Term call(const Expression& expression) {
    const std::vector<Expression>& operands = expression.operands;
    const Term first = translate(operands[0]);
    if (expression.text == "disjoint") {
      const Term second = translate(operands[2]);
      return {binary_expression(binary_expression(offset(first, "+", operands[1]).code, "<=", second.code),
                                "||",
                                binary_expression(offset(second, "+", operands[3]).code, "<=", first.code))};
    }
    const Expression second = translate(operands[1]).code;
    return {expression.text == "aligned"
                ? binary_expression(binary_expression(first.code, "%", second), "==", {})
                : Expression{Kind::call, helper(expression.text), 0, {first.code, second}}};
  }

  Term translate(const Expression& expression) {
    if (const std::optional<std::int64_t> value = known_.constant(expression)) {
      return {*value < 0 ? name_expression(fmt::format("({})", *value)) : Expression{.number = *value}};
    }
    if (expression.kind == Kind::name || expression.kind == Kind::call) {
      return expression.kind == Kind::name ? names_.at(expression.text) : call(expression);
    }
    Term result{{expression.kind, expression.text}};
    for (std::size_t i = 0; i < expression.operands.size(); ++i) {
      const Term operand = translate(expression.operands[i]);
      if (operand.element_size > 0 && expression.kind == Kind::binary &&
          (expression.text == "+" || expression.text == "-")) {
        return offset(operand, expression.text, expression.operands[1 - i]);
      }
      result.code.operands.push_back(operand.code);
      result.element_size = expression.kind == Kind::conditional ? operand.element_size : 0;
    }
    if (expression.text == "<<") {
      result.code.operands[0] = name_expression("(cl_long)(" + print(result.code.operands[0]) + ")");
    }
    return result;
  }

  void add_guard(const Expression& condition) {
    const Expression code = translate(condition).code;
    const std::string text =
        code.text == "||" || code.kind == Kind::conditional ? "(" + print(code) + ")" : print(code);
    if (known_.constant(condition).value_or(0) == 0 && std::ranges::count(guards_, text) == 0) {
      guards_.push_back(text);
    }
  }

  // Makes the expression safe to evaluate once the guards so far have held.
  Expression prepared(const Expression& expression) {
    std::ranges::for_each(known_.preconditions(expression), [&](const Expression& need) { add_guard(need); });
    return expression;
  }

  std::string list(const std::array<Expression, 3>& axes) {
    std::vector<std::string> parts(axes.size());
    std::ranges::transform(axes, parts.begin(),
                           [&](const Expression& axis) { return print(translate(prepared(axis)).code); });
    return join(parts, ", ");
  }

  void add_arguments(const PlannedLaunch& launch) {
    std::size_t index = kernel_.parameters.size();
    for (const Type& type : added_parameters(kernel_, variant_)) {
      values_["ADDED"] += fmt::format("      const {0} argument{1} = ({0})({2});\n", host_type(type), index,
                                      print(translate(prepared(launch.arguments.at(index))).code));
      values_["SETTERS"] += fmt::format(
          "\n          clSetKernelArg(state->tuned, {0}, sizeof argument{0}, &argument{0}) == CL_SUCCESS &&",
          index++);
    }
  }

  const Kernel& kernel_;
  const Instance& instance_;
  const Variant& variant_;
  const Placement placement_;
  // Only for its constants and preconditions.
  HostCode known_;
  std::map<std::string, Term> names_;
  std::map<std::string, std::string> values_;
  std::vector<std::string> guards_;
  std::set<std::string> used_;
  int buffers_ = 0;
};

}  // namespace

std::string opencl_host_code(const Winner& winner, const Variant& variant, const std::string& next,
                             bool releases) {
  return Printer(winner, variant).text(next, releases);
}

}  // namespace kernhone
