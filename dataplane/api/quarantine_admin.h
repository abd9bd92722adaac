// What the control plane may ask of the shards about the quarantine. Any thread but a shard's. An
// error means that the broker is stopping, or that its disk is at fault.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "dataplane/base/result.h"

#include "dataplane/values/quarantine_entry.h"

namespace switchyard {

class Fabric;

// An entry, with the memory that its texts point into.
struct Quarantined : QuarantineEntry {
  QuarantineBatch batch;
  std::shared_ptr<const std::string> bytes;
};

class QuarantineAdmin {
 public:
  // It returns false to end the walk.
  using Visit = std::function<bool(std::span<const Quarantined>)>;

  explicit QuarantineAdmin(Fabric& fabric) : fabric_(fabric) {}

  // Visits the entries from the id `first` on, some at a time and in the order of their ids. Those
  // that come during the walk may be left out.
  Result<> walk(durable::Serial first, const Visit& visit);
  // Returns once the removal is on disk.
  Result<> remove(std::span<const Quarantined> entries);

 private:
  Fabric& fabric_;
};

}  // namespace switchyard
