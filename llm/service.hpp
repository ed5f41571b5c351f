#pragma once

#include <memory>
#include <string>

#include "llm/protocol.hpp"

namespace kernhone {

// A model behind HTTP, at the address and with the key that the protocol's variables give.
std::unique_ptr<Model> make_service(const Protocol& protocol, const std::string& model,
                                    const ModelOptions& options);

}  // namespace kernhone
