// Tasks about views, for the control plane. What they are given must outlive them.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "dataplane/shard/fabric.h"
#include "dataplane/views/counts.h"

namespace switchyard {

namespace command {
// The steps that put a directory in force. Every shard must finish one before any starts the next.
std::vector<std::function<Task(std::size_t)>> install_views(const views::Directory& directory);
}  // namespace command

namespace query {
Task view_counts(std::map<views::ViewId, views::Counts>& found);
// Of those that the shard has.
Task some_view_counts(std::map<views::ViewId, views::Counts>& found,
                      std::span<const views::ViewId> ids);
// For the shard that owns the topic. Empty if it has no value.
Task retained_payload(const std::string& topic, std::string& found);
}  // namespace query

}  // namespace switchyard
