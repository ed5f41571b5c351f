#pragma once

#include "llm/model.hpp"
#include "record/state.hpp"
#include "support/json_fwd.hpp"

namespace kernhone {

KERNHONE_JSON_DECLARE(Reply);
KERNHONE_JSON_DECLARE(Request);
KERNHONE_JSON_DECLARE(RunState);

}  // namespace kernhone
