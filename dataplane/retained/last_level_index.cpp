#include "dataplane/retained/last_level_index.h"

#include <utility>

#include "dataplane/base/hash.h"

namespace switchyard {

std::uint32_t LastLevelIndex::key_of(Bytes topic) const {
  return static_cast<std::uint32_t>(hash_of(topic.substr(topic.rfind('/') + 1), seed_));
}

void LastLevelIndex::add(Bytes topic, std::uint32_t number) {
  if (links_.size() <= number) links_.resize(number + 1);
  const std::uint32_t key = key_of(topic);
  links_[number] = {.length = 1};
  IndexTable::Entry* const first = firsts_.find(key);
  if (first == nullptr) return firsts_.insert(key, number);
  links_[number] = {kNoTopic, first->value, links_[first->value].length + 1};
  links_[std::exchange(first->value, number)].previous = number;
}

void LastLevelIndex::remove(Bytes topic, std::uint32_t number) {
  IndexTable::Entry& first = *firsts_.find(key_of(topic));
  const std::uint32_t length = links_[first.value].length - 1;
  if (length == 0) return firsts_.erase(first);
  const Links links = links_[number];
  (links.previous != kNoTopic ? links_[links.previous].next : first.value) = links.next;
  if (links.next != kNoTopic) links_[links.next].previous = links.previous;
  links_[first.value].length = length;
}

bool LastLevelIndex::find(Bytes level, std::size_t most,
                          std::vector<std::uint32_t>& numbers) const {
  numbers.clear();
  const IndexTable::Entry* const first = firsts_.find(key_of(level));
  if (first == nullptr) return true;
  if (links_[first->value].length > most) return false;
  for (std::uint32_t at = first->value; at != kNoTopic; at = links_[at].next) numbers.push_back(at);
  return true;
}

}  // namespace switchyard
