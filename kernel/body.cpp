#include "kernel/body.hpp"

#include "kernel/json.hpp"
#include "support/json.hpp"

namespace kernhone {

KERNHONE_JSON_DEFINE(ValueType, kind, size, spelling)
KERNHONE_JSON_DEFINE(Variable, name, storage, type, base_type, restricted, last_extent)
KERNHONE_JSON_DECLARE(Node);
KERNHONE_JSON_DEFINE(Node, kind, text, value, variable, effect, type, range, children)
KERNHONE_JSON_DEFINE(Body, text, variables, root)

}  // namespace kernhone
