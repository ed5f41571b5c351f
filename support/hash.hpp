#pragma once

#include <string>
#include <string_view>

namespace kernhone {

// 32 hexadecimal digits. It names stored things, so it must stay the same in every release.
std::string digest(std::string_view bytes);

}  // namespace kernhone
