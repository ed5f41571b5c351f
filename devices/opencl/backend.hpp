#pragma once

#include "devices/backends.hpp"

namespace kernhone {

Backend opencl_backend();

}  // namespace kernhone
