// Small texts by key, which outlive the process. A key's low half, modulo the shards, gives its
// shard. A change is committed with the rest of its turn. That shard's thread only.
#pragma once

#include <map>
#include <string>

#include "dataplane/shard/ledger.h"

namespace switchyard {

class MetadataStore {
 public:
  using Texts = std::map<std::uint64_t, std::string>;

  MetadataStore(StateLog& state_log, Texts texts) : ledger_(state_log), texts_(std::move(texts)) {}

  const Texts& all() const { return texts_; }
  // Empty when there is none.
  Bytes find(std::uint64_t key) const {
    const auto found = texts_.find(key);
    return found == texts_.end() ? Bytes() : Bytes(found->second);
  }
  // An empty text removes the key.
  void set(std::uint64_t key, Bytes text) {
    if (text == find(key)) return;
    ledger_.write(durable::record::Metadata{key}, text);
    texts_[key] = text;
    if (text.empty()) texts_.erase(key);
  }

 private:
  StateLog& ledger_;
  Texts texts_;
};

}  // namespace switchyard
