#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "common/result.h"

namespace heddle {

struct XmlElement {
  std::string name;
  std::string origin;  // file:line
  std::string text;    // What stands directly inside it, untrimmed.
  std::map<std::string, std::string> attributes;
  std::vector<XmlElement> children;
};

// Reads a file's root element, with each XInclude replaced by the root of the file that it names.
// Nothing is fetched over the network. A failure names the file and the line.
Result<XmlElement> ReadXml(const std::filesystem::path& path);

std::string EscapeXml(std::string_view text);

}  // namespace heddle
