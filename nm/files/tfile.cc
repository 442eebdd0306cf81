#include "nm/files/tfile.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "common/bytes.h"

namespace heddle::nm {
namespace {

constexpr std::string_view kTFileMagic =
    "\xd1\x11\xd3\x68\x91\xb5\xd7\xb6\x39\xdf\x41\x40\x92\xba\xe1\x50";
constexpr std::string_view kTFileVersion{"\0\1\0\0", 4};
constexpr std::string_view kBlockIndex = "data:BCFile.index";
constexpr int64_t kLongestItem = int64_t{1} << 20;

// A first byte from -32 up is the number itself. One of -121 announces eight bytes.
std::string TFileNumber(int64_t number) {
  if (number >= -32 && number < 128) return {static_cast<char>(number)};
  return static_cast<char>(-121) + BigEndian(number, 8);
}

std::string TFileText(std::string_view text) { return TFileNumber(std::ssize(text)).append(text); }

// Where it starts, and its size both compressed and not.
std::string TFileRegion(int64_t offset, int64_t size) {
  return TFileNumber(offset) + TFileNumber(size) + TFileNumber(size);
}

}  // namespace

TFileWriter::TFileWriter(int file) : file_(file) { Put(kTFileMagic); }

void TFileWriter::Put(std::string_view bytes) {
  if (outcome_) outcome_ = WriteAll(file_, bytes, "the gathered logs");
  size_ += bytes.size();
}

// A value is chunks with negative lengths, and then a last one, which is always empty here.
void TFileWriter::BeginRecord(std::string key) {
  if (records_++ > 0) {
    Put(TFileNumber(0));
  } else {
    first_key_ = key;
  }
  Put(TFileText(key));
  last_key_ = std::move(key);
}

void TFileWriter::Append(std::string_view value) {
  if (!value.empty()) Put(TFileNumber(-std::ssize(value)).append(value));
}

std::string TFileWriter::PutIndex(std::string_view name, std::string_view content) {
  std::string entry = TFileText(name) + TFileText("none") + TFileRegion(size_, std::ssize(content));
  Put(content);
  return entry;
}

// All the records are one block.
Result<> TFileWriter::Finish() {
  Put(TFileNumber(0));
  const std::string block = TFileRegion(kTFileMagic.size(), size_ - kTFileMagic.size());
  std::string indexes = TFileNumber(3);
  indexes += PutIndex("data:TFile.meta",
                      std::string(kTFileVersion) + TFileNumber(records_) + TFileText(""));
  indexes +=
      PutIndex("data:TFile.index", TFileText(TFileText(first_key_)) +
                                       TFileText(TFileText(last_key_) + TFileNumber(records_)));
  indexes += PutIndex(kBlockIndex, TFileText("none") + TFileNumber(1) + block);
  Put(indexes.append(BigEndian(size_, 8)).append(kTFileVersion).append(kTFileMagic));
  return outcome_;
}

TFileReader::TFileReader(const fs::path& path) : in_(path, std::ios::binary) {
  in_.seekg(-std::ssize(kTFileMagic) - std::ssize(kTFileVersion) - 8, std::ios::end);
  const auto indexes = static_cast<int64_t>(FromBigEndian(Bytes(8)));
  Bytes(std::ssize(kTFileVersion));
  if (Bytes(std::ssize(kTFileMagic)) != kTFileMagic) throw std::runtime_error("it is not a TFile");
  in_.seekg(indexes);
  std::optional<Region> block_index;
  for (int64_t left = Number(); left > 0; --left) {
    const std::string name = Text();
    if (Text() != "none") throw std::runtime_error("it is compressed; `yarn logs` reads it");
    const Region region = ReadRegion();
    if (name == kBlockIndex) block_index = region;
  }
  if (!block_index) throw std::runtime_error("it has no index");
  in_.seekg(block_index->offset);
  Text();
  for (int64_t left = Number(); left > 0; --left) blocks_.push_back(ReadRegion());
  if (!blocks_.empty()) in_.seekg(blocks_.front().offset);
}

std::string TFileReader::Bytes(int64_t count) {
  if (count < 0 || count > kLongestItem) throw std::runtime_error("a length in it is damaged");
  std::string bytes(count, '\0');
  if (!in_.read(bytes.data(), count))
    throw std::runtime_error("it is cut short, or cannot be read");
  return bytes;
}

int64_t TFileReader::Number() {
  const int64_t first = static_cast<int8_t>(Bytes(1)[0]);  // NOLINT(bugprone-signed-char-misuse)
  const auto then = [&](int64_t top, int64_t bytes) {
    return static_cast<int64_t>(static_cast<uint64_t>(top) << (8 * bytes) |
                                FromBigEndian(Bytes(bytes)));
  };
  if (first >= -32) return first;
  if (first >= -72) return then(first + 52, 1);
  if (first >= -104) return then(first + 88, 2);
  if (first >= -120) return then(first + 112, 3);
  return then(static_cast<int8_t>(Bytes(1)[0]), first + 128);
}

TFileReader::Region TFileReader::ReadRegion() {
  const Region region{Number(), Number()};
  Number();
  if (region.offset < 0 || region.size < 0) throw std::runtime_error("its index is damaged");
  return region;
}

std::optional<std::string> TFileReader::NextKey() {
  while (!Take(kLongestItem).empty()) {
  }
  while (!blocks_.empty() &&
         static_cast<int64_t>(in_.tellg()) - blocks_.front().offset >= blocks_.front().size) {
    blocks_.pop_front();
    if (!blocks_.empty()) in_.seekg(blocks_.front().offset);
  }
  if (blocks_.empty()) return std::nullopt;
  last_chunk_ = false;
  return Text();
}

std::string TFileReader::Take(size_t count) {
  std::string taken;
  while (taken.size() < count && (chunk_left_ > 0 || !last_chunk_)) {
    if (chunk_left_ == 0) {
      const int64_t length = std::max<int64_t>(Number(), INT32_MIN);
      last_chunk_ = length >= 0;
      chunk_left_ = std::abs(length);
    }
    const int64_t part =
        std::min({chunk_left_, kLongestItem, static_cast<int64_t>(count - taken.size())});
    taken += Bytes(part);
    chunk_left_ -= part;
  }
  return taken;
}

}  // namespace heddle::nm
