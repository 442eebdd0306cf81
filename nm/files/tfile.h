// Hadoop's TFile, without compression: keys and values in blocks, then the indexes. Nodes keep
// gathered logs in it.

#pragma once

#include <cstdint>
#include <deque>
#include <fstream>
#include <optional>
#include <string>
#include <string_view>

#include "common/files.h"

namespace heddle::nm {

class TFileWriter {
 public:
  explicit TFileWriter(int file);

  void BeginRecord(std::string key);
  void Append(std::string_view value);
  // Gives the first failure of all the calls.
  Result<> Finish();

 private:
  void Put(std::string_view bytes);
  std::string PutIndex(std::string_view name, std::string_view content);

  int file_;
  uint64_t size_ = 0;
  int64_t records_ = 0;
  std::string first_key_;
  std::string last_key_;
  Result<> outcome_;
};

// Throws std::runtime_error at damage.
class TFileReader {
 public:
  explicit TFileReader(const fs::path& path);

  // Moves to the next record, if there is one.
  std::optional<std::string> NextKey();
  // Up to `count` more bytes of its value. Fewer come only at its end.
  std::string Take(size_t count);

 private:
  struct Region {
    int64_t offset;
    int64_t size;
  };

  std::string Bytes(int64_t count);
  int64_t Number();
  std::string Text() { return Bytes(Number()); }
  Region ReadRegion();

  std::ifstream in_;
  std::deque<Region> blocks_;
  int64_t chunk_left_ = 0;
  bool last_chunk_ = true;
};

}  // namespace heddle::nm
