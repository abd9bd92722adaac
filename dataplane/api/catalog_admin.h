// What the control plane may ask of the shards about events and live traffic. Any thread but a
// shard's. Each call waits for the answer. An error means that the broker is stopping.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "dataplane/base/result.h"
#include "dataplane/catalog/reports.h"
#include "dataplane/values/reports.h"

namespace switchyard {

class Fabric;

class CatalogAdmin {
 public:
  explicit CatalogAdmin(Fabric& fabric) : fabric_(fabric) {}

  // Returns once it is in force on every shard. One caller at a time.
  Result<> install(const std::shared_ptr<const catalog::Directory>& directory);
  // Summed over the shards. An event that has never been enforced may be left out.
  Result<std::map<catalog::EventId, catalog::Counts>> counts();
  // The newest first: each shard's last few of each event.
  Result<std::vector<catalog::Violation>> violations();
  // Of MQTT 5 packets that are about to be published. It counts as a violation.
  Result<std::optional<Rejection>> first_rejection(std::span<const std::string> packets);

  // False when the settings turn sampling off.
  bool is_sampling() const;
  // Merged over the shards, and sorted by topic. None is under $SYS.
  Result<std::vector<catalog::SampledTopic>> samples();

 private:
  Fabric& fabric_;
};

}  // namespace switchyard
