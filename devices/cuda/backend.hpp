#pragma once

#include "devices/backends.hpp"

namespace kernhone {

Backend cuda_backend();

}  // namespace kernhone
