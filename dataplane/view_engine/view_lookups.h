// Reads retained values for `insert`, asking their owners one at a time. One shard's thread only.
#pragma once

#include <optional>
#include <string>

#include "dataplane/base/buffer.h"
#include "dataplane/base/pooled.h"
#include "dataplane/runtime/runtime.h"
#include "dataplane/view_engine/fwd.h"
#include "dataplane/view_engine/records.h"

namespace switchyard {

class ViewLookups {
 public:
  ViewLookups(Runtime& runtime, Retained& retained)
      : runtime_(runtime), retained_(retained),
        answers_(runtime.pool, runtime.fabric.settings.seed) {}

  // The payload, which is empty for none and valid until the next call. Nothing if it had to ask:
  // call again once it no longer waits.
  std::optional<Bytes> find(Bytes topic);
  bool is_waiting() const { return is_waiting_; }
  // An answer serves only the input that it was asked for.
  void forget();

  void receive(const record::Lookup& lookup, Bytes topic, ShardIndex from);
  void receive(const record::LookedUp& answer, Bytes payload);

 private:
  Runtime& runtime_;
  Retained& retained_;
  PooledTextMap<Buffer> answers_;
  std::size_t bytes_ = 0;
  std::string asked_;
  bool is_waiting_ = false;
};

}  // namespace switchyard
