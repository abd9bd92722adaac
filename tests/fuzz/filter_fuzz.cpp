// Lines of input are filters and topics. The trie and the one-filter scan must agree on them.
#include <algorithm>
#include <set>
#include <vector>

#include "dataplane/base/assert.h"
#include "dataplane/mqtt/text.h"
#include "dataplane/session/wire_filter.h"
#include "matcher/matcher.h"
#include "matcher/scan.h"

namespace switchyard {
namespace {

void check(Bytes input) {
  static matcher::Trie trie(1, 1);
  static const std::size_t empty_bytes = trie.bytes_in_use();
  std::vector<std::string> keys;
  std::vector<Bytes> topics;
  for (std::size_t count = 0; !input.empty() && count < 32; ++count) {
    const Bytes line = input.substr(0, input.find('\n'));
    input.remove_prefix(std::min(input.size(), line.size() + 1));
    if (!mqtt::check_topic(line, SIZE_MAX)) topics.push_back(line);
    WireFilter parsed;
    if (parsed.parse(line, count % 2 == 0 ? matcher::Dialect::smart : matcher::Dialect::mqtt) !=
        nullptr)
      continue;
    const std::string& key = keys.emplace_back(parsed.filter().key().bytes);
    SWITCHYARD_ASSERT(WireFilter().compile(parsed.name()).key().bytes == key);
    SWITCHYARD_ASSERT(trie.insert({key}, keys.size() - 1));
  }

  matcher::Matcher reader(trie, 0);
  reader.match(topics);
  for (std::size_t index = 0; index < topics.size(); ++index) {
    std::multiset<matcher::Value> expected;
    for (std::size_t value = 0; value < keys.size(); ++value) {
      if (matcher::matches({keys[value]}, topics[index])) expected.insert(value);
    }
    SWITCHYARD_ASSERT(std::multiset(reader.values(index).begin(), reader.values(index).end()) ==
                      expected);
  }
  for (std::size_t value = 0; value < keys.size(); ++value)
    SWITCHYARD_ASSERT(trie.erase({keys[value]}, value));
  SWITCHYARD_ASSERT(trie.reclaim() == 0 && trie.bytes_in_use() == empty_bytes);
}

}  // namespace
}  // namespace switchyard

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  switchyard::check({reinterpret_cast<const char*>(data), size});
  return 0;
}
