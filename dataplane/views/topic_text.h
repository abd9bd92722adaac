// A topic that is put together piece by piece, and the levels of the source that it draws on. One
// thread.
#pragma once

#include <algorithm>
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

// Finds no more levels than are asked for.
class SourceLevels {
 public:
  void load(Bytes topic) {
    topic_ = topic;
    starts_.resize(1);
  }

  bool has(std::size_t count, std::size_t& effort) {
    while (starts_.size() < count) {
      const std::size_t end = end_of(starts_.size() - 1);
      effort += end - starts_.back();
      if (end == topic_.size()) return false;
      starts_.push_back(end + 1);
    }
    return true;
  }

  // Of levels that `has` has found.
  Bytes span(std::size_t first, std::optional<std::size_t> count) const {
    const std::size_t end = count ? end_of(first + *count - 1) : topic_.size();
    return {topic_.data() + starts_[first], end - starts_[first]};
  }

 private:
  std::size_t end_of(std::size_t level) const {
    return std::min(topic_.find('/', starts_[level]), topic_.size());
  }

  Bytes topic_;
  std::vector<std::size_t> starts_{0};
};

}  // namespace switchyard::views
