// What the control plane may ask of the shards about views. Any thread but a shard's. Each call
// waits for the answer. An error means that the broker is stopping.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "dataplane/base/result.h"
#include "dataplane/views/counts.h"
#include "dataplane/views/directory.h"

namespace switchyard {

class Fabric;

class ViewAdmin {
 public:
  explicit ViewAdmin(Fabric& fabric) : fabric_(fabric) {}

  // Returns once the reference topics of the retained sources follow it, but for those that a view
  // delays or throttles. One caller at a time.
  Result<> install(const std::shared_ptr<const views::Directory>& directory);
  // Summed over the shards. A view that they have yet to hear of is left out.
  Result<std::map<views::ViewId, views::Counts>> counts();
  Result<std::map<views::ViewId, views::Counts>> counts(std::span<const views::ViewId> ids);
  // The payload that `insert` would read.
  Result<std::optional<std::string>> retained_value(const std::string& topic);

 private:
  Fabric& fabric_;
};

}  // namespace switchyard
