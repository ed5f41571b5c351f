#include "kernel/body.hpp"

namespace kernhone {

void to_json(Json& /*json*/, const Body& /*value*/) {}
void from_json(const Json& /*json*/, Body& /*value*/) {}

}  // namespace kernhone
