// A topic that is put together piece by piece, and the levels of the source that it draws on. One
// thread.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "dataplane/base/bytes.h"
#include "dataplane/views/limits.h"

namespace switchyard::views {

class TopicText {
 public:
  // A text that has grown too long takes no more, and is not valid until it is cut back.
  std::size_t size() const { return size_; }
  void cut(std::size_t size) { size_ = size; }

  void append(Bytes text) {
    if (size_ + text.size() > kLongestTopic) {
      size_ = kLongestTopic + 1;
    } else {
      put(bytes_.get() + size_, text);
      size_ += text.size();
    }
  }
  // With the separator, if there is one, in place of each '/'.
  void append(Bytes text, const std::optional<std::string>& separator);
  void append_number(std::size_t number);

  // Whether MQTT allows it as a topic name. Only then may `text` be called.
  bool is_valid(std::size_t most_levels);
  Bytes text() const { return {bytes_.get(), size_}; }

 private:
  static constexpr std::size_t kBlock = 16;

  std::unique_ptr<char[]> bytes_ = std::make_unique_for_overwrite<char[]>(kLongestTopic + kBlock);
  std::size_t size_ = 0;
};

class SourceLevels {
 public:
  void load(Bytes topic);

  std::size_t count() const { return count_; }
  // They must all exist.
  Bytes span(std::size_t first, std::optional<std::size_t> levels) const {
    const std::size_t end = starts_[levels ? first + *levels : count_] - 1;
    return {topic_.data() + starts_[first], end - starts_[first]};
  }

 private:
  Bytes topic_;
  std::size_t count_ = 0;
  std::vector<std::uint32_t> starts_;  // With one more, as if a level followed the last.
};

}  // namespace switchyard::views
