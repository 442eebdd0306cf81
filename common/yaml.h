#pragma once

#include <yaml-cpp/yaml.h>

#include <string>
#include <vector>

namespace heddle {

// As YAML::LoadAll, which would read empty documents for ever from a stray comma. It throws what
// that throws.
std::vector<YAML::Node> LoadDocuments(const std::string& text);

}  // namespace heddle
