// A list of topics, through both profiles of lint and through discovery's fold.
#include <set>

#include "control/discovery/adoption.h"
#include "control/discovery/catalog_match.h"
#include "control/lint/documents.h"

namespace switchyard {
namespace {

void check_lint(std::span<const lint::Subject> subjects) {
  for (const lint::Profile profile : {lint::Profile::hierarchy, lint::Profile::dotted}) {
    for (const lint::Finding& finding : lint::check(subjects, {.profile = profile}))
      SWITCHYARD_ASSERT(!finding.message.empty() && !finding.fix.empty());
  }
}

void check_fold(std::span<const lint::Subject> subjects) {
  std::set<std::string> topics;
  for (const lint::Subject& subject : subjects) {
    if (subject.text.find_first_of("+#") == std::string::npos)
      topics.insert(subject.text.substr(0, catalog::SampledTopic::kLongestTopic));
  }
  std::vector<catalog::SampledTopic> samples;
  samples.reserve(topics.size());
  for (const std::string& topic : topics)
    samples.push_back({.topic = topic, .sightings = 2, .payload = subjects.front().text});
  std::size_t folded = 0;
  for (const discovery::Discovered& found : discovery::fold(samples)) {
    folded += found.topics;
    SWITCHYARD_ASSERT(discovery::weigh(found.text, samples).topics >= found.topics);
    const discovery::CatalogMatch standing = discovery::match_catalog(found, EventSnapshot());
    SWITCHYARD_ASSERT(standing.obstacle.has_value() != standing.suggested_name.has_value());
  }
  SWITCHYARD_ASSERT(folded == samples.size());
}

}  // namespace
}  // namespace switchyard

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  auto subjects = switchyard::lint::read_list({reinterpret_cast<const char*>(data), size}, 1000);
  if (!subjects) return 0;
  switchyard::check_lint(*subjects);
  switchyard::check_fold(*subjects);
  return 0;
}
