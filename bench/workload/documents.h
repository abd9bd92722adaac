// The JSON documents that `expand` publishes. Each reading's text follows from its place in a
// publisher's sequence, so that a receiver needs no copy of what was sent. Any thread.
#pragma once

#include <cstdint>
#include <string>

#include "dataplane/base/bytes.h"

namespace switchyard::bench {

inline constexpr std::size_t kReadingsPerDocument = 10;

struct ReadingLabel {
  std::size_t publisher = 0;
  std::uint64_t document = 0;  // Counts the publisher's.
  std::size_t index = 0;
};

// Every reading is as long as this, and is what JavaScript would write for its value.
inline constexpr Bytes kModelReading =
    R"({"id":"s0","sequence":1000000000,"value":100.01,"unit":"litres"})";

void write_reading(char* to, const ReadingLabel& label);
// The level that a reading adds to its document's topic, with the slash before it.
std::string level_of_reading(std::size_t index);

std::size_t document_bytes();
void write_document(char* to, std::size_t publisher, std::uint64_t document);

}  // namespace switchyard::bench
