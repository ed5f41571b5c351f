#include "devices/emulator/print.hpp"

#include <array>
#include <cstdio>
#include <cstring>

#include "support/text.hpp"

namespace kernhone::emulator {
namespace {

class Arguments {
 public:
  explicit Arguments(const char* bytes) : bytes_(bytes) {}

  template <class T>
  T take() {
    T value{};
    offset_ = (offset_ + sizeof(T) - 1) / sizeof(T) * sizeof(T);
    if (bytes_ != nullptr) {
      std::memcpy(static_cast<void*>(&value), bytes_ + offset_, sizeof(T));
    }
    offset_ += sizeof(T);
    return value;
  }

 private:
  const char* bytes_;
  std::size_t offset_ = 0;
};

std::string convert(std::string specifier, Arguments& arguments) {
  for (std::size_t star = 0; (star = specifier.find('*')) != std::string::npos;) {
    specifier.replace(star, 1, std::to_string(arguments.take<int>()));
  }
  std::array<char, 512> text{};
  const auto print = [&](auto value) {
    std::snprintf(text.data(), text.size(), specifier.c_str(), value);
    return std::string(text.data());
  };
  const std::string letter(1, specifier.back());
  if (contains("aAeEfFgG", letter)) {
    return print(arguments.take<double>());
  }
  if (contains("sp", letter)) {
    return print(arguments.take<const char*>());
  }
  if (contains("cdiouxX", letter)) {
    const bool wide = specifier.find_first_of("lz") != std::string::npos;
    return wide ? print(arguments.take<long long>()) : print(arguments.take<int>());
  }
  return letter == "%" ? letter : specifier;
}

}  // namespace

std::string device_format(const char* format, const char* arguments) {
  Arguments remaining(arguments);
  std::string text;
  for (std::string_view rest = format; !rest.empty();) {
    const std::size_t last = rest[0] == '%' ? rest.find_first_not_of("-+ #0123456789.*hlz", 1) : 0;
    const std::string part(rest.substr(0, last == std::string_view::npos ? last : last + 1));
    text += part.size() > 1 ? convert(part, remaining) : part;
    rest.remove_prefix(part.size());
  }
  return text;
}

}  // namespace kernhone::emulator
