// The last run that a moving session has had from each shard of each node. While it moves, both of
// its nodes get its messages, and this tells the new one which it has already. Any one thread.
#pragma once

#include <map>
#include <string>

#include "dataplane/base/bytes.h"

namespace switchyard::cluster {

class Watermarks {
 public:
  static Watermarks decode(Bytes bytes) {
    Watermarks marks;
    for (; bytes.size() >= sizeof(std::uint64_t); bytes.remove_prefix(sizeof(std::uint64_t)))
      marks.raise(load<std::uint64_t>(bytes.data()));
    return marks;
  }
  std::string encode() const {
    std::string bytes;
    for (const auto& [source, serial] : serials_) bytes += bytes_of(serial);
    return bytes;
  }

  void raise(std::uint64_t serial) {
    if (!covers(serial)) serials_[serial >> kCountBits] = serial;
  }
  // One that lies far behind is from a later run of that shard's node.
  bool covers(std::uint64_t serial) const {
    const auto found = serials_.find(serial >> kCountBits);
    return found != serials_.end() && found->second - serial <= UINT32_MAX;
  }

 private:
  static constexpr unsigned kCountBits = 48;

  std::map<std::uint64_t, std::uint64_t> serials_;
};

}  // namespace switchyard::cluster
