#include "dataplane/shard/filter_census.h"

#include "dataplane/shard/shard.h"

namespace switchyard::query {
namespace {

class FilterCensus {
 public:
  FilterCensus(const std::set<Bytes>& words, FilterCounts& found) : words_(words), found_(found) {}

  Progress operator()(Shard& shard) {
    std::size_t counted = 0;
    const bool is_done = shard.routes.visit_some(next_, [&](Route& route) {
      if (!is_for_subscribers(route.kind()) && route.kind() != RouteKind::members) return true;
      found_[blur(parsed_.compile(route.name()).key().bytes)] += route.subscribers().size();
      return ++counted < kRoutesATurn;
    });
    return is_done ? Progress::done : Progress::working;
  }

 private:
  static constexpr std::size_t kRoutesATurn = 128;
  static constexpr Bytes kOtherWord = "\xF9/";  // Not UTF-8, and so not one of the words.

  const std::string& blur(Bytes key) {
    blurred_.clear();
    for (std::size_t end = key.find('/'); end != Bytes::npos; end = key.find('/')) {
      const Bytes level = key.substr(0, end);
      const bool stays = level.ends_with(matcher::Key::kAnyText) || words_.contains(level);
      blurred_ += stays ? key.substr(0, end + 1) : kOtherWord;
      key.remove_prefix(end + 1);
    }
    return blurred_ += key;
  }

  const std::set<Bytes>& words_;
  FilterCounts& found_;
  std::uint32_t next_ = 0;
  WireFilter parsed_;
  std::string blurred_;
};

}  // namespace

Task filter_census(const std::set<Bytes>& words, FilterCounts& found) {
  return FilterCensus(words, found);
}

}  // namespace switchyard::query
