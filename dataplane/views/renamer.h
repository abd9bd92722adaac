// The fast path for a view that reads only the topic. It bypasses the mapper, and writes the
// reference topic straight into the caller's packet. One thread each.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "dataplane/views/topic_text.h"
#include "dataplane/views/view.h"

namespace switchyard::views {

class Renamer {
 public:
  // The view, and every source from now on, must stay in place until the next call.
  void begin(const View& view, std::size_t reader, std::size_t most_levels);
  // `source` is a valid topic name. True if the view selects it and plainly gives a topic. Anything
  // else is left to the mapper, which can say why.
  bool rename(Bytes source) {
    if (stem_.empty() || !source.starts_with(stem_)) return read(source) && is_plain();
    size_ += source.size() - rest_ - parts_.back().size();
    parts_.back() = {source.data() + rest_, source.size() - rest_};
    return is_plain();
  }

  // Of selecting since the last call, as bytes.
  std::size_t take_effort() { return std::exchange(effort_, 0); }

  std::size_t size() const { return size_; }
  // The reference topic, until the next call.
  Bytes text();
  // Writes the reference topic, but for an end that is the source's own end, and returns where it
  // stopped.
  char* put_head(char* to) const {
    for (std::size_t index = 0; index < head_parts_; ++index) to = put(to, parts_[index]);
    return to;
  }

 private:
  bool read(Bytes source);
  // Constant text was checked when it was compiled, so the parts need no look at their bytes.
  bool is_plain() {
    return !parts_[0].empty() && parts_[0][0] != '$' && size_ < longest_ &&
           (!has_within_ || is_within());
  }
  bool is_within();

  const Program* program_ = nullptr;
  std::size_t reader_ = 0;
  std::size_t longest_ = 0;  // So short a topic cannot have too many levels.
  bool has_within_ = false;
  SourceLevels levels_;
  std::vector<Bytes> parts_;  // They lie in the view and the sources.
  std::size_t head_parts_ = 0;
  std::size_t size_ = 0;
  std::size_t effort_ = 0;
  // The next source that starts with this differs only in the last part, which begins at `rest_`.
  Bytes stem_;
  std::size_t rest_ = 0;
  std::string joined_;
};

}  // namespace switchyard::views
