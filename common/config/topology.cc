#include "common/config/topology.h"

#include "common/address.h"
#include "common/files.h"
#include "common/text.h"

namespace heddle {

Result<RackTable> ReadRackTable(const fs::path& path) {
  RackTable table;
  if (path.empty()) return table;
  HEDDLE_ASSIGN(const auto rows, ReadRows(path));
  for (const auto& [origin, cells] : rows) {
    if (cells.size() != 2 || !IsHostName(cells[0]) ||
        cells[1].find_first_of("\"'") != std::string::npos) {
      return Invalid("{}: expected a host and its rack, without quotes", origin);
    }
    const std::string rack = cells[1].starts_with('/') ? cells[1] : "/" + cells[1];
    const auto [entry, added] = table.emplace(Lower(cells[0]), rack);
    if (!added && entry->second != rack) {
      return Invalid("{}: {} is already in rack {}", origin, cells[0], entry->second);
    }
  }
  return table;
}

}  // namespace heddle
