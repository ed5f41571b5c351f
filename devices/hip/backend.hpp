#pragma once

#include "devices/backends.hpp"

namespace kernhone {

Backend hip_backend();

}  // namespace kernhone
