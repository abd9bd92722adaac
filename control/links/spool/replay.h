// Loads a LinkStore from its log. It reads only from the last whole checkpoint on, so the time
// that takes does not grow with the spools. The links' thread only.
#pragma once

#include "control/links/spool/store.h"

namespace switchyard::links {

class LinkStore::Replay {
 public:
  explicit Replay(LinkStore& store);

  // True once the store is loaded.
  bool advance();
  bool has_news() const { return read_ != nullptr ? read_->is_done : open_->is_done; }

 private:
  // A frame of a commit whose end has yet to be seen. Of a chunk, only its heads are kept.
  struct HeldFrame {
    ChunkPlace place;
    std::string body;
  };

  void begin_at(std::uint64_t position);
  void take(const log::Frame& frame);
  void apply_held();

  LinkStore& store_;
  const std::shared_ptr<LinkLogOpen> open_ = std::make_shared<LinkLogOpen>();
  std::shared_ptr<LinkLogRead> read_;
  std::optional<std::uint64_t> began_at_;
  std::vector<HeldFrame> held_;
};

}  // namespace switchyard::links
