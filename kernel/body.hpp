#pragma once

#include "support/json_fwd.hpp"

namespace kernhone {

// The statements and expressions of a kernel's definition, free of Clang.
struct Body {};

KERNHONE_JSON_DECLARE(Body);

}  // namespace kernhone
