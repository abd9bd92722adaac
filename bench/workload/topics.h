// Names a workload's topics and filters. Its topics all have one length, and differ in only eight
// bytes, their key, so that a topic can be patched in place and checked with a few word compares.
#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <vector>

#include "bench/workload/workload.h"
#include "dataplane/base/bytes.h"

namespace switchyard::bench {

static_assert(std::endian::native == std::endian::little);

// The region's letter, then the seven bytes that end with the device's number.
enum class TopicKey : std::uint64_t {};

// How a protocol writes topics and filters.
struct TopicSyntax {
  char separator = '/';
  char one_level = '+';
  char all_levels = '#';
};

class Topics {
 public:
  // A key has room for seven digits.
  static constexpr std::size_t kMaxDevices = 9'000'000;

  explicit Topics(const Workload& workload, TopicSyntax syntax = {});

  // Such as fleet/r7/dev1234/engine/temp.
  std::string topic_of(std::size_t device) const;
  // Such as dev1234.
  std::string name_of(std::size_t device) const;
  // What is published for it. With a view that is under depot/, and for a lookup under site/.
  std::string source_of(std::size_t device) const;
  TopicKey key_of(std::size_t device) const;
  std::vector<std::string> filters_of(std::size_t audience) const;
  // The one whose retained message a lookup must get.
  std::size_t wanted_device() const;

  // Turns any of the workload's topics into the one with this key.
  void patch(char* topic, TopicKey key) const {
    const Bytes bytes = bytes_of(key);
    topic[kRegionAt] = bytes[0];
    std::memcpy(topic + number_end_ - 7, bytes.data() + 1, 7);
  }

  bool matches(Bytes topic, TopicKey key) const {
    if (topic.size() != model_.size()) return false;
    const auto difference = [&](std::size_t at) {
      return load<std::uint64_t>(topic.data() + at) ^ load<std::uint64_t>(model_.data() + at);
    };
    const std::uint64_t fixed = difference(0) << 8 | difference(kRegionAt + 1) << 32 |
                                difference(number_end_) | difference(topic.size() - 8);
    return fixed == 0 && key_in(topic.data()) == key;
  }

 private:
  static constexpr std::size_t kRegionAt = 7;

  TopicKey key_in(const char* topic) const {
    return TopicKey{(load<std::uint64_t>(topic + number_end_ - 8) & ~std::uint64_t{0xFF}) |
                    static_cast<std::uint8_t>(topic[kRegionAt])};
  }
  std::string filter_of_device(std::size_t device) const;
  std::string in_syntax(std::string text) const;

  Workload workload_;
  TopicSyntax syntax_;
  std::size_t first_number_ = 1000;  // A power of ten, so that all numbers have as many digits.
  std::string model_;
  std::size_t number_end_ = 0;
};

}  // namespace switchyard::bench
