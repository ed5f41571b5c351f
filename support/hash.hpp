#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace kernhone {

// 32 hexadecimal digits. It names stored things, so it must stay the same in every release.
std::string digest(std::string_view bytes);
// The same for bytes that come in parts, up to an empty one.
std::string digest_of_parts(const std::function<std::string_view()>& next);

}  // namespace kernhone
