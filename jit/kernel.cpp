#include <fmt/core.h>

#include "jit/dispatcher.hpp"
#include "replay/argument.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace kernhone::jit {

using detail::Argument;

namespace {

// No type of kernhone's own leaves the library.
template <class Work>
auto guarded(const Work& work) {
  try {
    return work();
  } catch (const std::exception& error) {
    throw Error(error.what());
  }
}

// Returns whether it suits the parameter, and loses nothing but rounding.
bool put(Bytes& bytes, const Lane& to, const Argument& argument) {
  using Kind = Argument::Kind;
  if (argument.kind == Kind::bytes) {
    const bool suits = argument.size == to.size && to.kind != TypeKind::pointer && !is_integer(to.kind);
    std::memcpy(&bytes[to.offset], argument.address, suits ? to.size : 0);
    return suits;
  }
  if (is_floating(to.kind) && (argument.kind == Kind::real || argument.kind == Kind::integer)) {
    store_real(bytes, to, 0,
               argument.kind == Kind::real ? argument.real : static_cast<double>(argument.integer));
    return true;
  }
  // A CUdeviceptr, and the size of OpenCL's local memory, are integers too.
  if (argument.kind == Kind::integer &&
      (is_integer(to.kind) || (to.size == sizeof(Address) && to.kind != TypeKind::record))) {
    store_integer(bytes, to, 0, argument.integer);
    return load_integer(bytes, to) == argument.integer;
  }
  if (argument.kind == Kind::pointer && to.kind == TypeKind::pointer) {
    store(&bytes[to.offset], reinterpret_cast<Address>(argument.address));
    return true;
  }
  return false;
}

Bytes bytes_of(const Source& source, std::span<const Argument> arguments) {
  Bytes bytes(source.argument_bytes);
  const std::vector<Parameter>& parameters = source.kernel.parameters;
  if (source.has_original()) {
    if (arguments.empty() || arguments[0].kind != Argument::Kind::original_launch) {
      throw InputError(fmt::format("{}: its first argument must be an OriginalLaunch", source.kernel.name));
    }
    std::memcpy(&bytes[source.parameter_bytes], arguments[0].address, sizeof(OriginalLaunch));
    arguments = arguments.subspan(1);
  }
  if (arguments.size() != parameters.size()) {
    throw InputError(fmt::format("{}: it takes {}, and was given {}", source.kernel.name,
                                 count_text(parameters.size(), "argument"), arguments.size()));
  }
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (!put(bytes, lane_at(source.instance.types, source.instance.slots[i]), arguments[i])) {
      throw InputError(fmt::format("{}: argument {} does not fit `{}`", source.kernel.name, i + 1,
                                   parameters[i].declaration));
    }
  }
  return bytes;
}

}  // namespace

Call::Call(Dispatcher& dispatcher, std::initializer_list<Argument> arguments)
    : dispatcher_(&dispatcher),
      arguments_(guarded([&] { return bytes_of(dispatcher.source(), arguments); })) {}

Match Call::launch(Stream stream) const {
  return guarded([&] { return dispatcher_->launch(stream, arguments_); });
}

Choice Call::prepare(Stream stream) const {
  return guarded([&] { return dispatcher_->prepare(stream, arguments_); });
}

Kernel::Kernel(const std::string& file, Options options)
    : dispatcher_(guarded([&] { return std::make_unique<Dispatcher>(file, std::move(options)); })) {}

Kernel::Kernel(Kernel&& other) noexcept = default;
Kernel& Kernel::operator=(Kernel&& other) noexcept = default;
Kernel::~Kernel() = default;

void Kernel::wait() const { dispatcher_->wait(); }

void Kernel::export_cache(const std::string& folder) const {
  guarded([&] { return dispatcher_->cache().export_to(folder); });
}

}  // namespace kernhone::jit
