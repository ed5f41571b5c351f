#pragma once

#include <cstddef>

#include "capture/profile.hpp"
#include "patch/message.hpp"

namespace kernhone {

// The part of a profile that is one kernel's, patched or not.
struct KernelTime {
  // A plan of several launches counts from its first start to its last end,
  double seconds = 0;
  // so this much of that lies between its kernels.
  double gaps = 0;
  // How often the code of a variant ran, if the application was patched.
  std::size_t new_launches = 0;
};

KernelTime time_of(const Profile& profile, const Winner& winner);

}  // namespace kernhone
